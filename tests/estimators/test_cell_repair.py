import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from mcsim import InputError
from mcsim.estimators import PLS, CellRepair
from mcsim.generators.bilinear import bilinear


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(60, 1)) + 0.1 * rng.normal(size=(60, 3))
    frame = pd.DataFrame(numbers, columns=["a", "b", "c"], index=[7, 8] * 30)
    frame.insert(1, "site", ["north", None, "south"] * 20)
    frame["b"] = frame["b"].astype("Float64")
    frame.iloc[3, 2], frame.iloc[5, 3] = pd.NA, 50
    return frame


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    estimator_checks.check_estimator(CellRepair())
    estimator_checks.check_dataframe_column_names_consistency("CellRepair", CellRepair())
    estimator_checks.check_set_output_transform_pandas("CellRepair", CellRepair())


def test_a_data_frame_keeps_its_names_and_text_and_the_changes_are_told(frame):
    before, repair = frame.copy(), CellRepair()
    repaired = repair.fit_transform(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(repaired, repair.transform(frame))
    pd.testing.assert_frame_equal(repaired.iloc[:, :2], frame.iloc[:, :2])
    assert list(repaired) == ["a", "site", "b", "c"]
    assert np.argwhere(repair.filled_).tolist() == [[3, 2]]
    assert np.argwhere(repair.replaced_).tolist() == [[5, 3]]
    assert np.argwhere(repair.repair(frame[4:]).replaced).tolist() == [[1, 3]]
    assert repaired.iloc[5, 3] == pytest.approx(frame.iloc[5, 0], abs=0.4)
    assert CellRepair(replace=False).fit_transform(frame).iloc[5, 3] == 50


@pytest.mark.parametrize(("value", "message"), [(np.nan, "'c' has no"), (np.inf, "'c' has an inf")])
def test_a_useless_column_is_named(frame, value, message):
    with pytest.raises(InputError, match=message):
        CellRepair().fit(frame.assign(c=value))


def test_repair_gives_back_what_bad_cells_cost_pls():
    design = {
        "p": 50,
        "loadings": "dense",
        "x_noise_variance": 0.01,
        "y_noise_variance": 0,
    }
    clean = bilinear(np.random.default_rng(0), **design)
    bad = bilinear(np.random.default_rng(0), **design, contamination="cellwise", fraction=0.05)

    def error(model, sample):
        return np.std(model.fit(sample.X, sample.y).predict(sample.X_test) - sample.y_test)

    best = error(PLS(n_components=2), clean)
    assert error(PLS(n_components=2), bad) > 1.5 * best
    assert error(make_pipeline(CellRepair(), PLS(n_components=2)), bad) < 1.05 * best


def test_repeated_scans_of_few_samples_do_not_narrow_the_cutoffs():
    false_alarms, found = [], []
    for seed in range(5):
        rng, groups = np.random.default_rng(seed), np.arange(60) // 6
        samples = rng.normal(size=(110, 3)) @ rng.normal(size=(3, 40))
        samples += 0.5 * rng.normal(size=samples.shape)
        scans, new = samples[groups] + 0.01 * rng.normal(size=(60, 40)), samples[10:]
        spiked = new + 10 * new.std(axis=0) * np.eye(100, 40)
        for X, labels in (scans, groups), (scans[::6], None), (scans, None):
            model = CellRepair().fit(X, groups=labels)
            false_alarms.append(model.repair(new).replaced.mean())
            found.append(model.repair(spiked).replaced.diagonal().mean())
    assert np.mean(false_alarms[::3]) < 2 * np.mean(false_alarms[1::3])
    with_groups, with_one_scan, without_groups = np.reshape(found, (-1, 3)).mean(axis=0)
    # Under cutoffs that are far too narrow, every new row is outlying as a whole, and left alone.
    assert with_groups > 0.8 * with_one_scan > without_groups
