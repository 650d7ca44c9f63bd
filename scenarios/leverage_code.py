"""The metric of leverage.toml."""

import mcsim
from mcsim.metrics import norm_error


@mcsim.metric(better="lower")
def broken(sample: mcsim.Sample, fit: mcsim.Fit) -> float:
    """1 if the slopes are far from the true ones."""
    return float(norm_error(sample, fit) > 2)
