"""The small hard inputs of tests/data/field. Rows are numbered from 1."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mcsim import DataWarning, InputError
from tests.folders import TEST_DATA
from tests.regression_methods import ALL, HIGH_BREAKDOWN, ROBUST, fit, line, with_ones

FOLDER = TEST_DATA / "field"
NOISE = 0.3
OUTLIERS = {
    "rare_dummy": [5, 22, 38, 51],
    "huge_offset": [7, 18, 31],
    "unit_scale": [3, 12, 27, 36],
}
REVERSED = [
    *(98, 149, 195, 235, 253, 261, 283, 317, 351, 360, 391, 401, 439, 440, 483, 493, 495, 505),
    *(514, 519, 582, 600, 672, 679, 680, 787, 792, 817, 857, 984, 1031, 1044, 1083, 1123, 1126),
    *(1143, 1286, 1297, 1302, 1308, 1316, 1325, 1371, 1413, 1497),
]


def load(name):
    table = np.genfromtxt(FOLDER / f"{name}.csv", delimiter=",", names=True)
    values = np.column_stack([table[column] for column in table.dtype.names])
    return values[:, :-1], values[:, -1], table.dtype.names[:-1]


def flagged(fitted):
    return set(np.flatnonzero(fitted.outliers) + 1)


def distance_from_clean_fit(fitted, X, y, outliers):
    clean = np.delete(np.arange(len(y)), np.subtract(outliers, 1))
    A = with_ones(X[clean] - X[0])
    return np.sqrt(np.mean((A @ np.linalg.lstsq(A, y[clean])[0] - fitted.predict(X[clean])) ** 2))


@pytest.mark.filterwarnings("ignore::mcsim.DataWarning")
@pytest.mark.parametrize(
    ("name", "least_squares", "l1_minimum"),
    [
        ("exact_fit_outliers", (22.677251, 1.810609, -2.171412), 610),
        ("tied_response", (0.258368, 0.348842, -0.017972), 42.718159),
        ("constant_column", (0.968728, 1.938908, 0, -1.005625), 8.188256),
        ("collinear_columns", (0.948133, 2.006484, -0.976577, 0), 5.733350),
        ("missing_cells", (0.883860, 2.066202, -0.991234), 4.364821),
        ("tiny_n", (0.990105, 2.041539, -1.157799, 0.957856), 0.692312),
        ("rare_dummy", None, 71.450354),
        ("huge_offset", None, 38.440515),
        ("unit_scale", None, 48.698241),
        ("tiny_scale", None, 48.698241e-9),
    ],
)
def test_least_squares_and_the_l1_minimum(name, least_squares, l1_minimum):
    X, y, _ = load(name)
    complete = np.isfinite(X.sum(axis=1) + y)
    X, y = X[complete], y[complete]
    if least_squares:
        assert_allclose(line(fit("ols", X, y)), least_squares, atol=1e-6)
    assert_allclose(np.abs(y - fit("l1", X, y).predict(X)).sum(), l1_minimum, rtol=1e-6)


@pytest.mark.parametrize("method", ROBUST)
def test_an_exact_fit_is_found_and_only_its_outliers_flagged(method):
    with pytest.warns(DataWarning, match="24 of the 30 rows are fitted exactly"):
        fitted = fit(method, *load("exact_fit_outliers"))
    assert_allclose(line(fitted), (3, 2, -1), rtol=1e-13)
    assert fitted.scale == 0
    assert flagged(fitted) == {4, 9, 13, 20, 24, 29}
    assert np.isfinite(fitted.standard_errors).all()


@pytest.mark.parametrize("method", HIGH_BREAKDOWN)
def test_a_tied_majority_keeps_its_trend_with_a_warning(method):
    with pytest.warns(DataWarning, match="over half the responses are equal"):
        fitted = fit(method, *load("tied_response"))
    assert abs(fitted.coef[0] - 0.348842) < fitted.standard_errors[1] < 0.1


@pytest.mark.parametrize("method", ["wls", "huber", "l1"])
def test_the_other_methods_keep_the_trend_of_a_tied_response(method):
    assert fit(method, *load("tied_response")).coef[0] > 0.1


@pytest.mark.parametrize("method", ALL)
@pytest.mark.parametrize(
    ("name", "column", "warning"),
    [
        ("constant_column", 1, "'x2' is constant"),
        ("collinear_columns", 2, "'x3' is a linear function of 'x1', 'x2'"),
    ],
)
def test_a_redundant_column_is_named_and_changes_nothing(method, name, column, warning):
    X, y, names = load(name)
    with pytest.warns(DataWarning, match=warning):
        fitted = fit(method, X, y, names)
    without = fit(method, np.delete(X, column, axis=1), y)
    assert fitted.coef[column] == 0
    assert_allclose(np.delete(line(fitted), column + 1), line(without), rtol=1e-7)
    assert_allclose(
        np.delete(fitted.standard_errors, column + 1), without.standard_errors, rtol=0.05
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("name", OUTLIERS)
def test_robust_fits_are_close_to_the_clean_fit(method, name):
    X, y, _ = load(name)
    fitted = fit(method, X, y)
    assert distance_from_clean_fit(fitted, X, y, OUTLIERS[name]) <= NOISE / 2
    assert flagged(fitted) >= set(OUTLIERS[name])
    if name == "rare_dummy":
        assert not (flagged(fitted) - set(OUTLIERS[name])) & set(np.flatnonzero(X[:, 2]) + 1)


@pytest.mark.parametrize("method", ALL)
def test_more_predictors_than_rows_are_refused(method):
    with pytest.raises(InputError, match=r"at least \d+ rows for 40 predictors .* there are 20"):
        fit(method, *load("wide"))


@pytest.mark.parametrize("method", ALL)
def test_a_huge_offset_changes_no_slope_or_fitted_value(method):
    X, y, _ = load("huge_offset")
    near = X - [1.7e12, 0]
    far_fit, near_fit = fit(method, X, y), fit(method, near, y)
    assert_allclose(far_fit.coef, near_fit.coef, rtol=1e-8)
    assert_allclose(far_fit.predict(X), near_fit.predict(near), atol=1e-6)


@pytest.mark.parametrize("method", ALL)
def test_units_and_the_origin_of_y_change_nothing_else(method):
    X, y, _ = load("unit_scale")
    plain, tiny, raised = (
        fit(method, X, y),
        fit(method, *load("tiny_scale")),
        fit(method, X, y + 100),
    )
    assert_allclose(line(tiny) * [1e9, 1, 1], line(plain), rtol=1e-8)
    assert_allclose(line(raised) - [100, 0, 0], line(plain), rtol=1e-8)
    assert_allclose([tiny.scale * 1e9, raised.scale], plain.scale, rtol=1e-8)
    assert_array_equal(tiny.outliers, plain.outliers)
    assert_array_equal(raised.outliers, plain.outliers)


@pytest.mark.parametrize("method", ALL)
def test_missing_cells_are_named(method):
    X, y, names = load("missing_cells")
    with pytest.raises(InputError, match=r"'x2' is missing .* row 7"):
        fit(method, X, y, names)
    with pytest.raises(InputError, match=r"y is missing .* row 18"):
        fit(method, np.nan_to_num(X), y, names)


@pytest.mark.parametrize("method", ALL)
def test_six_rows_give_a_sound_fit_or_the_number_needed(method):
    X, y, _ = load("tiny_n")
    if method in ("huber", "lts"):
        with pytest.raises(InputError, match="at least 8 rows"):
            fit(method, X, y)
    else:
        assert_allclose(fit(method, X, y).predict(X), y, atol=3 * NOISE)


@pytest.mark.parametrize("method", ALL)
def test_a_constant_response_is_fitted_with_a_warning(method):
    with pytest.warns(DataWarning, match="y is constant"):
        fitted = fit(method, *load("constant_response"))
    assert_array_equal(line(fitted), (4.2, 0, 0))
    assert_array_equal(fitted.standard_errors, 0)


@pytest.mark.parametrize("method", ROBUST)
def test_the_reversed_survey_rows_and_few_others_are_flagged(method):
    X, y, _ = load("survey")
    fitted = fit(method, X, y)
    assert flagged(fitted) >= set(REVERSED)
    assert len(flagged(fitted)) - len(REVERSED) < 0.05 * len(y)
    assert fitted.coef.sum() == pytest.approx(0.988226, abs=0.05)
    clean_errors = np.delete(y - fitted.predict(X), np.subtract(REVERSED, 1))
    assert np.sqrt(np.mean(clean_errors**2)) == pytest.approx(0.738121, abs=0.02)
