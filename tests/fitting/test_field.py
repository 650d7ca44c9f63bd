"""Hard inputs and real data, for every method, through its class and through `mcsim fit`."""

import json
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from mcsim import InputError, estimators
from tests.folders import TEST_DATA

FIELD = TEST_DATA / "field"
LATENT = ["pls", "pls_sd", "pls_kursd", "rsimpls", "prm", "robust_pls"]
CLASSICAL = ["pls", "ols", "wls"]
ROBUST = [*LATENT[1:], "huber", "mm", "l1", "lts", "krr"]
CLASSES = {name.lower(): getattr(estimators, name) for name in estimators.__all__}
every = pytest.mark.parametrize("method", CLASSICAL + ROBUST)
robust = pytest.mark.parametrize("method", ROBUST)

REVERSED = {98, 149, 195, 235, 253, 261, 283, 317, 351, 360, 391, 401, 439, 440, 483, 493, 495}
REVERSED |= {505, 514, 519, 582, 600, 672, 679, 680, 787, 792, 817, 857, 984, 1031, 1044, 1083}
REVERSED |= {1123, 1126, 1143, 1286, 1297, 1302, 1308, 1316, 1325, 1371, 1413, 1497}


@dataclass
class Outcome:
    X: pd.DataFrame
    y: pd.Series
    model: object = None
    said: str = ""

    @property
    def plane(self):
        return [self.model.intercept_, *self.model.coef_]

    @property
    def flagged(self):
        return set(np.flatnonzero(self.model.outliers_) + 1)

    @property
    def errors(self):
        return (self.y - self.model.predict(self.X)).to_numpy()

    def rmse(self, without=()):
        return np.sqrt(np.mean(np.delete(self.errors, [row - 1 for row in without], 0) ** 2))

    def gap_to_clean_fit(self, without=()):
        """The RMS gap, on the other rows, to least squares on those rows."""
        kept = ~np.isin(np.arange(len(self.y)) + 1, list(without))
        design = np.column_stack([np.ones(len(self.y)), self.X - self.X.mean()])[kept]
        return np.sqrt(np.mean((design @ np.linalg.lstsq(design, self.errors[kept])[0]) ** 2))


@pytest.fixture
def fit(command):
    """Fits a file by the class, and checks that the command gives the same fit or refusal."""

    def fit(name, method, k=2, folder=FIELD, response="y"):
        path, latent = folder / f"{name}.csv", method in LATENT
        X = pd.read_csv(path)
        y = X.pop(response) if "," not in response else X[response.split(",")]
        found = Outcome(X.drop(columns=response.split(","), errors="ignore"), y)
        options = ["--method", method, *["--components", str(k)] * latent]
        status, out, err = command("fit", str(path), "--response", response, "--json", *options)
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                model = CLASSES[method.replace("_", "")](*[k] * latent).fit(found.X, y)
        except InputError as error:
            assert (status, err) == (2, f"error: {error}\n")
            found.said = str(error)
            return found
        assert status == 0, err
        found.model, found.said = model, " ".join(str(each.message) for each in caught)
        assert all(str(each.message) in err for each in caught)
        assert np.isfinite(model.predict(found.X)).all()
        record = json.loads(out)
        assert "NaN" not in out
        slopes = pd.DataFrame([record["coefficients"]] if y.ndim == 1 else record["coefficients"])
        assert slopes.to_numpy() == pytest.approx(np.atleast_2d(model.coef_), 1e-7, 1e-12)
        if method in ROBUST:
            assert set(record["outlier_rows"]) == found.flagged
        return found

    return fit


@robust
def test_exact_fit(fit, method):
    found = fit("exact_fit_outliers", method)
    assert found.plane == pytest.approx([3, 2, -1], abs=1e-5 if method == "prm" else 1e-9)
    assert found.flagged == {4, 9, 13, 20, 24, 29}


@robust
def test_tied_response(fit, method):
    found = fit("tied_response", method)
    if method in ("huber", "l1", "mm", "lts", "krr", "prm", "robust_pls"):
        assert found.plane[1] > 0.15
    else:
        assert found.plane == pytest.approx([1, 0, 0], abs=1e-9)
        assert "responses are equal" in found.said


@every
@pytest.mark.parametrize("k", [2, 3])
def test_constant_and_collinear_columns(fit, method, k):
    if k == 3 and method not in LATENT:
        return
    constant, collinear = fit("constant_column", method, k), fit("collinear_columns", method, k)
    assert constant.plane[2] == 0
    assert "'x2'" in constant.said
    assert max(constant.gap_to_clean_fit(), collinear.gap_to_clean_fit()) < 0.3
    if k == 3:
        assert "only 2 of the 3 components" in collinear.said
    elif method not in LATENT:
        assert "'x3'" in collinear.said


@robust
def test_rare_dummy(fit, method):
    found, planted = fit("rare_dummy", method, 3), {5, 22, 38, 51}
    if method in ("pls_sd", "pls_kursd", "rsimpls"):
        assert found.model is None
        assert "'group'" in found.said
    else:
        assert found.gap_to_clean_fit(planted) < 0.15
        assert planted <= found.flagged
        assert found.X["group"][[row - 1 for row in found.flagged - planted]].sum() <= 1


@every
def test_wide(fit, method):
    found = fit("wide", method)
    if method in ("rsimpls", "prm", "robust_pls"):
        assert found.rmse({6, 15}) < 1.5 * 0.170714
        assert {6, 15} <= found.flagged
    elif method == "pls":
        assert found.rmse({6, 15}) == pytest.approx(3.949419, abs=1e-6)
    else:
        assert found.model is None
        assert "rows" in found.said


@robust
def test_huge_offset(fit, method):
    found = fit("huge_offset", method)
    assert found.gap_to_clean_fit({7, 18, 31}) < 0.15
    assert {7, 18, 31} <= found.flagged
    slopes, flagged = found.plane[1:], found.flagged
    found.model.fit(found.X - [1.7e12, 0], found.y)
    assert (found.plane[1:], found.flagged) == (pytest.approx(slopes, 1e-6), flagged)


@every
def test_units_shifts_and_column_order(fit, method):
    found, tiny = fit("unit_scale", method), fit("tiny_scale", method)
    plane = found.plane
    assert np.multiply(tiny.plane, [1e9, 1, 1]) == pytest.approx(plane, 1e-6)
    if method in ROBUST:
        assert found.gap_to_clean_fit({3, 12, 27, 36}) < 0.15
        assert {3, 12, 27, 36} <= found.flagged == tiny.flagged
    found.model.fit(found.X, found.y + 100)
    assert np.subtract(found.plane, [100, 0, 0]) == pytest.approx(plane, 1e-6)
    with pytest.raises(ValueError, match="same order"):
        found.model.predict(found.X.iloc[:, ::-1])


@every
def test_missing_cells(command, method):
    path = FIELD / "missing_cells.csv"
    X = pd.read_csv(path)
    y = X.pop("y")
    for data in (X, y), (X.astype("Float64"), y.astype("Float64")), (X, y.tolist()):
        with pytest.raises(InputError, match=r"'x2' is missing .* row 7; .* y is .* row 18"):
            CLASSES[method.replace("_", "")]().fit(*data)
    with pytest.raises(InputError, match=r"rows 1, 2, .*, 8 and 17 more"):
        CLASSES[method.replace("_", "")]().fit(X.assign(x1=np.nan), y)

    arguments = ["fit", str(path), "--response", "y", "--method", method, "--json"]
    status, _, err = command(*arguments)
    assert status == 2
    assert "'x2' in row 7 (line 8), 'y' in row 18 (line 19)" in err
    record = json.loads(command(*arguments, "--drop-missing")[1])
    assert record["dropped_rows"] == [7, 18]
    assert [record["intercept"], *record["coefficients"].values()] == pytest.approx(
        [0.883860, 2.066202, -0.991234], abs=1e-6 if method in ("ols", "pls") else 0.25
    )


@every
def test_tiny_n_and_constant_response(fit, method):
    tiny, constant = fit("tiny_n", method, 3), fit("constant_response", method)
    assert tiny.model is not None or "rows" in tiny.said
    assert constant.plane == pytest.approx([4.2, 0, 0])
    assert "response y" in constant.said


@pytest.mark.parametrize(
    ("name", "k", "plane", "least_absolute"),
    [
        ("exact_fit_outliers", 2, [22.677251, 1.810609, -2.171412], 610),
        ("tied_response", 2, [0.258368, 0.348842, -0.017972], 42.718159),
        ("constant_column", 2, [0.968728, 1.938908, 0, -1.005625], 8.188256),
        ("tiny_n", 3, [0.990105, 2.041539, -1.157799, 0.957856], 0.692312),
        ("collinear_columns", 2, None, 5.733350),
        ("rare_dummy", 3, None, 71.450354),
        ("huge_offset", 2, None, 38.440515),
        ("unit_scale", 2, None, 48.698241),
    ],
)
def test_fits_that_the_data_determine(fit, name, k, plane, least_absolute):
    assert abs(fit(name, "l1").errors).sum() == pytest.approx(least_absolute, abs=1e-5)
    for method in ("ols", "pls"):
        found = fit(name, method, k)
        assert found.gap_to_clean_fit() < 1e-6
        assert plane is None or found.plane == pytest.approx(plane, abs=1e-6)


@robust
def test_survey(fit, method):
    found = fit("survey", method, 1)
    assert found.rmse(REVERSED) == pytest.approx(0.738121, abs=0.015)
    assert found.flagged >= REVERSED
    assert len(found.flagged - REVERSED) <= 0.05 * 1499


@pytest.mark.parametrize("method", ["rsimpls", "robust_pls"])
def test_octane(fit, shared, method):
    found, alcohol = fit("octane", method, 2, shared / "field", "octane"), {25, 26, 36, 37, 38, 39}
    assert set(found.model.diagnose().orthogonal_distance.argsort()[-6:] + 1) == alcohol
    assert found.flagged >= alcohol
    assert found.rmse(alcohol) < 1.25 * 0.273758


def test_gasoline(fit, command, shared):
    found = fit("gasoline", "pls", 3, shared / "field", "octane")
    assert found.rmse() == pytest.approx(0.229794, abs=1e-6)
    for k, error in [(2, 0.244483), (3, 0.234108)]:
        found.model = estimators.PLS(k).fit(found.X[:50], found.y[:50])
        assert found.rmse(range(1, 51)) == pytest.approx(error, abs=1e-6)
    options = ["--response", "octane", "--method", "pls", "--components", "3", "--json"]
    record = json.loads(command("fit", str(shared / "field" / "gasoline.csv"), *options)[1])
    assert record["cv_rmse"]["pls"]["all"] == pytest.approx(0.2579, abs=1e-4)


@pytest.mark.parametrize("method", ["pls_sd", "pls_kursd", "rsimpls", "robust_pls"])
def test_pulpfiber(fit, shared, method):
    found = fit("pulpfiber", method, 3, shared / "field", "Y1,Y2,Y3,Y4")
    assert found.flagged >= {51, 52, 60, 61}
