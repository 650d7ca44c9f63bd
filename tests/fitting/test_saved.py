"""A saved model predicts what its fit did, now and in later releases."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.folders import TEST_DATA

MODELS = TEST_DATA / "models"


@pytest.mark.parametrize(
    "options",
    [
        ["--preprocess", "msc,savgol:5:2:1", "--repair-cells", "--components", "3"],
        ["--formula", "log(y) + `1100` ~ poly(`1150`, 2) + site * `1220`", "--method", "mm"],
    ],
)
def test_a_saved_model_predicts_what_the_fit_did(command, record, spectra, options):
    table = spectra(70).assign(site=["north", "south"] * 35)
    table.iloc[[3, 60], 12] = np.nan
    table[50:].iloc[:, ::-1].to_csv("new.csv", index=False)
    outputs = ["--save", "model.json", "--predict", "new.csv", "--out", "direct.csv"]
    record(table[:50], *options, "--fill-missing", *outputs)
    assert command("predict", "model.json", "new.csv", "--out", "later.csv")[0] == 0
    later = pd.read_csv("later.csv")
    pd.testing.assert_frame_equal(later, pd.read_csv("direct.csv"), rtol=1e-12)
    assert later["cells_filled"].to_numpy().nonzero()[0].tolist() == [10]
    # A column's median is a cell of the table, but no row is there whole.
    text = Path("model.json").read_text()
    assert max(sum(repr(cell) in text for cell in row) for row in table.to_numpy()) < 12


@pytest.mark.parametrize("name", ["format1_spectra", "format1_formula"])
def test_a_model_of_the_first_format_still_predicts(command, name):
    status, out, _ = command("predict", str(MODELS / f"{name}.json"), str(MODELS / "rows.csv"))
    assert status == 0
    expected = pd.read_csv(MODELS / f"{name}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "not whole JSON"),
        (lambda text: "[1]", "no saved model"),
        (lambda text: text.replace('"mcsim_model": 1', '"mcsim_model": 2'), "a later mcsim"),
        (lambda text: text.replace('"log"', '"eval"'), "no function 'eval'"),
        (lambda text: text.replace('"cutoffs": {', '"other": {'), "lacks 'cutoffs'"),
        (lambda text: json.dumps(json.loads(text) | {"intercept": [1, 2]}), "damaged"),
        (lambda text: text.replace('"mcsim_model": 1', '"mcsim_model": true'), "no saved model"),
        (lambda text: text.replace('"size": ', '"size": -'), "'errors' are impossible"),
        (lambda text: text.replace('"score": ', '"score": NaN, "was": '), "a number is missing"),
        (lambda text: text.replace('"score": ', f'"score": {10**400}, "was": '), "too large"),
        (lambda text: text.replace('"level": "', '"level": "far '), "has no level 'far "),
        (lambda text: json.dumps(json.loads(text) | {"replaces_cells": "no"}), "nor false"),
        (
            lambda text: json.dumps(json.loads(text) | {"cells": None, "fills_cells": True}),
            "'cells'",
        ),
    ],
)
def test_a_damaged_model_is_refused(command, damage, cause):
    Path("model.json").write_text(damage((MODELS / "format1_formula.json").read_text()))
    status, out, err = command("predict", "model.json", str(MODELS / "rows.csv"))
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize(("part", "value"), [("centre", None), ("scale", 0), ("noise", -1)])
def test_a_damaged_model_of_the_cells_is_refused(command, part, value):
    record = json.loads((MODELS / "format1_spectra.json").read_text())
    record["cells"][part][0] = value
    Path("model.json").write_text(json.dumps(record))
    assert "'cells' are impossible" in command("predict", "model.json", str(MODELS / "rows.csv"))[2]


def test_planned_rows_are_predicted_though_they_add_up(command, record, spectra):
    table = spectra(12)[["1150", "1220", "y"]].set_axis(["a", "b", "y"], axis=1)
    record(table, "--method", "ols", "--save", "model.json")
    for last, count in ("high", 3), ("Total", 2):
        Path("new.csv").write_text(f"plan,a,b\nlow,50,300\nmiddle,100,600\n{last},150,900\n")
        assert len(command("predict", "model.json", "new.csv")[1].splitlines()) == 1 + count


def write_shares(form, name):
    """A table with y = 2 * share + 1, where the shares are 30 to 41 in some `form`."""
    shares = np.array([30, 41, 33, 38, 35, 31, 40, 36])
    cells = shares / 100 if form == "workbook" else [form.format(each) for each in shares]
    table = pd.DataFrame({"Share" if name == "new" else "share": cells, "y": 2 * shares + 1})
    file = f"{name}.xlsx" if form == "workbook" else f"{name}.csv"
    (table.to_excel if form == "workbook" else table.to_csv)(file, index=False)
    return file


@pytest.mark.parametrize(
    ("fitted", "new", "cause"),
    [
        ("{}%", "workbook", "'Share' in row 1 (line 2) is 0.3, but the model was fitted to percen"),
        ("workbook", "{}%", "is 30%, but the model was fitted to plain numbers"),
        ("${}", "{} €", "is 30 €, but the model was fitted to numbers in $"),
        ("{}%", "{} %", None),
        ("workbook", "workbook", None),
        ("${}", "{}", None),
        ("{}", "${}", None),
    ],
)
def test_new_rows_must_be_written_in_the_fitted_units(command, fitted, new, cause):
    fit = ["fit", write_shares(fitted, "old"), "--response", "y", "--method", "ols"]
    assert command(*fit, "--save", "model.json")[0] == 0
    status, out, err = command("predict", "model.json", file := write_shares(new, "new"))
    if cause:
        assert (status, out) == (2, "")
        assert cause in err
        assert cause in command(*fit, "--test", file)[2]
    else:
        found = pd.read_csv(io.StringIO(out))
        np.testing.assert_allclose(found["y_predicted"], found["y_observed"])


def test_zeros_have_no_unit_and_a_response_has_one(command):
    command(
        "fit", write_shares("{}%", "old"), "--response", "y", "--method", "ols", "--save", "m.json"
    )
    Path("new.csv").write_text("share\n0\n")
    predicted = pd.read_csv(io.StringIO(command("predict", "m.json", "new.csv")[1]))
    assert predicted["y_predicted"].item() == pytest.approx(1)
    Path("new.csv").write_text("share,y\n30%,61%\n")
    assert "'y' in row 1 (line 2) is 61%" in command("predict", "m.json", "new.csv")[2]


def test_predicting_loads_numpy_alone():
    files = [str(MODELS / "format1_spectra.json"), str(MODELS / "rows.csv")]
    command = [sys.executable, "-X", "importtime", "-m", "mcsim", "predict", *files]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    assert run.returncode == 0
    imported = {line.rpartition(b"|")[2].strip() for line in run.stderr.splitlines()}
    assert imported & {b"numpy", b"numba", b"scipy", b"pandas", b"formulaic"} == {b"numpy"}
