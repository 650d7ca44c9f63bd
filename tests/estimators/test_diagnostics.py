"""Distances against their definitions, and classes against rows that were planted."""

import numpy as np
import pytest
from scipy.stats import chi2

import mcsim
from mcsim import InputError
from mcsim.estimators import LTS, MM, OLS, PLS, PLSSD, RSIMPLS, PLSKurSD, RobustPLS
from mcsim.render.style import encoded

PLANTED = ["good leverage", "bad leverage", "vertical", "orthogonal"]


@pytest.fixture
def planted():
    """Two factors in the first two of five columns, with three rows of each class at the top."""
    rng = np.random.default_rng(2)
    X = rng.normal(size=(200, 5)) * [2, 1.5, 0.1, 0.1, 0.1]
    X[:12, :2] *= 0.2
    X[:6, 0] += 14
    y = X[:, 0] + X[:, 1] + 0.5 * rng.normal(size=200)
    y[:12] = X[:12, 0] + X[:12, 1]
    X[:9, 2:] *= 0.3
    y[3:9] -= 12
    X[9:12, 4] += 3
    return X, y


@pytest.mark.parametrize("kind", [PLSSD, PLSKurSD, RSIMPLS, RobustPLS])
def test_planted_rows_get_their_classes(kind, planted):
    model = kind(2).fit(*planted)
    found = model.diagnose()
    assert found.classes[:12].tolist() == np.repeat(PLANTED, 3).tolist()
    assert (model.outliers_ == np.isin(found.classes, PLANTED[1:])).all()
    assert model.outliers_[12:].mean() < 0.15

    new = model.diagnose(planted[0][:12])
    assert np.isnan(new.residual_distance).all()
    assert new.classes[::3].tolist() == ["leverage", "leverage", "regular", "orthogonal"]


@pytest.mark.parametrize("kind", [MM, LTS])
def test_a_regression_classes_rows_by_residual_and_robust_distance(kind, planted):
    X, y = planted[0][:, :2], planted[1]
    model = kind().fit(X, y)
    found = model.diagnose()
    assert found.classes[:9].tolist() == np.repeat(PLANTED[:3], 3).tolist()
    assert found.residual_distance == pytest.approx((y - model.predict(X)) / model.scale_)
    assert (found.outliers == model.outliers_).all()


def test_a_cluster_cannot_mask_its_leverage_and_a_dummy_has_none():
    rng = np.random.default_rng(3)
    X = np.column_stack([rng.normal(size=(300, 3)), np.arange(300) >= 280])
    X[:100, :3] += 8
    found = MM().fit(X, X.sum(axis=1) + rng.normal(size=300)).diagnose()
    far = found.score_distance > found.cutoffs.score
    assert far[:100].all()
    assert far[100:].mean() < 0.05


def test_classical_distances_follow_their_definitions(planted):
    X, y = planted

    def mahalanobis(rows):
        centred = rows - rows.mean(axis=0)
        return np.sqrt((centred @ np.linalg.inv(np.cov(rows.T)) * centred).sum(axis=1))

    assert OLS().fit(X, y).diagnose().score_distance == pytest.approx(mahalanobis(X))
    model = PLS(2).fit(X, y)
    found, centred, errors = model.diagnose(), X - X.mean(axis=0), y - model.predict(X)
    explained = model.x_scores_ @ np.linalg.lstsq(model.x_scores_, centred)[0]
    assert found.score_distance == pytest.approx(mahalanobis(model.x_scores_))
    assert found.orthogonal_distance == pytest.approx(np.linalg.norm(centred - explained, axis=1))
    assert found.residual_distance == pytest.approx(errors / errors.std(ddof=1))
    assert found.cutoffs[::2] == pytest.approx(np.sqrt(chi2.ppf(0.975, [2, 1])))


def test_cutoffs_pass_about_one_clean_row_in_fifty():
    rng = np.random.default_rng(4)
    scores = rng.normal(size=(6000, 2))
    X = 3 * scores @ rng.normal(size=(2, 12)) + rng.normal(size=(6000, 12))
    y = scores.sum(axis=1) + rng.normal(size=6000)
    new = PLS(2).fit(X[:3000], y[:3000]).diagnose(X[3000:], y[3000:])
    distances = new.score_distance, new.orthogonal_distance, abs(new.residual_distance)
    for distance, cutoff in zip(distances, new.cutoffs, strict=True):
        assert 0.012 < np.mean(distance > cutoff) < 0.035


@pytest.mark.parametrize("model", [PLS(3), RobustPLS(3, scale=True), RobustPLS(8)])
def test_new_spectra_are_flagged_only_if_they_differ(model):
    rng = np.random.default_rng(5)
    scores = rng.normal(size=(445, 3))
    X = scores @ rng.normal(size=(3, 300)) + 0.1 * rng.normal(size=(445, 300))
    y = scores.sum(axis=1) + 0.2 * rng.normal(size=445)
    model.fit(X[:45], y[:45])
    assert model.diagnose(X[45:], y[45:]).outliers.mean() < 0.15
    assert model.diagnose(X[45:] + 0.15).outliers.all()


def test_figures_show_the_models_numbers_and_keep_labels_as_text(planted):
    model = RSIMPLS("cv").fit(*planted)
    figure = mcsim.plot_fit(model, labels=[f"$x_{{{i}" + "$" for i in range(200)])
    points = np.concatenate([line.get_xydata() for line in figure.axes[0].lines[3:]])
    assert sorted(points[:, 1]) == pytest.approx(sorted(model.diagnose().residual_distance))
    assert figure.axes[0].texts
    assert encoded(figure, "png", dpi=30)
    assert mcsim.plot_fit(model, "cv").axes[0].lines[0].get_ydata() == pytest.approx(
        model.cv_errors_
    )
    slopes = mcsim.plot_fit(model, "coefficients").axes[0].lines[1].get_xdata()
    assert list(slopes) == pytest.approx(model.coef_)
    with pytest.raises(InputError, match='n_components="cv"'):
        mcsim.plot_fit(MM().fit(*planted), "cv")
    with pytest.raises(InputError, match="has been fitted"):
        mcsim.plot_fit(MM())
