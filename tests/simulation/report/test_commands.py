import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from mcsim.simulation.statistics.measures import MEASURES
from tests.handmade import awkward, estimated, listed


@pytest.fixture(autouse=True)
def stored(tmp_path):
    awkward().to_netcdf(tmp_path / "r.nc")


def test_table_shows_the_chosen_levels_and_methods(command):
    choices = ["--at", "n$x$=1.0", "--method", "=1+1", "--metric", "seconds"]
    status, out, _ = command("table", "r.nc", "--format", "csv", *choices)
    assert status == 0
    rows = [line.split(",")[1:5] for line in out.splitlines()[1:]]
    assert rows == [["1", "'=1+1", "seconds", "0.002"]] * 2


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("b/a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_plot_writes_the_format_that_the_name_asks_for(command, name, start):
    assert command("plot", "r.nc", "--out", name, "--at", "n$x$=2.5")[0] == 0
    content = Path(name).read_bytes()
    assert content.startswith(start)
    assert b"/Type3" not in content


def test_the_report_is_complete_self_contained_and_escaped(command):
    assert command("report", "r.nc", "--out", "r.html", "--baseline", "=1+1")[0] == 0
    page = Path("r.html").read_text("utf-8")
    for words in ("Design", "7 failed", "against =1+1", "&lt;script&gt;", ">2.00<", "0.1.0"):
        assert words in page
    assert "50%_a&amp;b &lt;i&gt;$x$" in page
    assert not re.search("<(i|b|script)>", page)
    assert page.count("</pre>") == 1
    assert set(re.findall(r'(?:src|href)="(data:|.)', page)) == {"data:", "#"}


@pytest.mark.parametrize(
    "arguments", [["table"], ["plot", "--out", "a.png"], ["report", "--out", "a.html"]]
)
@pytest.mark.parametrize("name", ["missing.nc", "half.nc", "foreign.nc", "text.nc", "."])
def test_an_unusable_file_gets_a_one_line_error(command, arguments, name):
    whole = Path("r.nc").read_bytes()
    Path("half.nc").write_bytes(whole[: len(whole) // 2])
    Path("text.nc").write_text("seed = 1")
    xr.Dataset({"temperature": ("day", [1.0])}).to_netcdf("foreign.nc")
    status, out, error = command(*arguments, name)
    assert (status, out) == (2, "")
    assert re.fullmatch(f"error: {re.escape(name)}: .+\n", error)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["table", "--format", "html"], "unknown format"),
        (["table", "--at", "n$x$"], "FACTOR=VALUE"),
        (["table", "--at", "n$x$=3"], "unknown level of n$x$"),
        (["plot", "--out", "r.nc"], ".png, .svg or .pdf"),
        (["report", "--out", "r.nc"], ".html"),
        (["plot", "--out", "r.nc/a.png"], "cannot be written"),
    ],
)
def test_mistakes_are_named_and_the_results_are_kept(command, arguments, words):
    before = Path("r.nc").read_bytes()
    status, _, error = command(*arguments, "r.nc")
    assert status == 2
    assert words in error
    assert Path("r.nc").read_bytes() == before


def test_at_finds_float_levels_and_listed_conditions(command):
    values = np.arange(3.0)[:, None, None] * np.ones(2)
    results = listed(values, shift=[0.1, 0.1 + 0.2, 0.1 + 0.2], p=[4, 4, 9])
    results.reset_index("condition").to_netcdf("l.nc")
    _, out, _ = command("table", "l.nc", "--format", "csv", "--at", "shift=0.3", "--at", "p=9")
    assert out.splitlines()[1:] == ["0.3,9,A,error,2.0,0.0,0.0,2,0"]
    assert command("plot", "l.nc", "--out", "l.svg", "--x", "shift", "--at", "p=4")[0] == 0
    status, _, error = command("table", "l.nc", "--at", "shift=0.1", "--at", "p=9")
    assert (status, "no condition" in error) == (2, True)


def test_estimands_reach_the_table_and_the_report(command):
    estimated([[1, 2, 4], [2, 2, 3]], se=1, truth=2).to_netcdf("e.nc")
    choices = ["--measure", "bias", "--measure", "coverage", "--brackets", "none", "--percent"]
    _, out, _ = command(
        "table", "e.nc", *choices, "--digits", "2", "--digits", "coverage=0", "--no-marks"
    )
    assert re.search(r"A +0\.33 +67\nB +0\.33 +100\n", out)
    assert command("report", "e.nc", "--out", "e.html", "--baseline", "A")[0] == 0
    page = Path("e.html").read_text("utf-8")
    assert all(f">{name}</th>" in page for name in MEASURES)


def test_table_says_when_a_newer_run_is_unfinished(command):
    assert command("table", "r.nc")[2] == ""
    with closing(sqlite3.connect("r.nc.checkpoint")) as checkpoint:
        checkpoint.execute("CREATE TABLE blocks (fits)")
    status, _, error = command("table", "r.nc")
    assert (status, "unfinished run" in error) == (0, True)
