"""A message offers only the options that its reader has, as that reader spells them."""

import re
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook

from mcsim.errors import InputError
from mcsim.generators.resample import resample

GOOD = "m,a,y\n1,1,2.5\n2,4,3.5\n3,2,2.1\n5,8,7.5\n7,3,3.1\n"
FAULTS = {
    "short line": GOOD + "8,1\n",
    "missing cell": GOOD + "8,,1\n",
    "empty column": "m,a,y\n1,,2\n2,,3\n3,,5\n",
    "text": "m,a,y\n1,u,2\n2,v,3\n3,w,5\n",
    "decimal mark": "m;a;y\n1;1.266;2\n2;714;3\n",
    "encoding": GOOD + "\xe9,1,1\n",
}


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def write(fault):
    Path("bad.csv").write_text(FAULTS[fault], encoding="cp1252")


@pytest.fixture
def fit(command):
    Path("good.csv").write_text(GOOD)
    return lambda *more: command("fit", "good.csv", "--response", "y", "--method", "ols", *more)


@pytest.mark.parametrize("fault", FAULTS)
def test_other_tables_are_not_offered_the_options_of_the_fitted_one(command, fit, fault):
    write(fault)
    assert fit("--save", "model.json")[0] == 0
    status, _, errors = command("predict", "model.json", "bad.csv")
    assert status == 2
    assert options_in(errors) <= options_in(command("predict", "--help")[1]) - {"--label"}
    status, _, errors = fit("--test", "bad.csv")
    assert status == 2
    assert options_in(errors) <= {"--drop-missing", "--fill-missing", "--decimal", "--encoding"}


@pytest.mark.parametrize("fault", ["short line", "text", "decimal mark", "encoding"])
def test_import_offers_its_own_options(command, fault):
    write(fault)
    roles = ["--method", "m", "--replicate", "y", "--estimate", "a", "--truth", "0"]
    status, _, errors = command("import", "bad.csv", "--out", "out.nc", *roles)
    assert status == 2
    assert options_in(errors) <= {"--decimal", "--encoding"}


@pytest.mark.parametrize(
    ("fault", "ending"),
    [
        ("short line", "Mend it"),
        ("missing cell", "leave those rows out (drop_missing = true)"),
        ("text", "leave it out (exclude)"),
        ("decimal mark", 'decimal = "." or decimal = ","'),
        ("encoding", 'encoding = "utf-16" for its "Unicode Text"'),
    ],
)
def test_a_study_is_offered_keys_of_its_file(monkeypatch, tmp_path, fault, ending):
    monkeypatch.chdir(tmp_path)
    write(fault)
    with pytest.raises(InputError, match=f"{re.escape(ending)}$"):
        resample(np.random.default_rng(0), file=Path("bad.csv"), response="y")


def test_each_workbook_has_its_own_option_for_the_sheet(fit):
    book = Workbook()
    for title in "one", "two":
        book.create_sheet(title).append(["m", "a", "y"])
    book.save("book.xlsx")
    assert options_in(fit("--test", "book.xlsx")[2]) == {"--test-sheet"}
    assert options_in(fit("--predict", "book.xlsx", "--out", "out.csv")[2]) == {"--predict-sheet"}
