import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcsim
from mcsim.simulation.results.layout import Status
from tests.handmade import AWKWARD, awkward, handmade

ROLES = {"method": "m", "replicate": "r", "estimate": "b", "truth": 0}


def frame():
    index = pd.MultiIndex.from_product([[20, 10], ["t", "none"], ["Z", "A"], [1, 2, 3]])
    rows = index.to_frame(index=False, name=["n", "law", "m", "r"])
    return rows.assign(b=np.arange(24.0), s=1.0)


def test_every_row_lands_in_its_cell_whatever_the_order():
    results = mcsim.from_frame(frame().sample(frac=1, random_state=0), by=["n", "law"], **ROLES)
    assert results["status"].dims == ("n", "law", "estimator", "replicate")
    assert results["n"].values.tolist() == [10, 20]
    for row in frame().itertuples():
        cell = results["estimate"].sel(n=row.n, law=row.law, estimator=row.m, replicate=row.r)
        assert cell.item() == row.b


def test_gaps_become_listed_conditions_failures_and_exclusions():
    rows = frame().drop([0, 9, 10, 11, *range(18, 24)])
    rows.loc[1, "b"] = np.nan
    status = mcsim.from_frame(rows, by=["n", "law"], **ROLES)["status"]
    assert status.sizes["condition"] == 3
    assert status.sel(n=20, law="t", estimator="Z").values.tolist() == [
        Status.NOT_RUN,
        Status.NON_FINITE,
        0,
    ]
    assert (status.sel(n=20, law="none", estimator="A") == Status.EXCLUDED).all()


def test_replicates_may_be_numbered_on_across_the_conditions():
    rows = frame()
    rows["r"] += rows.index // 6 * 3
    assert not mcsim.from_frame(rows, by=["n", "law"], **ROLES)["status"].any()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"by": "n"}, "rows 1 and 7 both have n = 20, m = Z, r = 1"),
        ({"se": "S"}, "Did you mean 's'"),
        ({"se": "law"}, "'law' in row 1 is t"),
        ({"p": "b"}, "'b' in row 3 is 2.0"),
        ({"low": "b", "high": "s"}, "above 's' in row 3"),
        ({"by": "m"}, "two roles"),
        ({"truth": {"b": 0}}, "no column"),
    ],
)
def test_mistakes_are_named(changes, words):
    with pytest.raises(mcsim.InputError, match=words):
        mcsim.from_frame(frame(), **{"by": ["n", "law"], **ROLES, **changes})


def test_export_gives_every_replicate_exactly_and_keeps_text_as_text(command, tmp_path):
    results = awkward()
    results.to_netcdf(tmp_path / "r.nc")
    status, out, _ = command("export", "r.nc")
    rows = pd.read_csv(io.StringIO(out), converters={"m$x$_<b>": lambda text: float(text or "nan")})
    assert status == 0
    np.testing.assert_equal(rows["m$x$_<b>"].to_numpy(), results["m$x$_<b>"].values.ravel())
    assert rows["method"].unique().tolist() == [AWKWARD, "'=1+1", "_*{^~#"]
    assert rows["status"].value_counts().to_dict() == {"success": 473, "exception": 7}
    assert command("export", "r.nc", "--out", "r.nc")[0] == 2


IMPORT = ["import", "t.csv", "--out", "t.nc", "--method", "method", "--replicate", "replicate"]


def test_what_is_exported_can_be_imported_again(command):
    rows = frame().drop(range(18, 24)).assign(low=-np.inf, high=lambda rows: rows["b"] + 0.1)
    rows = pd.concat([rows.assign(term="x", true=1.5), rows.assign(term="z", true=0, b=-rows["b"])])
    rows.rename(columns={"m": "method", "r": "replicate"}).to_csv(
        "t.csv", sep=";", decimal=",", index=False
    )
    roles = ["--by", "n", "--by", "law", "--low", "low", "--high", "high"]
    first = ["--estimate", "b", "--se", "s", "--truth", "true", "--estimand", "term"]
    assert "3 conditions, 2 methods, 3 replicates" in command(*IMPORT, *roles, *first)[1]
    results = mcsim.open_results("t.nc")
    cell = results.sel(n=20, law="none", estimator="A", replicate=2, estimand="z")
    assert [cell[name].item() for name in ("estimate", "low", "high", "truth")] == [
        -10,
        -np.inf,
        10.1,
        0,
    ]

    assert command("export", "t.nc", "--out", "t.csv")[0] == 0
    again = ["--estimate", "estimate", "--se", "se", "--truth", "truth", "--estimand", "estimand"]
    assert command(*IMPORT, *roles, *again)[0] == 0
    assert mcsim.open_results("t.nc").identical(results)


def test_import_names_a_bad_cell_and_replaces_no_study(command):
    arguments = [*IMPORT, "--estimate", "b", "--truth", "-1"]
    Path("t.csv").write_text("method,replicate,b\nA,1,0.5\nA,2,oops\n")
    status, _, error = command(*arguments)
    assert (status, "line 3" in error) == (2, True)
    Path("t.csv").write_text("method,replicate,b\nA,1,0.5\nA,2,NA\n")
    awkward().to_netcdf("t.nc")
    before = Path("t.nc").read_bytes()
    assert command(*arguments)[0] == 2
    assert Path("t.nc").read_bytes() == before


def test_import_points_out_two_spellings_of_a_label(command):
    Path("t.csv").write_text("method,replicate,b\nCC,1,0.5\ncc,2,0.4\n")
    assert "'CC' and 'cc'" in command(*IMPORT, "--estimate", "b", "--truth", "0")[2]


def test_columns_may_be_named_by_numbers_and_categories_keep_their_order():
    rows = pd.DataFrame([["B", 1, 0.5], ["A", 1, 0.7]]).astype({0: "category"})
    results = mcsim.from_frame(rows, method=0, replicate=1, estimate=2, truth=1)
    assert results["estimate"].values.ravel().tolist() == [0.7, 0.5]
    assert (results["truth"] == 1).all()


def test_export_names_a_metrics_own_failure(command):
    results = handmade([[1.0, np.nan]], status=[[0, 0]]).assign_coords(failed_metric=["error"])
    results["metric_message"] = (("estimator", "replicate", "failed_metric"), [[[0], [1]]])
    results.to_netcdf("r.nc")
    assert command("export", "r.nc")[1].splitlines()[1:] == [
        "A,0,1.0,0.002,success,",
        "A,1,,0.002,success,boom",
    ]
