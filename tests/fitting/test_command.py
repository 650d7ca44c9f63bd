"""What `mcsim fit` prints and writes, and what it refuses."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcsim.estimators import MM, RSIMPLS
from mcsim.fitting import validation

NASTY = "=1+1 <i>$x^$ [b]"


@pytest.fixture
def table(tmp_path):
    """40 named rows, of which the third is a vertical outlier."""
    rng = np.random.default_rng(5)
    table = pd.DataFrame(rng.normal(size=(40, 2)), columns=["a", "b"])
    table["y"] = 1 + 2 * table["a"] - table["b"] + 0.2 * rng.normal(size=40)
    table.loc[2, "y"] += 9
    table.insert(0, "name", [NASTY if i == 2 else f"plot é{i}" for i in range(40)])
    table.to_csv(tmp_path / "data.csv", index=False)
    return table


@pytest.fixture
def fit(command, table):
    return lambda *options, data="data.csv": command(
        "fit", data, "--response", "y", "--label", "name", *options
    )


def test_the_default_is_robust_pls_by_cross_validation(fit):
    record = json.loads(fit("--json")[1])
    assert (record["method"], record["n_components"]) == ("robust_pls", 2)
    assert record["coefficients"] == pytest.approx({"a": 2, "b": -1}, abs=0.1)
    assert record["outlier_labels"][record["outlier_rows"].index(3)] == NASTY
    errors = record["cv_rmse"]
    assert errors["robust_pls"]["unflagged"] < 0.25 < errors["pls"]["unflagged"]
    status, out, _ = fit()
    assert status == 0
    assert "2 components chosen by" in out.replace("\n", " ")
    assert f"3     {NASTY}   vertical" in out


def test_standard_errors_and_leave_one_out_errors_are_the_textbooks(fit, table):
    record = json.loads(fit("--method", "ols", "--json")[1])
    design = np.column_stack([np.ones(40), table[["a", "b"]]])
    inverse = np.linalg.inv(design.T @ design)
    hat = design @ inverse @ design.T
    residuals = table["y"] - hat @ table["y"]
    errors = record["standard_errors"]
    assert [errors["intercept"], *errors["coefficients"].values()] == pytest.approx(
        np.sqrt(inverse.diagonal() * (residuals @ residuals) / 37)
    )
    left_out = residuals / (1 - hat.diagonal())
    assert record["cv_rmse"]["ols"]["all"] == pytest.approx(np.sqrt(np.mean(left_out**2)))
    out = fit("--method", "ols")[1]
    assert "std. error" in out
    assert "ols is not robust" in out.replace("\n", " ")


def test_a_long_table_is_validated_on_some_of_its_rows(fit, monkeypatch):
    monkeypatch.setattr(validation, "MOST_ROWS_IF_ROBUST", 30)
    assert "of 30 rows" in fit("--method", "mm")[1]
    assert json.loads(fit("--json")[1])["cv_rmse"]["robust_pls"]["unflagged"] < 0.25


def test_settings_and_the_seed_reach_the_method(fit, table):
    options = ["--method", "rsimpls", "--components", "1", "--scale", "--set", "alpha=0.9"]
    record = json.loads(fit(*options, "--seed", "7", "--json")[1])
    model = RSIMPLS(1, scale=True, alpha=0.9, random_state=7).fit(table[["a", "b"]], table["y"])
    assert list(record["coefficients"].values()) == pytest.approx(model.coef_)


def test_a_row_counter_and_uneven_units_are_pointed_out(fit, table):
    def warnings(*options):
        return " ".join(json.loads(fit("--method", "pls", "--json", *options)[1])["warnings"])

    assert not warnings()
    table.assign(day=range(101, 141)).to_csv("data.csv", index=False)
    assert "'day' counts the rows" in warnings()
    dummies = pd.get_dummies(np.arange(40) % 3, prefix="kind", dtype=int)
    table.assign(a=1000 * table["a"], b=1000 * table["b"]).join(dummies).to_csv(
        "data.csv", index=False
    )
    assert "as much as 'kind_" in warnings("--components", "2")
    assert not warnings("--components", "4")


@pytest.mark.parametrize("method", ["huber", "l1"])
def test_a_wild_row_that_captures_the_fit_is_pointed_out(fit, table, method):
    assert not fit("--method", method)[2]
    table.loc[9, "a"] = -999
    table.to_csv("data.csv", index=False)
    assert "predictors of row 10 lie far out" in fit("--method", method)[2]


def test_every_format_gives_the_same_fit(fit, table):
    table.to_csv("data.tsv", sep="\t", index=False)
    table.to_csv("german.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    table.to_excel("data.xlsx", startrow=2, index=False)
    clean = json.loads(fit("--json")[1])
    for name in ("data.tsv", "german.csv", "data.xlsx"):
        record = json.loads(fit("--json", data=name)[1])
        assert record["coefficients"] == pytest.approx(clean["coefficients"], 1e-9)
        assert record["outlier_rows"] == clean["outlier_rows"]


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ";"), ("utf-16", "\t")])
def test_another_encoding_is_read_when_named(fit, table, encoding, separator):
    table.loc[2, "name"] = "Köln"
    table.to_csv("other.txt", sep=separator, index=False, encoding=encoding)
    status, _, err = fit("--method", "mm", data="other.txt")
    assert status == 2
    assert f"--encoding {encoding}" in err
    out = fit("--method", "mm", "--encoding", encoding, "--json", data="other.txt")[1]
    assert "Köln" in json.loads(out)["outlier_labels"]


def test_predictions_follow_the_second_files_names_and_rows(fit, table):
    new = table.loc[:4, ["b", "name", "y", "a"]].assign(note="text")
    new.loc[0, "y"] = new.loc[1, "a"] = np.nan
    new.to_csv("new.csv", index=False)
    options = ["--method", "mm", "--predict", "new.csv", "--out", "out.csv"]
    assert "new.csv: missing cells: 'a' in row 2" in fit(*options)[2]
    assert fit(*options, "--drop-missing")[0] == 0
    written = pd.read_csv("out.csv")
    expected = MM().fit(table[["a", "b"]], table["y"]).predict(table[["a", "b"]])[:5]
    expected[1] = np.nan
    assert written["row"].tolist() == [1, 2, 3, 4, 5]
    assert written["y_predicted"].to_numpy() == pytest.approx(expected, nan_ok=True)
    assert written["residual_distance"].isna().tolist() == [True, True, False, False, False]
    assert written.loc[2, ["name", "class"]].tolist() == [f"'{NASTY}", "vertical"]

    new[["a", "b"]].dropna().to_csv("new.csv", index=False)
    assert fit(*options)[0] == 0
    assert pd.read_csv("out.csv")["y_predicted"].to_numpy() == pytest.approx(np.delete(expected, 1))


def test_the_report_is_self_contained_and_keeps_text_as_text(command, table):
    table.rename(columns={"a": NASTY + "a", "y": NASTY}).to_csv("odd.csv", index=False)
    options = ["--label", "name", "--report", "r.html", "--plot", "map.pdf", "--out", "rows.csv"]
    status, out, _ = command("fit", "odd.csv", "--response", NASTY, *options, "--json")
    assert status == 0
    page = Path("r.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/') == page.count("src=") == 8
    assert "<i>" not in page
    assert "&lt;i&gt;" in page
    assert Path("map.pdf").read_bytes().startswith(b"%PDF")
    rows = pd.read_csv("rows.csv")
    assert f"'{NASTY}_predicted" in rows
    assert rows["row"][rows["outlier"]].tolist() == json.loads(out)["outlier_rows"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "data.csv"], "is an input"),
        (["--predict", "other.csv", "--out", "./other.csv"], "is an input"),
        (["--out", "other.csv"], "does not hold predictions"),
        (["--out", "rows.xlsx"], "must end in .csv"),
        (["--report", "other.csv"], "must end in .html"),
        (["--plot", "other.csv"], "must end in .png"),
        (["--predict", "other.csv"], "needs --out"),
        (["--predict", "other.csv", "--out", "rows.csv"], "other.csv: there is no column 'b'"),
        (["--method", "simpls"], "Did you mean 'rsimpls'"),
        (["--method", "oracle_pls"], "is for studies"),
        (["--method", "mm", "--components", "2"], "for the PLS methods"),
        (["--components", "3"], "more than the 2 predictors"),
        (["--components", "two"], "n_components: should be"),
        (["--encoding", "excel"], "unknown encoding 'excel'"),
        (["--encoding", "utf-16"], "not utf-16 text"),
        (["--set", "alpha"], "NAME=VALUE"),
        (["--set", "colour=red"], "colour: unknown parameter"),
        (["--predictors", "a,name"], "'name' holds text"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(fit, tmp_path, options, cause):
    Path("other.csv").write_text("a,c\n1,2\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = fit(*options)
    assert (status, out) == (2, "")
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_it_runs_in_an_ascii_terminal_without_the_slow_imports(table, tmp_path):
    table.rename(columns={"a": "µ"}).to_csv(tmp_path / "data.csv", index=False)
    options = ["fit", str(tmp_path / "data.csv"), "--response", "y", "--label", "name"]
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mcsim", *options, "--method", "ols"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr[-500:]
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "pandas", "matplotlib", "xarray"}
