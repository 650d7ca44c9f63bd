"""Tables with more than a header and data read like their plain twins, and say what they skip."""

from itertools import product

import numpy as np
import pytest

from mcsim.datafile.columns import read_columns
from mcsim.datafile.summaries import find_summaries
from mcsim.errors import InputError
from tests.folders import TEST_DATA

LAYOUTS = TEST_DATA / "layouts"
TWINS = {"Fat": ("plain.csv", "Sample"), "strength": ("batches.csv", "batch")}
TWINS["y"] = ("book.xlsx", None)
BATCHES = (LAYOUTS / "batches.csv").read_text().replace("strength", "y")


@pytest.mark.parametrize(
    ("name", "response", "said"),
    [
        ("units_row.csv", "Fat", "line 2, which holds units"),
        ("merged_header.csv", "Fat", "lines 1 and 2 as one header"),
        ("second_axis.csv", "Fat", "line 2, which holds a second axis"),
        ("preamble.csv", "Fat", "2 lines above the header"),
        ("summary_rows.csv", "Fat", "row 31 (line 32, means), row 32 (line 33, standard dev"),
        ("batches_total_mean.csv", "strength", "(line 22, totals), row 22 (line 23, counts)"),
        ("batches_total_top.csv", "strength", "row 1 (line 2, totals)"),
        ("batches_subtotals.csv", "strength", "row 11 (line 12, totals), row 22 (line 23, totals)"),
        ("batches_percent.csv", "strength", "'water' as they stand, without %"),
        ("batches_currency.csv", "strength", "'cement' as they stand, without $"),
        ("book_strict.xlsx", "y", ""),
        ("book_style.xlsx", "y", ""),
        ("book_font.xlsx", "y", ""),
    ],
)
def test_a_layout_reads_like_its_twin(name, response, said):
    twin, label = TWINS[response]
    found, plain = (read_columns(LAYOUTS / n, [response], label=label) for n in (name, twin))
    assert (found.predictors, found.labels) == (plain.predictors, plain.labels)
    assert (found.X.tolist(), found.Y.tolist()) == (plain.X.tolist(), plain.Y.tolist())
    assert said in " ".join(found.notes)
    assert (len(found.notes), plain.notes) == (bool(said), ())


def test_a_hidden_sheet_is_read_only_when_named():
    path = LAYOUTS / "book_hiddensheet.xlsx"
    assert (read_columns(path, ["y"]).X == read_columns(path, ["y"], sheet="Sheet").X).all()
    assert len(read_columns(path, ["y"], sheet="Sheet Copy").X) == 20


def test_repeated_names_take_the_name_above_them(read):
    found = read("day,,night,,y\nlow,high,low,high,\n1,2,3,4,5\n2,4,1,7,6\n")
    assert found.predictors == ("day low", "day high", "night low", "night high")


def summaries(*blocks):
    values = np.vstack(blocks)
    return find_summaries(values, np.zeros(len(values), bool))


def test_summaries_are_known_by_their_values():
    exact = np.random.default_rng(1).normal(50, 9, size=(24, 3))
    data, (a, b, c) = exact.round(1), np.split(exact.round(1), [9, 10])
    # A spreadsheet computes with more digits than it saves.
    assert summaries(data, exact.sum(0).round(1)) == ({24: "totals"}, [])
    assert summaries(data.min(0), data.mean(0).round(2), data).found == {0: "minima", 1: "means"}
    assert summaries(data, [np.nan, data[:, 1].sum(), data[:, 2].mean()]).found.keys() == {24}
    nested = summaries(a, a.sum(0), b, b.sum(0), c, c.sum(0), data.sum(0))
    assert nested.found.keys() == {9, 11, 26, 27}
    assert summaries(a.sum(0), a, c.sum(0), c).found.keys() == {0, 10}
    assert summaries(c, c.sum(0), a).found.keys() == {14}
    pairs = [np.vstack([pair, pair.mean(0)]) for pair in np.split(data, 12)]
    assert summaries(*pairs).found.keys() == set(range(2, 36, 3))


def test_data_that_resemble_summaries_are_data():
    rng = np.random.default_rng(2)
    design = np.array([*product([100, 200], [1, 3], [10, 20]), *[(150, 2, 15)] * 3])
    for _ in range(20):
        y = (design @ [0.1, 3, 1] + rng.normal(0, 0.1, 11)).round(1)
        ratings = rng.integers(1, 6, size=(30, 3)).astype(float)
        scans = rng.normal(size=(8, 4)).repeat(3, axis=0)
        for values in np.column_stack([design, y]), ratings, scans:
            assert summaries(values) == ({}, [])


def test_rows_can_be_dropped_and_kept(read):
    total = "Summe,6693,3611,503,708.1\n"
    assert len(read(BATCHES + total, label="batch").X) == 20
    assert len(read(BATCHES + total, label="batch", keep_rows=["Summe"]).X) == 21
    unknown = BATCHES + total + "CV,14.9,7.3,38.9,30.1\n"
    with pytest.raises(InputError, match=r"line 23 stands among rows of totals.*--drop-rows 22"):
        read(unknown, label="batch")
    found = read(BATCHES + "ragged\n", label="batch", drop_rows=["2-18,b20", "21"])
    assert (found.rows.tolist(), found.labels) == ([1, 19], ["b01", "b19"])
    for wrong, cause in ("21", "no row 21"), ("b99", "'b99' is no row's"), ("1-20", "no rows"):
        with pytest.raises(InputError, match=cause):
            read(BATCHES, label="batch", drop_rows=[wrong])


def test_a_name_alone_makes_no_summary(read):
    found = read(BATCHES.replace("b20", "Total"), label="batch")
    assert len(found.X) == 20
    assert "row 20 is named 'Total' but does not sum up" in found.notes[0]


def test_columns_that_name_the_rows_are_no_predictors(read):
    order = ["id", *np.random.default_rng(3).permutation(20) + 101]
    text = "\n".join(f"{line},{i}" for line, i in zip(BATCHES.split(), order, strict=True))
    found = read(text, infer=True)
    assert (found.label, found.predictors) == ("batch", ("cement", "water", "days"))
    assert "'id' counts the rows" in found.notes[1]
    assert read(text, ["y"], ["id,days"], infer=True).predictors == ("id", "days")


@pytest.mark.parametrize("dropped", [[], ["7"]])
def test_a_count_in_order_is_left_out_only_if_its_name_says_so(read, dropped):
    def is_used(name):
        column = [name, *range(101, 121)]
        text = "\n".join(f"{line},{i}" for line, i in zip(BATCHES.split(), column, strict=True))
        return name in read(text, infer=True, drop_rows=dropped).predictors

    assert not any(map(is_used, ["id", "PatientID", "plot_id", "Sample No.", "#", "Unnamed: 0"]))
    assert all(map(is_used, ["year", "week no", "acid", "x", "t", "время"]))


@pytest.mark.parametrize("text", ['"x" "y"\n"1" 2 3.5\n"2" 4 1\n', "x y\n2 3.5\n4 1\n"])
def test_cells_parted_by_spaces_are_refused_as_such(read, text):
    with pytest.raises(InputError, match="parted by spaces"):
        read(text)
