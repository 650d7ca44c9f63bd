"""The generator of ratings.toml."""

import numpy as np

import mcsim


def ratings(
    rng: np.random.Generator, *, n: int = 300, p: int = 4, uniform: float = 0.33
) -> mcsim.Sample:
    """Whole scores on `p` items, and an overall score that is on average their mean.

    A share `uniform` of the respondents give one score throughout.
    """
    opinion, varies = rng.normal(5, 1.5, (n, 1)), rng.random(n) >= uniform
    items = (opinion + varies[:, None] * rng.normal(0, 0.7, (n, p))).round()
    overall = (items.mean(axis=1) + varies * rng.normal(0, 0.6, n)).round()
    return mcsim.Sample(items, overall, coef=np.full(p, 1 / p), outliers=np.zeros(n, bool))
