"""Categories and formulas, from a file to the matrix."""

import formulaic
import numpy as np
import pandas as pd
import pytest

from mcsim.errors import InputError
from mcsim.fitting.design.reading import read_new_rows, read_training


@pytest.fixture
def frame():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(rng.uniform(1, 5, size=(36, 3)), columns=["a", "b", "y"])
    return frame.assign(
        f=np.tile(["low", "none", "high"], 12),
        g=np.tile([True, False], 18),
        dose=np.repeat([10, 0.5, 2], 12),
    )


@pytest.fixture
def learn(tmp_path, frame):
    def learn(formula, table=frame, **options):
        table.to_csv(tmp_path / "data.csv", index=False)
        return read_training(
            tmp_path / "data.csv", formula, [] if formula else ["y"], [], **options
        )

    return learn


@pytest.mark.parametrize(
    "formula",
    [
        "log(y) ~ a * f",
        "y ~ f * C(dose) + a:g",
        "y ~ (a + b + g)**2 - a:b",
        "y + a ~ f / b",
        "y ~ poly(a, 3) + scale(b) + center(dose):a + I(-a / b**2) + exp(b)",
        "y ~ . - b",
        "y ~ C(dose) + log(dose):a",
    ],
)
def test_the_matrix_is_formulaics_on_training_and_new_rows(learn, frame, tmp_path, formula):
    data, design = learn(formula)
    Y, X = formulaic.model_matrix(formula, frame.astype({"g": "category"}))
    assert np.allclose(data.Y, Y)
    assert np.allclose(data.X, X.iloc[:, 1:])
    frame.iloc[[7, 1], ::-1].drop(columns="y").to_csv(tmp_path / "new.csv", index=False)
    new = read_new_rows(tmp_path / "new.csv", design)
    assert (data.X[[7, 1]] == new.X).all()
    assert np.isnan(new.Y).all()


def test_text_and_truth_values_are_coded_by_default(learn):
    data, design = learn(None)
    assert data.predictors == ("a", "b", "f[low]", "f[none]", "g[TRUE]", "dose")
    assert design.factors == {"f": ("f[low]", "f[none]"), "g": ("g[TRUE]",)}
    assert learn('y ~ C(f, ref="none")')[1].levels == {"f": ("none", "high", "low")}
    assert learn("y ~ factor(dose, 2)")[0].predictors == ("dose[0.5]", "dose[10]")
    assert learn("g ~ a")[0].Y[:2, 0].tolist() == [1, 0]


def test_names_need_not_be_pythons(learn, frame):
    odd = frame.rename(columns={"y": "yield", "a": "air.flow", "b": "mass (kg)", "dose": "1100"})
    data, _ = learn("sqrt(Yield) ~ I(air.flow^2 + 1) + log(`mass (kg)`) + `1100`", odd)
    assert data.responses + data.predictors[:2] == (
        *("sqrt(Yield)", "I(air.flow^2 + 1)", "log(mass (kg))"),
    )
    assert np.allclose(data.X.T, [frame["a"] ** 2 + 1, np.log(frame["b"]), frame["dose"]])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y = a", "response ~ predictors"),
        ("y ~ a +", "cannot be read"),
        ("y ~ log(a", "cannot be read"),
        ("y ~ a - 1", "fits an intercept"),
        ("y ~ 1", "at least one predictor"),
        ("y ~ a | f", "--group"),
        ("y ~ aa", "no column 'aa'"),
        ("y ~ lag(a)", "no function 'lag'"),
        ("y ~ I(open('made', 'w'))", "no function 'open'"),
        ("y ~ I([a for a in b])", "cannot be read"),
        ("y ~ I(a[0])", "not arithmetic"),
        ("y ~ log(a - 3)", r"no value in row \d+, where 'a' is"),
        ("y ~ log(f)", "'f' is a category"),
        ("y ~ C(f, 'lwo')", "no level 'lwo'. Did you mean 'low'"),
        ("y ~ poly(dose, 3)", "more than 3 different values"),
        ("f ~ a", "'f' holds text"),
    ],
)
def test_a_wrong_formula_is_refused(learn, formula, cause):
    with pytest.raises(InputError, match=cause):
        learn(formula)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (["2", "3", "2", "3"] * 8 + ["2", "3", "2", "e"], "'x' in row 36 .* is 'e'"),
        (["5 mg", "10 mg"] * 18, "numbers with a unit"),
        (["2024-01-05", "2024-02-05"] * 18, "dates or times"),
        ([f"n{i}" for i in range(36)], "too many for a category"),
        (["u", "v", "V."] * 12, "'v' in row 2, but 'V.' in row 3"),
        (["u", "NA", "v"] * 12, "missing cells: 'x' in row 2"),
    ],
)
def test_what_only_looks_like_a_category_is_refused(learn, frame, column, cause):
    with pytest.raises(InputError, match=cause):
        learn(None, frame.assign(x=column))


def test_a_level_with_one_row_is_pointed_out(learn, frame):
    frame.loc[4, "f"] = "nome"
    assert "in 'f', 'nome' (row 5)" in learn(None)[0].notes[0]


def test_a_new_level_is_named(learn, frame, tmp_path):
    _, design = learn(None)
    frame.replace("none", "nome").to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match=r"'f' in row 2 is 'nome'.* Did you mean 'none'"):
        read_new_rows(tmp_path / "new.csv", design)
