"""Groups, preprocessing, bad cells, test sets and overruled flags, through the command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression

from mcsim.estimators import OLS, PLS
from tests.folders import TEST_DATA

THREE = "--method", "pls", "--components", "3"


def test_scans_of_one_sample_stay_together(record):
    table = pd.read_csv(TEST_DATA / "field" / "replicate_scans.csv").rename(
        columns={"protein": "y"}
    )
    new = pd.read_csv(TEST_DATA / "field" / "replicate_scans_new.csv")
    new.rename(columns={"protein": "y"}).to_csv("new.csv", index=False)
    found = record(table, *THREE, "--test", "new.csv")
    # R's plsr, validated by sample, reports 1.18 and errs by 1.30 on the new rows.
    assert found["cv_rmse"]["pls"]["all"] == pytest.approx(1.18, abs=0.005)
    assert found["test"]["rmsep"] == pytest.approx(1.30, abs=0.005)
    # Twenty samples fix a cutoff only roughly: one time in a hundred, a fifth of new rows lie
    # beyond them all. Taking the scans for independent rows would flag nearly all.
    assert len(found["test"]["outlier_rows"]) < len(new) / 5
    scans = table.assign(scan=[f"scan {i}" for i in range(80)])
    grouped = record(scans, *THREE, "--label", "scan", "--group", "sample")
    assert (grouped["n_groups"], grouped["cv_rmse"]) == (20, found["cv_rmse"])


def test_preprocessing_is_learned_inside_each_fold(record, spectra):
    table = spectra(15)
    X, y, errors = table.drop(columns="y").to_numpy(), table["y"].to_numpy(), []
    for others in ~np.eye(15, dtype=bool):
        slope, offset = np.polyfit(X[others].mean(axis=0), X.T, 1)[:, :, None]
        corrected = (X - offset) / slope
        fit = PLSRegression(3, scale=False).fit(corrected[others], y[others])
        errors.append(fit.predict(corrected[~others]) - y[~others])
    found = record(table, *THREE, "--preprocess", "msc")
    assert found["cv_rmse"]["pls"]["all"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_bad_cells_are_repaired_where_that_helps(command, record, spectra):
    table = spectra(60)
    clean = record(table, *THREE)
    assert (clean["replaced_cells"], clean["cv_rmse_without_repair"]) == ([], None)
    spikes = {(row + 1, table.columns[5 * row % 24]) for row in range(0, 60, 2)}
    for row, column in spikes:
        table.loc[row - 1, column] += 2
    found = record(table, *THREE, "--report", "page.html")
    assert {(cell["row"], cell["column"]) for cell in found["replaced_cells"]} == spikes
    error = found["cv_rmse"]["pls"]["all"]
    assert error < 1.2 * clean["cv_rmse"]["pls"]["all"] < found["cv_rmse_without_repair"]["all"] / 2
    assert "Map of the repaired cells" in Path("page.html").read_text(encoding="utf-8")
    assert not record(table, *THREE, "--no-repair-cells")["replaced_cells"]
    vouched = record(table, *THREE, "--repair-cells", "--keep-rows", "1-10")["replaced_cells"]
    assert {cell["row"] for cell in vouched} == set(range(11, 61, 2))


def test_intervals_allow_for_a_choice_of_components_on_few_rows(command, record, spectra):
    table = spectra(20)
    X, y = table.drop(columns="y"), table["y"]
    found = record(table, "--method", "pls", "--out", "rows.csv")
    model = PLS("cv").fit(X, y)
    errors = model.model_.errors_when_new
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(found["cv_rmse"]["pls"]["all"])
    limits = pd.read_csv("rows.csv")[["y_low", "y_high"]]
    np.testing.assert_allclose(model.predict_interval(X), limits)


def test_a_test_table_is_scored_by_the_definitions(record, spectra):
    table, new = spectra(30), spectra(20, seed=1)
    new.assign(y=1.1 * new["y"]).to_csv("new.csv", index=False)
    observed = 1.1 * new.pop("y")
    predicted = PLS(3).fit(table.drop(columns="y"), table["y"]).predict(new)
    errors, found = predicted - observed, record(table, *THREE, "--test", "new.csv")["test"]
    squares, slope = np.mean(errors**2), np.polyfit(observed, predicted, 1)[0]
    assert [found[name] for name in ("rmsep", "bias", "slope", "r2")] == pytest.approx(
        [np.sqrt(squares), errors.mean(), slope, 1 - squares / observed.var(ddof=0)]
    )


@pytest.mark.parametrize("method", [["mm"], ["rsimpls", "--components", "2"]])
def test_a_kept_row_counts_in_full_and_is_not_flagged(record, spectra, method):
    table = spectra(40)[["1150", "1220", "y"]]
    table.loc[[4, 9], "y"] += 5
    flagged = set(record(table, "--method", *method)["outlier_rows"])
    found = record(table, "--method", *method, "--keep-rows", "5")
    assert flagged >= {5, 10}
    assert set(found["outlier_rows"]) == flagged - {5}
    rest = table.drop([row - 1 for row in found["outlier_rows"]])
    expected = OLS().fit(rest[["1150", "1220"]], rest["y"]).coef_
    assert list(found["coefficients"].values()) == pytest.approx(expected)


def test_the_terminal_leads_with_the_error_and_shortens_the_coefficients(command, spectra):
    table = spectra(30)
    table.join(table.drop(columns="y").add_suffix("b")).to_csv("data.csv", index=False)
    out = command("fit", "data.csv", "--response", "y", *THREE)[1]
    assert out.index("Cross-validated") < out.index("Flagged") < out.index("the 10 of 48")


def test_the_account_names_a_lost_end_and_passes_over_strays(command, record):
    rng = np.random.default_rng(7)
    x = np.linspace(0, 10, 60)
    table = pd.DataFrame({"x": x, "y": x + 0.1 * rng.normal(size=60)})
    assert not record(table.assign(y=table["y"] + 5 * (x % 5 == 0)), "--method", "mm")["warnings"]
    (said,) = record(table.assign(y=table["y"] + 5 * (x > 8)), "--method", "mm")["warnings"]
    assert "rows whose 'x' is above 7." in said
    assert f"'x' the slope {np.polyfit(x, table['y'] + 5 * (x > 8), 1)[0]:.3g} in place" in said
    out = command("fit", "data.csv", "--response", "y", "--method", "mm")[1]
    assert out.index("Take care: the fit sets aside") < out.index("Cross-validated")
    typos = table.assign(y=table["y"] + 50 * (np.arange(60) % 15 == 7))
    assert not record(typos, "--method", "mm")["warnings"]
    scattered = table.assign(y=table["y"] + 5 * (np.arange(60) % 5 == 2))
    assert "of the 60 rows (2" in record(scattered, "--method", "mm")["warnings"][0]


@pytest.mark.parametrize(
    ("option", "name"),
    [("report", "a.html"), ("plot", "a.png"), ("plot", "a.svg"), ("save", "a.json")],
)
def test_only_a_file_of_its_own_is_replaced(command, spectra, option, name):
    spectra(12)[["1150", "y"]].to_csv("data.csv", index=False)
    arguments = "fit", "data.csv", "--response", "y", "--method", "ols", f"--{option}", name
    assert [command(*arguments)[0] for _ in range(2)] == [0, 0]
    Path(name).write_text("my thesis")
    assert "exists and does not hold" in command(*arguments)[2]
    assert Path(name).read_text() == "my thesis"
