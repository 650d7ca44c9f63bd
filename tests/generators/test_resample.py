import numpy as np
import pandas as pd
import pytest

import mcsim
from mcsim.errors import DataWarning, InputError, ParameterError
from mcsim.fitting.design.reading import read_training
from mcsim.generators.resample import resample

DEVIATIONS = np.array([10, 1, 3])


def save(path, rows):
    np.savetxt(path, rows, delimiter=",", header="a,b,y", comments="")
    return path


@pytest.fixture
def rows():
    return np.random.default_rng(0).normal(size=(4000, 3)) * DEVIATIONS


@pytest.fixture
def draw(rows, tmp_path):
    file = save(tmp_path / "table.csv", rows)
    given = {"file": file, "response": "y"}
    return lambda **parameters: resample(np.random.default_rng(1), **given | parameters)


def test_what_the_reader_skipped_is_passed_on(rows, draw, tmp_path):
    file = save(tmp_path / "totals.csv", np.vstack([rows[:20], rows[:20].sum(axis=0)]))
    with pytest.warns(DataWarning, match="totals.csv: skipped .* row 21"):
        assert len(draw(file=file).y) == 15


def test_every_row_is_used_once_and_whole(rows, draw):
    sample = draw()
    assert (len(sample.y), len(sample.y_test), sample.names) == (3000, 1000, ("a", "b"))
    drawn = np.c_[np.r_[sample.X, sample.X_test], np.r_[sample.y, sample.y_test]]
    np.testing.assert_array_equal(np.unique(drawn, axis=0), np.unique(rows, axis=0))
    np.testing.assert_array_equal(draw(n=30).X, sample.X[:30])
    assert draw(response=["b", "y"]).y.shape == (3000, 2)


@pytest.mark.parametrize(
    ("contamination", "root_mean_squares"),
    [
        ("vertical", [0, 0, 1]),
        ("bad_leverage", [1, 0, 0]),
        ("scattered", [1, 1, 1]),
        ("cells", [0.5**0.5, 0.5**0.5, 0]),
    ],
)
def test_only_planted_rows_move_and_by_the_shift(draw, contamination, root_mean_squares):
    sample = draw(contamination=contamination, fraction=0.4, shift=7)
    clean = draw()
    moves = np.c_[sample.X - clean.X, sample.y - clean.y] / (7 * DEVIATIONS)
    np.testing.assert_array_equal(moves.any(axis=1), sample.outliers)
    np.testing.assert_array_equal(sample.X_test, clean.X_test)
    assert sample.outliers.sum() == 1200
    sizes = np.sqrt((moves[sample.outliers] ** 2).mean(axis=0))
    np.testing.assert_allclose(sizes, root_mean_squares, atol=0.08)


def test_an_edited_file_is_read_again(rows, draw, tmp_path):
    draw()
    save(tmp_path / "table.csv", rows[:40])
    assert len(draw().y) == 30


def test_mistakes_are_named(draw, tmp_path):
    with pytest.raises(ParameterError, match="only 3000 rows"):
        draw(n=3001)
    with pytest.raises(ParameterError, match="none of the 4000 rows"):
        draw(test_fraction=0.99999)
    with pytest.raises(InputError, match="no column 'z'"):
        draw(response="z")
    with pytest.raises(InputError, match="cannot be read"):
        draw(file=tmp_path / "absent.csv")


def test_a_study_finds_the_table_beside_its_file(rows, tmp_path):
    rows[:, 2] += rows[:, 0]
    save(tmp_path / "table.csv", rows[:80])
    (tmp_path / "study.toml").write_text(
        'seed = 1\nreplicates = 10\nmetrics = ["test_rmse"]\n'
        '[data]\ngenerator = "resample"\nfile = "table.csv"\nresponse = "y"\n'
        'contamination = "bad_leverage"\n'
        '[methods]\nPLS = { use = "pls" }\nOracle = { use = "oracle_pls" }\n'
    )
    errors = mcsim.run(tmp_path / "study.toml", out=False, jobs=1).test_rmse.mean("replicate")
    assert errors.sel(estimator="Oracle") < 4 < 8 < errors.sel(estimator="PLS")


def test_swapped_and_doubled_responses(tmp_path):
    path = tmp_path / "table.csv"
    np.savetxt(path, np.arange(1, 81).reshape(40, 2), delimiter=",", header="x,y", comments="")
    clean, swapped, doubled = (
        resample(
            np.random.default_rng(1), file=path, response="y", contamination=kind, fraction=0.2
        )
        for kind in ("none", "swapped", "doubled")
    )
    assert (swapped.y != clean.y).tolist() == swapped.outliers.tolist()
    assert (sorted(swapped.y), swapped.outliers.sum()) == (sorted(clean.y), 6)
    assert doubled.y.tolist() == (clean.y * (1 + doubled.outliers)).tolist()
    assert swapped.y_test.tolist() == doubled.y_test.tolist() == clean.y_test.tolist()


@pytest.fixture
def written(tmp_path):
    def written(**columns):
        numbers = dict(zip("aby", np.random.default_rng(2).normal(size=(3, 24)), strict=True))
        pd.DataFrame(columns | numbers).to_csv(tmp_path / "mixed.csv", index=False)
        return tmp_path / "mixed.csv"

    return written


def test_the_predictors_are_those_of_fit(draw, written):
    counting = {"id": range(24), "run": np.arange(24) * 7 % 24, "day": range(24)}
    file = written(
        name=[f"s{i}" for i in range(24)], **counting, site=list("uvw") * 7 + list("uvx")
    )
    with pytest.warns(DataWarning) as caught:
        sample = draw(file=file)
    assert sample.names == ("day", "site[v]", "site[w]", "site[x]", "a", "b")
    drawn = np.r_[sample.X, sample.X_test]
    fitted, _ = read_training(file, None, ["y"], [])
    np.testing.assert_array_equal(drawn[drawn[:, 0].argsort()], fitted.X)
    said = " ".join(str(each.message) for each in caught)
    for words in "took 'name'", "'id' only counts", "'run' counts", "'day' counts", "'x' (row 24)":
        assert words in said
    assert "--" not in said
    with pytest.warns(DataWarning, match="'id' counts the rows, and was used"):
        assert draw(file=file, predictors=["id", "a"]).names == ("id", "a")


def test_the_scans_of_a_sample_are_not_parted(draw, written):
    file = written(batch=np.arange(24) // 3, copy=np.arange(24) // 3)
    sample = draw(file=file, group="batch")
    assert (len(sample.y), len(sample.y_test)) == (18, 6)
    assert not set(sample.X[:, 0]) & set(sample.X_test[:, 0])
    np.testing.assert_array_equal(sample.groups, np.unique(sample.X[:, 0], return_inverse=True)[1])
    np.testing.assert_array_equal(draw(file=file, label="batch").X, sample.X)


@pytest.mark.parametrize("contamination", ["bad_leverage", "scattered", "cells"])
def test_dummies_are_not_spoiled(draw, written, contamination):
    file = written(site=list("uvw") * 8)
    sample = draw(file=file, contamination=contamination, fraction=0.5)
    moved = sample.X != draw(file=file).X
    assert not moved[:, :2].any()
    np.testing.assert_array_equal(moved.any(axis=1), sample.outliers)
    with pytest.raises(ParameterError, match="needs a numeric predictor"):
        draw(file=file, predictors="site", contamination="cells")
