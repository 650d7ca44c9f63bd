"""One fit of each method: as a study calls it, and through its scikit-learn class."""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mcsim import InputError, Sample, catalogue, estimators
from scripts.benchmarks.peers import peer_seconds
from scripts.benchmarks.shapes import Shape
from scripts.benchmarks.timing import cpu_seconds, figure, peak_bytes

_LATENT = ["pls", "pls_sd", "pls_kursd", "rsimpls", "robust_pls", "prm"]
METHODS = [*_LATENT, "ols", "wls", "huber", "mm", "krr", "lts", "l1"]

_LATENT_TARGETS = [Shape(100, 5), Shape(1499, 17)]
_LINEAR_TARGETS = [Shape(100, 5), Shape(1500, 17), Shape(100_000, 10)]
_ANY = [
    Shape(20, 2),
    Shape(300, 8, form="DataFrame"),
    Shape(700, 40),
    Shape(3000, 6, form="tied"),
    Shape(30_000, 12, form="Fortran"),
    Shape(1_000_000, 3),
]
_SEVERAL_RESPONSES = [Shape(400, 12, q=4)]
_WIDE = [Shape(50, 500), Shape(100, 5000)]
_LONG = [Shape(30_000, 3), Shape(30_000, 12), Shape(300_000, 5), Shape(1_000_000, 3)]
_LARGE = {
    "pls": [*_WIDE, Shape(100_000, 50), Shape(1_000_000, 3)],
    "pls_kursd": _LONG,
    "rsimpls": _LONG,
    "prm": _WIDE[:1],
}


def targets(methods: list[str]) -> Iterator[dict[str, str]]:
    """The sizes of the two papers' data, and a long table."""
    for method in methods:
        for shape in _LATENT_TARGETS if method in _LATENT else _LINEAR_TARGETS:
            yield _row(method, shape)


def large(methods: list[str]) -> Iterator[dict[str, str]]:
    """The long and wide data on which the PLS methods have their closest peers."""
    for method in methods:
        for shape in _LARGE.get(method, ()):
            yield _row(method, shape) | {"Growth": _growth(method, shape)}


def wide(methods: list[str]) -> Iterator[dict[str, str]]:
    """Other sizes and forms of data, with the growth in time from a tenth of the size."""
    for method in methods:
        shapes = _ANY + (_SEVERAL_RESPONSES if method in _LATENT else [])
        if method in ("pls", "rsimpls", "robust_pls", "prm"):
            shapes += _WIDE
        if method == "pls":
            shapes.append(Shape(100_000, 50))
        for shape in shapes:
            yield _row(method, shape) | {"Growth": _growth(method, shape)}


def _as_function(method: str) -> Callable[[Sample], object]:
    return partial(pkgutil.resolve_name(catalogue.METHODS[method]), rng=np.random.default_rng(0))


def _as_class(method: str) -> Callable[[Sample], object]:
    classes = {name.lower(): name for name in estimators.__all__}
    estimator = getattr(estimators, classes[method.replace("_", "")])
    return lambda sample: estimator().fit(sample.X, sample.y)


def _seconds(fit: Callable[[Sample], object], samples: list[Sample]) -> float:
    fit(samples[0])
    return cpu_seconds(fit, samples)


def _row(method: str, shape: Shape) -> dict[str, str]:
    samples = shape.samples(method in _LATENT)
    arrays = [Sample(np.asarray(sample.X), np.asarray(sample.y)) for sample in samples]
    ours = _seconds(_as_function(method), arrays), _seconds(_as_class(method), samples)
    peers = peer_seconds(method, shape, method in _LATENT)
    ratios = [f"{min(peers.values()) / seconds:.1f}" if peers else "–" for seconds in ours]
    listed = [f"{name} {figure(peers[name] * 1e3)}" for name in sorted(peers, key=peers.get)]
    return {
        "Method": method,
        "Data": str(shape),
        "Study, ms": figure(ours[0] * 1e3),
        "Class, ms": figure(ours[1] * 1e3),
        "Peak, MB": figure(peak_bytes(_as_class(method), samples[0]) / 1e6),
        "Peers, ms": ", ".join(listed) or "–",
        "Study, ×": ratios[0],
        "Class, ×": ratios[1],
    }


def _growth(method: str, shape: Shape) -> str:
    """How much longer the class takes than with a tenth of the rows, or of wide data's columns."""
    long = shape.n > shape.p
    tenth = replace(shape, n=shape.n // 10) if long else replace(shape, p=shape.p // 10)
    try:
        before, after = (
            _seconds(_as_class(method), size.samples(method in _LATENT)) for size in (tenth, shape)
        )
    except InputError:
        return "–"
    return f"{after / before:.1f}"
