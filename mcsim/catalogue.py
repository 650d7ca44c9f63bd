"""The built-in generators, methods, metrics and studies, by name. Listing them imports none."""

from pathlib import Path

GENERATORS = {
    "bilinear": "mcsim.generators.bilinear:bilinear",
    "linear": "mcsim.generators.linear:linear",
    "resample": "mcsim.generators.resample:resample",
}

METHODS = {
    "pls": "mcsim.methods.pls.classical:pls",
    "pls_sd": "mcsim.methods.pls.plug_in:pls_sd",
    "pls_kursd": "mcsim.methods.pls.plug_in:pls_kursd",
    "rsimpls": "mcsim.methods.pls.rsimpls:rsimpls",
    "prm": "mcsim.methods.pls.prm:prm",
    "robust_pls": "mcsim.methods.robust_pls.method:robust_pls",
    "oracle_pls": "mcsim.methods.pls.oracle:oracle_pls",
    "ols": "mcsim.methods.regression.classical:ols",
    "wls": "mcsim.methods.regression.classical:wls",
    "huber": "mcsim.methods.regression.huber:huber",
    "mm": "mcsim.methods.regression.mm:mm",
    "l1": "mcsim.methods.regression.l1:l1",
    "lts": "mcsim.methods.regression.lts:lts",
    "krr": "mcsim.methods.regression.krr:krr",
}

METRICS = {
    name: f"mcsim.metrics:{name}"
    for name in (
        "angle",
        "norm_error",
        "squared_error",
        "scaled_coef_error",
        "signal_error_sd",
        "test_rmse",
        "outliers_found",
        "clean_flagged",
        "components",
        "bias",
        "coverage",
        "interval_length",
    )
}


def scenario_folder() -> Path:
    """Where the bundled studies are: inside an installed package, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "scenarios"
    return installed if installed.is_dir() else package.parent / "scenarios"
