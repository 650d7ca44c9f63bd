"""Every built-in regression method as a scikit-learn estimator."""

from mcsim.estimators.cells import CellRepair as CellRepair
from mcsim.estimators.pls import PLS, PLSSD, PRM, RSIMPLS, PLSKurSD, RobustPLS
from mcsim.estimators.regression import KRR, L1, LTS, MM, OLS, WLS, Huber

# The regressors, which tests and benchmarks go through.
__all__ = [
    "KRR",
    "L1",
    "LTS",
    "MM",
    "OLS",
    "PLS",
    "PLSSD",
    "PRM",
    "RSIMPLS",
    "WLS",
    "Huber",
    "PLSKurSD",
    "RobustPLS",
]
