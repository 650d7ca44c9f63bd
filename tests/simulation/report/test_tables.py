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
from mcsim.simulation.results.layout import NOT_CONVERGED, Status
from mcsim.simulation.results.subclasses import guarded
from tests.handmade import AWKWARD, awkward, estimated, handmade, listed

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
    errors = np.random.default_rng(2).normal(0.1, 1, (2, 3, 2, 500))
    measured = estimated(errors, None, {"a_b": ["%", "$"], "n": [1, 2, 3]}, se=1)
    journal = {"percent": True, "digits": 1, "brackets": "none", "across": ["n", "method"]}
    tables.append(mcsim.table(measured, "latex", measures="all"))
    tables.append(
        mcsim.table(
            measured, "latex", measures="coverage", caption="95% & more", label="tab:c", **journal
        )
    )
    assert r"\caption{95\% \& more}\label{tab:c}" in tables[-1]
    assert r"\multicolumn{2}{c}{n = 3}" in tables[-1]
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


def markdown(results, **options):
    return mcsim.table(results, "markdown", **options)


def test_a_constant_metric_prints_without_its_rounding_errors():
    values = np.array([[0.1 + 0.2, 0.3, 0.3], [1 / 3] * 3])
    assert "| A | 0.3 (0) |\n| B | 0.333333 (0) |" in markdown(handmade(values, better=None))


def test_fits_that_did_not_converge_are_counted_and_kept():
    results = handmade([[1, 2, 3, 6]]).assign_attrs(messages=f'["", "Warning: {NOT_CONVERGED}"]')
    results["message"][0, 2:] = 1
    assert "| 3 (2.2) \\[2 not converged\\] |" in markdown(results)
    assert records(mcsim.table(results, "csv"))[0]["not_converged"] == "2"


def test_a_proportion_has_its_mcse_in_brackets_and_is_marked_against_its_target():
    results = handmade(np.arange(1000) < np.array([[945], [900], [1000]]), better=None)
    results["error"].attrs["target"] = 0.95
    assert "| 0.945 (0.007) |\n| B | 0.900 (0.009)† |\n| C | 1.000 (0)† |" in markdown(results)
    assert "| A | 94.5† |\n| B | 90.0 |" in markdown(
        results, target=0.9, percent=True, digits=1, brackets="none"
    )
    assert "†" not in markdown(results, marks=False)


def test_a_ratio_to_what_may_be_zero_is_not_given():
    assert "unbounded |" in markdown(handmade([[-1, 1, 2, -1], [5, 6, 7, 8]]), baseline="A")


def test_float_levels_print_as_they_were_meant():
    results = handmade(np.ones((8, 1, 2)), factors={"x": [*np.arange(-0.3, 0.35, 0.1), 1 / 3]})
    meant = ["-0.3", "-0.2", "-0.1", "0", "0.1", "0.2", "0.3"]
    assert re.findall(r"^\| (\S+) \| 1", markdown(results), re.M) == [*meant, "0.333333"]
    assert [row["x"] for row in records(mcsim.table(results, "csv"))] == [*meant, str(1 / 3)]
    assert guarded(results).sel(x=[0, 0.3])["x"].equals(results["x"][[3, 6]])


def test_an_excluded_cell_is_neither_a_failure_nor_unfinished():
    status = np.zeros((2, 2, 3))
    status[1, 1] = Status.EXCLUDED
    results = listed(np.full((2, 2, 3), 2), status, n=[40, 80], p=[4, 100])
    assert "| 80 | 100 | 2 (0) | – |" in markdown(results)
    assert "| 80 |" not in markdown(results, baseline="A")
    rows = records(mcsim.table(results, "csv"))
    assert [(row["p"], row["method"], row["failed"]) for row in rows] == [
        ("4", "A", "0"),
        ("4", "B", "0"),
        ("100", "A", "0"),
    ]
    assert mcsim.summarize(results)["excluded"].sel(n=80, p=100).values.ravel().tolist() == [0, 3]


def test_listed_conditions_are_selected_by_lists_and_slices_of_levels():
    results = guarded(listed(np.arange(4.0).reshape(4, 1, 1), n=[80, 20, 80, 40], p=[1, 1, 2, 2]))
    assert results["error"].sel(n=[20, 80]).values.ravel().tolist() == [0, 1, 2]
    assert results.sel(n=slice(30, None), p=2)["error"].values.ravel().tolist() == [2, 3]
    with pytest.raises(KeyError, match="n = 30"):
        results.sel(n=[20, 30])


def test_factors_go_across_or_split_the_tables():
    values = np.arange(8.0).reshape(2, 2, 2, 1).repeat(2, axis=-1)
    results = handmade(values, factors={"a": ["x", "y"], "b": [1, 2]}, better=None)
    text = markdown(results, across=["method", "b"], brackets="none", digits=1)
    assert "| a | A, b = 1 | A, b = 2 | B, b = 1 | B, b = 2 |" in text
    assert "| y | 4.0 | 6.0 | 5.0 | 7.0 |" in text
    assert re.findall("### (.*)", markdown(results, split="a")) == ["error, a = x", "error, a = y"]


def test_measures_have_their_own_csv_and_failures_stand_once_in_a_row():
    results = estimated([[[1, 2, 4, np.nan]]], None, {"size": [9]}, se=1, truth=2)
    (row,) = records(mcsim.table(results, "csv", measures="coverage"))
    assert list(row) == ["size", "method", "estimand", "measure", "value", "mcse", "n", "failed"]
    assert (float(row["value"]), row["n"], row["failed"]) == (2 / 3, "3", "1")
    assert "| 9 | A | 1 failed | 0.3 (0.9) |" in markdown(results)


def test_a_table_is_split_only_if_it_is_too_wide():
    results = large_grid().sel(contamination="none", shift=1)
    assert mcsim.table(results, "latex").count("begin{tabular}") == 2
    assert mcsim.table(results, "latex", width=0).count("begin{tabular}") == 1
    short = results.assign_coords(estimator=list("ABCDEFGH"))
    assert mcsim.table(short, "latex", digits=3, brackets="none").count("begin{tabular}") == 1


def test_a_continued_table_repeats_the_failures():
    estimates = np.linspace(-1, 1, 20)[None].copy()
    estimates[0, :3] = np.nan
    text = mcsim.table(estimated(estimates, se=1), width=50)
    assert text.count("3 failed") == 1 + text.count("continued") > 1


def test_percentages_reach_the_difference_of_two_proportions():
    results = handmade(np.arange(200) < np.array([[20], [50]]))
    text = mcsim.table(results, baseline="A", percent=True, digits=1, brackets="none")
    assert "percentage points" in text
    assert re.search(r"B +15\.0 +10\.0 to 20\.0 +2\.5 ", text)
