"""The seven regression methods by name, for the tests that all of them must pass."""

from pkgutil import resolve_name

import numpy as np

from mcsim import Sample, catalogue

ALL = ("ols", "wls", "huber", "l1", "mm", "lts", "krr")
ROBUST = ALL[2:]
HIGH_BREAKDOWN = ALL[4:]


def fit(method, X, y, names=None, seed=0, weights=None, **parameters):
    function = resolve_name(catalogue.METHODS[method])
    return function(
        Sample(X, y, names=names, weights=weights), np.random.default_rng(seed), **parameters
    )


def line(fitted):
    return np.append(fitted.intercept, fitted.coef)


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])
