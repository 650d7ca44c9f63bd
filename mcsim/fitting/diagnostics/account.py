"""Say in plain words when a robust fit sets aside more than a few stray rows."""

from collections.abc import Callable, Sequence

import numpy as np

from mcsim.contracts import Flags, Floats
from mcsim.fitting.model import Model

# Clean data seldom have this share of their rows flagged.
_LARGE_SHARE = 0.15
# Fewer rows than these are strays, wherever they lie.
_FEWEST_ROWS, _LEAST_SHARE = 4, 0.05
# An end of a variable starts at this quantile of the kept rows, and is lost with this share.
_END, _MOST = 0.98, 0.75
# Rows are expected at an end of the response if their predictions pass this quantile of the rest.
_EXPECTED = 0.75
# A cluster's mean lies this many of its and the other rows' deviations from theirs.
_APART = 2.0


def account(model: Model, classical: Callable[[], Model]) -> str | None:
    """What `model` left out of its rows, if that is a large share, one end of a variable or a
    cluster; with what the `classical` fit to all rows would give."""
    X, Y, aside = model.data.X, model.data.Y, model.outliers
    count, n = int(np.count_nonzero(aside)), len(aside)
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * n)
    if not fewest <= count < n:
        return None
    where, large = _lost_end(X, model.predictors, aside, fewest), count >= _LARGE_SHARE * n
    # Mistyped responses lie at an end too, but their predictors do not put them there.
    predicted = None if large else model.predict(X)
    if _is_cluster(X, aside):
        where = f"a cluster apart from the rest in the predictors{where and ', with '}{where}"
    elif where := where or _lost_end(Y, model.responses, aside, fewest, predicted):
        where = f"among them {where}"
    elif not large:
        return None
    return (
        f"the fit sets aside {count:,} of the {n:,} rows ({count / n:.0%}){where and ': '}{where}. "
        "It describes the other rows only, which is right if these are faulty, and wrong if the "
        f"relation is curved or has two regimes. {_comparison(model, classical(), X[~aside])}"
    )


def _lost_end(
    values: Floats,
    names: Sequence[str],
    aside: Flags,
    fewest: float,
    predicted: Floats | None = None,
) -> str:
    """The end of a variable that loses most rows, if it loses most of its own.

    With `predicted` values, an end counts only if most of its lost rows are expected there.
    """
    both_ways = np.hstack([values, -values])
    kept = both_ways[~aside]
    rank = int(_END * len(kept))
    edges = np.partition(kept, rank, axis=0)[rank]
    at_end = both_ways[aside] > edges
    lost = np.count_nonzero(at_end, axis=0)
    if predicted is not None:
        predicted = np.hstack([predicted, -predicted])
        expected = predicted[aside] > np.quantile(predicted[~aside], _EXPECTED, axis=0)
        lost *= np.count_nonzero(at_end & expected, axis=0) >= _MOST * lost
    beyond = lost + np.count_nonzero(kept > edges, axis=0)
    end = int((lost * (lost >= _MOST * beyond)).argmax())
    if lost[end] < max(fewest, _MOST * beyond[end]):
        return ""
    low, column = divmod(end, len(names))
    share = "all" if lost[end] == beyond[end] else f"{lost[end]:,} of the"
    side = f"below {0.0 - edges[end]:.4g}" if low else f"above {edges[end]:.4g}"
    return f"{share} {beyond[end]:,} rows whose {names[column]!r} is {side}"


def _is_cluster(X: Floats, aside: Flags) -> bool:
    """Whether the rows stand apart along the direction in which their mean differs most."""
    kept = X[~aside]
    spread = kept.std(axis=0)
    standard = (X - kept.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    along = standard @ standard[aside].mean(axis=0)
    # With many predictors, each row's share in the mean would by itself set it apart.
    along[aside] -= np.mean(standard[aside] ** 2, axis=0).sum() / np.count_nonzero(aside)
    return bool(along[aside].mean() > _APART * (along[aside].std() + along[~aside].std()))


def _comparison(model: Model, classical: Model, kept: Floats) -> str:
    """The coefficient and the predictions in which the two fits differ most."""
    gaps = np.sqrt(np.mean((classical.predict(kept) - model.predict(kept)) ** 2, axis=0))
    response = int((gaps / (model.predict(kept).std(axis=0) + gaps + 1e-300)).argmax())
    ours, theirs = model.coef[:, response], classical.coef[:, response]
    j = int((abs(ours - theirs) * kept.std(axis=0)).argmax())
    return (
        f"The classical fit to all rows gives {model.predictors[j]!r} the slope {theirs[j]:.3g} in "
        f"place of {ours[j]:.3g}, and predictions of {model.responses[response]!r} that differ by "
        f"{gaps[response]:.3g} (root mean square)"
    )
