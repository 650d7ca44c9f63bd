import numpy as np
import pytest

from mcsim import Fit, Sample, metrics

X_TEST = np.array([[1.0, 0], [0, 1], [2, 2], [1, 5]])
SAMPLE = Sample(
    X=np.zeros((5, 2)),
    y=np.zeros(5),
    X_test=X_TEST,
    y_test=np.array([4.0, 1, 9, 8]),
    coef=np.array([2.0, 0]),
    outliers=np.array([True, True, False, False, False]),
)
FIT = Fit(np.array([2.0, 2]), 1.0, outliers=np.array([True, False, True, False, False]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("angle", np.pi / 4),
        ("norm_error", 2),
        ("squared_error", 4),
        ("scaled_coef_error", 2),
        ("signal_error_sd", np.std([0, 2, 4, 10])),
        ("test_rmse", np.sqrt((1 + 4 + 0 + 25) / 4)),
        ("outliers_found", 1 / 2),
        ("clean_flagged", 1 / 3),
    ],
)
def test_values_worked_out_on_paper(name, expected):
    assert getattr(metrics, name)(SAMPLE, FIT) == pytest.approx(expected)


def test_a_column_of_slopes_is_not_broadcast():
    column = Fit(FIT.coef[:, None], 1.0)
    for score in (metrics.squared_error, metrics.test_rmse, metrics.signal_error_sd):
        assert score(SAMPLE, column) == score(SAMPLE, FIT)
    with pytest.raises(ValueError, match="shape"):
        metrics.squared_error(SAMPLE, Fit(np.ones(1)))


def test_finding_outliers_does_not_apply_to_clean_data():
    clean = Sample(SAMPLE.X, SAMPLE.y, outliers=np.zeros(5, dtype=bool))
    assert metrics.outliers_found(clean, FIT) is None
    assert metrics.outliers_found(SAMPLE, Fit(FIT.coef)) == 0
