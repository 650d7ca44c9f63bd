import numpy as np
import pytest

from mcsim.datafile import table
from mcsim.datafile.columns import read_columns
from mcsim.errors import InputError

CLEAN = "a,b,y\n1.5,1200.25,-3\n2,2300,4.75\n-0.125,7,5\n"
VALUES = [[1.5, 1200.25, -3], [2, 2300, 4.75], [-0.125, 7, 5]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n\n , ,,\n"),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("1200.25", '"1,200.25"').replace("2300", '"2,300"'),
        "y\nYield, by plot; 2024\n\nResponse,y\n" + CLEAN,
        CLEAN.replace("1200.25", '"$1,200.25"').replace("2300", "$2300").replace("-3", "(3)"),
        "a,b,y\n1.5%,1200.25 €,-€3\n2 %,2300 €,€4.75\n-0.125%,7 €,€5\n",
        "# columns: a, b, y, in this order\n" + CLEAN + "Source: our own\n",
        CLEAN.replace("y\n", "y\nkg,1/s,%\n"),
        CLEAN.replace("75\n", "75\na,b,y\n"),
        CLEAN.replace("a,b,y", "inputs,,y\na,b,"),
        CLEAN.replace("y\n", "y\n-,-,-\n"),
        "Instrument,NIR\n,a,b,y\n1,1.5,1200.25,-3\n2,2,2300,4.75\n3,-0.125,7,5\n",
        "sep=;\n" + GERMAN,
        GERMAN.replace("1200", "1.200").replace("2300", "2.300"),
        GERMAN.replace("1200", "1\N{NO-BREAK SPACE}200"),
        '"","a","b","y"\n"1",1.5,1200.25,-3\n"2",2,2300,4.75\n"3",-0.125,7,5\n',
        {"notes": [["Read me"]], "data": [["Title"], [], ["a", " b", "y"], *VALUES, []]},
        {"data": [[None, None, *row] for row in [["a", "b", "y"], *VALUES]]},
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, content):
    found = read(content)
    assert (found.predictors, found.responses) == (("a", "b"), ("y",))
    assert np.hstack([found.X, found.Y]).tolist() == VALUES
    assert found.rows.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b,y\n", "no rows below the header"),
        ("1,2,3\n4,5,6\n", "no header"),
        ("7,8,9\n" + CLEAN, "line 1 has data"),
        (CLEAN.replace("y", "yy"), "no column 'y'. Did you mean 'yy'"),
        (CLEAN.replace("b", "a"), "columns 1 and 2 are both named 'a'"),
        (CLEAN.replace("b", ""), "column 2 has values, but no name"),
        (CLEAN.replace(".", ","), "line 2 has 5; a comma in a number"),
        (CLEAN + "1,2\n", "line 5 has 2"),
        (CLEAN.replace("2300", '"2300'), "line 3 has a stray or unclosed quotation mark"),
        (CLEAN.replace("2300", "23 kg"), r"'b' in row 2 \(line 3\) is '23 kg'"),
        (CLEAN.replace("2300", "2024_01"), "'2024_01', which is not a finite number"),
        (CLEAN.replace("2300", "inf"), "'inf', which is not a finite number"),
        (CLEAN.replace("2300", '"2,5"'), "the decimal mark of the file is '.'"),
        (CLEAN.replace("2300", "NA").replace(",5", ","), "'b' in row 2 .*'y' in row 3"),
        ("a,b,y\nx,1,2\nz,3,4\n", "the column 'a' holds text"),
        ("a,b,y\n,1,2\n,3,4\n", "the column 'a' is empty"),
        ("a;y\n1.234;2\n5;6\n", "decimals or thousands"),
        ('a,y\n"1,234",2\n5,6\n', "decimals or thousands"),
        ("a\ty\n1.266\t2\n714\t6\n", "decimals or thousands"),
        ("a,y\n45%,2\n0.5,6\n", "is 0.5, but row 1 has 45%"),
        ("a,y\n$4,2\n5 €,6\n", "in one unit"),
        ("a,y\n4 kg,2 kg\n5,6\n", "'4 kg', which is not"),
        ({"one": [["a", "y"], [1, 2], ["=A2*2", 4]]}, "row 2 .* a formula with no saved value"),
        ({"one": [["a", "y"], [1, "=A2"], [2, "=A3"]]}, "row 1 .* a formula with no saved value"),
        ({"one": [["a", "y"], [1, 2], ["#DIV/0!", 4]]}, "is '#DIV/0!'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ({"one": [["a", "y"], [1, 2]], "two": [["a", "y"], [3, 4]]}, "one, two. .*--sheet"),
        ({"one": [["a", "y"], [1.5, 2], ["1,234", 4]]}, "stored as text"),
        ({"one": [["a", "y"], [1, 2], [3]]}, "'y' in row 2"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_options_settle_what_the_file_leaves_open(read):
    assert read("a;y\n1.234;2\n", decimal=".").X.item() == 1.234
    assert read("a;y\n1.234;2\n", decimal=",").X.item() == 1234
    sheets = {"one": [["a", "y"], [1, 2]], "two": [["a", "y"], [3, 4]]}
    assert read(sheets, sheet="two").X.item() == 3


def test_columns_are_chosen_by_name(read):
    text = 'id,"mass, kg",1100,note,Y,z\n007,1,2,x,3,4\n008,5,6,,7,8\n'
    found = read(text, ["z,y"], ["1100", "mass, kg"], label="id")
    assert (found.X.tolist(), found.Y.tolist()) == ([[2, 1], [6, 5]], [[4, 3], [8, 7]])
    assert (found.responses, found.labels) == (("z", "Y"), ["007", "008"])
    assert read(text, exclude=["id,note"]).predictors == ("mass, kg", "1100", "z")
    with pytest.raises(InputError, match="both a response and a predictor"):
        read(text, ["y"], ["Y"])


def test_rows_keep_their_numbers_when_others_are_dropped(read):
    found = read(CLEAN.replace("2300", ""), drop_missing=True)
    assert (found.rows.tolist(), found.dropped.tolist()) == ([1, 3], [2])
    assert found.Y.ravel().tolist() == [-3, 5]


def test_rows_to_predict_need_no_response(read):
    assert np.isnan(read("b,a\n1,2\n", ["y"], ["a", "b"], label="id", to_predict=True).Y).all()
    found = read("b,a,y\n1,2,\n3,4,5\n", ["y"], ["a", "b"], to_predict=True)
    np.testing.assert_equal(np.hstack([found.X, found.Y]), [[2, 1, np.nan], [4, 3, 5]])


def test_unreadable_files_are_refused(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read"):
        read_columns(tmp_path / "absent.csv", ["y"])
    with pytest.raises(InputError, match="not a readable xlsx"):
        read(CLEAN, name="data.xlsx")
    with pytest.raises(InputError, match="save the table as CSV or xlsx"):
        read(CLEAN, name="data.parquet")
    monkeypatch.setattr(table, "MOST_CELLS", 8)
    with pytest.raises(InputError, match="limit of 8 cells"):
        read(CLEAN)
