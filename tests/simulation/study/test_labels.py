from functools import partial

import numpy as np
import pytest
from scipy import stats

import mcsim
from mcsim.simulation.study.labels import level_texts


def draw(df):
    return df


class Law:
    def __init__(self, df):
        self.df = df


@pytest.mark.parametrize(
    ("levels", "labels"),
    [
        ([stats.norm(), stats.t(5), stats.t(df=3)], ["norm()", "t(5)", "t(df=3)"]),
        ([Law(3), Law(5)], ["Law(df=3)", "Law(df=5)"]),
        (
            [partial(draw, df=1), partial(draw, 2)],
            ["draw(df=1)", "draw(2)"],
        ),
        ([lambda: 1, lambda: 2], ["<lambda> #1", "<lambda> #2"]),
        ([[0.1 + 0.2], "a"], ["[0.3]", "a"]),
        ([np.mean, np.mean], ["mean", "mean"]),
    ],
)
def test_distinct_levels_get_distinct_labels(levels, labels):
    assert level_texts(levels) == labels


def test_two_laws_of_one_class_are_two_levels():
    study = mcsim.Study(
        seed=1,
        replicates=300,
        data={"generator": lambda rng, law: law.rvs(20, random_state=rng)},
        vary={"law": [stats.norm(), stats.t(5)]},
        methods={"mean": lambda x, rng: x.mean()},
        metrics={"error": lambda x, estimate: estimate**2},
    )
    errors = mcsim.run(study, jobs=1).error.sel(law=["norm()", "t(5)"]).mean("replicate")
    # The variances over 20, within three relative standard errors of sqrt(2 / 300).
    np.testing.assert_allclose(errors.squeeze(), [1 / 20, 5 / 3 / 20], rtol=0.25)
