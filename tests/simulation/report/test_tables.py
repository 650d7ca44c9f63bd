import csv
import html
import io
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from markdown_it import MarkdownIt

import mcsim
from mcsim.render import numbers
from mcsim.simulation.results.layout import Status
from tests.handmade import AWKWARD, awkward, handmade

SCHEMES = ["none", "bad_leverage", "vertical", "orthogonal", "concentrated"]


def large_grid():
    values = np.random.default_rng(1).lognormal(-3, 1, (5, 3, 4, 8, 200))
    factors = {"contamination": SCHEMES, "fraction": [0.1, 0.3, 0.4], "shift": [1, 2, 5, 10]}
    return handmade(values, [f"method-{i}" for i in range(8)], factors)


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.063612, 0.0009, "0.0636"),
        (0.063612, 0.00096, "0.064"),
        (1.36481, 0.02, "1.36"),
        (12345.6, 30, "12350"),
        (-0.0004, 0.02, "0.00"),
        (1.23456e-9, 2e-11, "1.23e-09"),
        (9.9996e20, 1e18, "1.000e+21"),
        (0.95, 0.0, "0.95"),
        (1 / 3, np.nan, "0.3333"),
        (np.nan, np.nan, "n/a"),
    ],
)
def test_digits_follow_the_monte_carlo_error(value, error, text):
    assert numbers.to_error(value, error) == text


def test_a_cell_gives_the_mean_with_its_sd_or_mcse_and_the_best_is_starred():
    results = handmade([[1, 2, 3, 2], [11, 12.1, 13, 12]])
    assert re.search(r"A +2\.0 \(0\.82\)\*\nB +12\.0 \(0\.82\)\n", mcsim.table(results))
    assert "| A | **2.0 (0.4)** |" in mcsim.table(results, "markdown", brackets="mcse")
    assert "*" not in mcsim.table(handmade([[1, 2, 3], [11, 12, 14]], better=None))


def test_cells_stand_under_their_own_method_and_beside_their_own_levels():
    values = np.arange(12.0).reshape(2, 3, 2, 1).repeat(2, axis=-1)
    results = handmade(values, factors={"a": ["x", "y"], "b": [1, 2, 4]}, better=None)
    assert "| y | 2 | 8 (0) | 9 (0) |" in mcsim.table(results, "markdown")
    assert "| y | 2 | B | 1 (0) |" in mcsim.table(results, "markdown", baseline="A")
    assert "y,2,B,error,9.0,0.0,0.0,2,0" in mcsim.table(results, "csv")


@pytest.mark.parametrize("baseline", [None, "A"])
@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_every_table_shows_missing_replicates(format, baseline):
    status = np.zeros((3, 10))
    status[1, :3], status[1, 3:5], status[2] = Status.EXCEPTION, Status.NOT_RUN, Status.CRASHED
    text = mcsim.table(handmade(np.ones((3, 10)), status=status), format, baseline=baseline)
    assert "3 failed, 2 not run" in text
    assert "10 failed" in text


def test_csv_is_long_with_fixed_columns():
    results = handmade([[[1, 2, np.nan]], [[4, 4, 7]]], factors={"size": [10, 20]})
    first, second = records(mcsim.table(results, "csv"))
    assert list(first) == ["size", "method", "metric", "mean", "sd", "mcse", "n", "failed"]
    assert (first["n"], first["failed"], second["mean"], second["size"]) == ("2", "1", "5.0", "20")
    assert float(second["sd"]) == pytest.approx(np.sqrt(3), rel=1e-15)


def test_csv_tells_a_factor_called_n_from_the_count_and_shows_what_was_not_run():
    results = handmade([[[1, 2, 3]]], factors={"n": [-50]}, status=[[[0, 0, Status.NOT_RUN]]])
    (row,) = records(mcsim.table(results, "csv"))
    assert (row["vary_n"], row["n"], row["failed"], row["not_run"]) == ("-50", "2", "0", "1")


@pytest.mark.parametrize("baseline", [None, "method-0"])
def test_text_fits_eighty_columns_and_loses_no_cell(baseline):
    text = mcsim.table(large_grid(), baseline=baseline)
    assert max(map(len, text.splitlines())) <= 80
    assert len(re.findall(r"\d \(\d", text)) == (60 * 7 * 2 if baseline else 60 * 8)


def test_labels_stay_text():
    results = awkward()
    labels = [*results["estimator"].values, *results["k[1]_%"].values]
    text = mcsim.table(results)
    assert all(label in text for label in labels)

    page = MarkdownIt().enable("table").render(mcsim.table(results, "markdown"))
    shown = [html.unescape(cell) for cell in re.findall(r"<t[hd][^>]*>([^<]*)</t[hd]>", page)]
    assert set(labels) <= set(shown)

    methods = {row["method"] for row in records(mcsim.table(results, "csv"))}
    assert methods == {AWKWARD, "'=1+1", "_*{^~#"}


def test_control_characters_do_not_reach_the_terminal():
    assert "a [2J b" in mcsim.table(handmade([[1, 2]], ["a\x1b[2J\nb"]))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_within_the_margins(tmp_path):
    tables = [
        mcsim.table(results, "latex", baseline=baseline)
        for results in (awkward(), large_grid())
        for baseline in (None, results["estimator"].values[1])
    ]
    assert r"50\%\_a\&b $<$i$>$\$x\$" in tables[0]
    start = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "t.tex").write_text("\n".join([start, *tables, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-halt-on-error", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Overfull" not in done.stdout


def test_tables_import_no_slow_library(pytestconfig):
    command = [
        sys.executable,
        "-c",
        "import sys, mcsim.simulation.report.tables; print(*sys.modules)",
    ]
    loaded = subprocess.check_output(command, text=True, cwd=pytestconfig.rootpath).split()
    assert not {"matplotlib", "scipy.stats", "jinja2", "numba"} & set(loaded)
