"""The data that fits are timed on."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from mcsim import Sample
from mcsim.generators.bilinear import bilinear
from mcsim.generators.linear import linear


@dataclass(frozen=True)
class Shape:
    """A size of data, and the form in which it is given."""

    n: int
    p: int
    q: int = 1
    form: Literal["", "tied", "Fortran", "DataFrame"] = ""

    def __str__(self) -> str:
        responses = f", {self.q} responses" if self.q > 1 else ""
        return f"{self.n:,} × {self.p:,}{responses}{self.form and ', '}{self.form}"

    def samples(self, latent: bool) -> list[Sample]:
        """Several if they are small, since iteration counts vary. Every other one is clean."""
        count = max(1, min(10, 60_000 // (self.n * self.p)))
        return [self._sample(latent, seed) for seed in range(count)]

    def _sample(self, latent: bool, seed: int) -> Sample:
        rng = np.random.default_rng(seed)
        design = {"n": self.n, "p": self.p, "fraction": 0.0 if seed % 2 else 0.1}
        if latent:
            sample = bilinear(rng, q=self.q, contamination="bad_leverage", **design)
        else:
            sample = linear(rng, contamination="vertical", **design)
        X, y = sample.X, sample.y
        if self.form == "tied":
            X, y = np.round(2 * X / X.std(axis=0)), y.round()
        elif self.form == "Fortran":
            X = np.asfortranarray(X)
        elif self.form == "DataFrame":
            X, y = pd.DataFrame(X).add_prefix("x"), pd.Series(y)
        return replace(sample, X=X, y=y)
