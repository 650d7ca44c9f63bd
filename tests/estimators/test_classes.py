"""The estimators as scikit-learn's tools and their users handle them."""

import inspect
import pickle
import pkgutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from mcsim import InputError, Sample, catalogue, estimators
from mcsim.estimators import L1, MM, OLS, PLS, RSIMPLS, RobustPLS

CLASSES = [getattr(estimators, name) for name in estimators.__all__]
every = pytest.mark.parametrize("kind", CLASSES)
latent = pytest.mark.parametrize("kind", [kind for kind in CLASSES if hasattr(kind, "transform")])


@pytest.fixture
def data():
    """80 rows from two factors, with two responses. The first 8 are vertical outliers."""
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(80, 2))
    X = scores @ rng.normal(size=(2, 4)) + 0.1 * rng.normal(size=(80, 4))
    Y = scores @ [[1, 2], [-1, 0.5]] + 0.2 * rng.normal(size=(80, 2)) + [3, -4]
    Y[:8] += 6
    return X, Y


def test_every_method_has_a_class_with_its_defaults():
    methods = {pkgutil.resolve_name(path): name for name, path in catalogue.METHODS.items()}
    assert {methods[kind._method] for kind in CLASSES} == set(catalogue.METHODS) - {"oracle_pls"}
    for kind in CLASSES:
        assert kind.__name__.lower() == methods[kind._method].replace("_", "")
        _, _, *wanted = inspect.signature(kind._method).parameters.values()
        found = kind().get_params()
        assert found.pop("random_state", 0) == 0
        assert found == {parameter.name: parameter.default for parameter in wanted}


@every
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(kind):
    check_estimator(kind())
    check_dataframe_column_names_consistency(kind.__name__, kind())


@every
def test_a_class_gives_its_functions_fit(kind, data):
    X, y = data[0], data[1][:, 0]
    model, fit = kind().fit(X, y), kind._method(Sample(X, y), np.random.default_rng(0))
    assert model.coef_.shape == (4,)
    assert isinstance(model.intercept_, float)
    assert [model.intercept_, *model.coef_] == pytest.approx([fit.intercept, *fit.coef], 1e-12)
    assert model.predict(X) == pytest.approx(X @ model.coef_ + model.intercept_)
    assert hasattr(model, "outliers_") == (fit.outliers is not None)


@every
def test_several_responses_survive_pickling_without_the_predictors(kind, data):
    X, Y = data
    model = kind().fit(X, Y)
    saved = pickle.dumps(model)
    assert X[3, 1].tobytes() not in saved
    copy = pickle.loads(saved)
    assert (copy.coef_.shape, copy.intercept_.shape) == ((2, 4), (2,))
    assert copy.predict(X) == pytest.approx(X @ model.coef_.T + model.intercept_)
    for rows in (), (X, Y):
        frames = (each.diagnose(*rows).to_frame() for each in (copy, model))
        pd.testing.assert_frame_equal(*frames)
    if hasattr(model, "outliers_"):
        assert copy.outliers_[:8].all()


def test_a_pickled_l1_fit_drops_the_table_of_its_bootstrap():
    X = np.random.default_rng(0).normal(size=(800, 30))
    model = L1().fit(X[:, 1:], X[:, 0])
    saved = pickle.dumps(model)
    assert len(saved) < X.nbytes / 2
    assert pickle.loads(saved).standard_errors_ == pytest.approx(model.standard_errors_)


@every
def test_types_of_input_give_one_fit(kind, data):
    X, y = np.round(100 * data[0]), np.round(100 * data[1][:, 0])
    frame = pd.DataFrame(X, columns=list("abcd"))
    expected = kind().fit(X, y).coef_
    for rows, targets in [
        (X.astype(np.int32), y.astype(int)),
        (np.asfortranarray(X, np.float32), y.astype(np.float32)),
        (X.tolist(), y.tolist()),
        (frame, pd.Series(y)),
        (frame.astype("Int64"), pd.Series(y, dtype="Int64")),
    ]:
        assert kind().fit(rows, targets).coef_ == pytest.approx(expected, 1e-9)


def test_data_frames_are_checked_by_name(data):
    X, Y = pd.DataFrame(data[0], columns=list("abcd")), pd.DataFrame(data[1], columns=["u", "v"])
    model = MM().fit(X, Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[list("bacd")])
    with pytest.raises(InputError, match="in the order"):
        model.diagnose(X, Y[["v", "u"]])
    with pytest.raises(InputError, match="'b' is missing or infinite in rows 3, 80 "):
        model.predict(X.assign(b=X["b"].drop([2, 79])))
    with pytest.raises(InputError, match="'a' holds times"):
        model.predict(X.assign(a=pd.date_range("2024-01-01", periods=80)))
    with pytest.raises(InputError, match="'u' holds text"):
        MM().fit(X, Y["u"].astype(str))
    assert not hasattr(model.fit(*data), "feature_names_in_")
    with pytest.raises(InputError, match="'code' holds text"):
        model.fit(X.assign(code="12"), Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_later_changes_to_the_data_do_not_reach_the_diagnostics(data):
    X, Y = data
    before, model = RSIMPLS().fit(X, Y).diagnose().to_frame(), RSIMPLS().fit(X, Y)
    X[:], Y[:] = 0, 0
    pd.testing.assert_frame_equal(model.diagnose().to_frame(), before)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (PLS(0), "n_components"),
        (PLS(5), "more than the 4 predictors"),
        (PLS("CV"), "Did you mean 'cv'"),
        (RSIMPLS(alpha=0.2), "alpha"),
        (MM(starts=1.5), "starts"),
        (MM(random_state="1"), "random_state"),
    ],
)
def test_impossible_parameters_are_named(model, cause, data):
    with pytest.raises(InputError, match=cause):
        model.fit(*data)


def test_random_state_takes_either_kind_of_generator(data):
    for make in (np.random.RandomState, np.random.default_rng):
        first, second = (RSIMPLS(random_state=make(3)).fit(*data).coef_ for _ in range(2))
        assert first.tolist() == second.tolist()


def test_classical_estimators_agree_with_scikit_learn(data):
    X, Y = data
    assert OLS().fit(X, Y).coef_ == pytest.approx(LinearRegression().fit(X, Y).coef_)
    y = Y[:, 0]
    for scale in (False, True):
        ours, theirs = PLS(2, scale=scale).fit(X, y), PLSRegression(2, scale=scale).fit(X, y)
        assert ours.predict(X) == pytest.approx(theirs.predict(X))
    left_out = cross_val_predict(PLSRegression(3, scale=False), X, y, cv=LeaveOneOut())
    assert PLS("cv").fit(X, y).cv_errors_[2] == pytest.approx(np.sqrt(np.mean((left_out - y) ** 2)))


@latent
@pytest.mark.parametrize("scale", [False, True])
def test_scores_and_loadings_rebuild_the_fit(kind, scale, data):
    X, Y = data
    model = kind(2, scale=scale).fit(X, Y)
    scores = model.transform(X)
    assert scores == pytest.approx(model.x_scores_)
    assert scores == pytest.approx((X - model.x_center_) @ model.x_rotations_)
    assert scores @ model.y_loadings_.T + model.y_center_ == pytest.approx(model.predict(X))
    assert np.median(abs(scores @ model.x_loadings_.T + model.x_center_ - X)) < 0.1
    assert clone(model).set_output(transform="pandas").fit_transform(X, Y).shape == (80, 2)


@pytest.mark.parametrize("kind", [PLS, RSIMPLS, RobustPLS])
def test_cross_validation_goes_past_nine_components_only_where_they_fall_short(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 16))
    y = X.sum(axis=1) + 0.3 * rng.normal(size=300)
    y[:10] += 30 * (kind is not PLS)
    # RSIMPLS looks for the axes of most variance, and these predictors have none. So it goes
    # on to all 16 components, of which the last explains nothing after some random starts.
    tried = len(kind("cv").fit(X, y).cv_errors_)
    assert tried in ((15, 16) if kind is RSIMPLS else (9,))
    mixed = X * np.geomspace(1, 60, 16)
    assert np.std(kind("cv").fit(mixed, y).predict(mixed) - X.sum(axis=1)) < 0.15


@pytest.mark.parametrize("kind", [PLS, RSIMPLS, RobustPLS])
def test_a_response_in_a_small_unit_is_not_neglected(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 8))
    signal = np.column_stack([X[:, :4].sum(axis=1), X[:, 4:].sum(axis=1)])
    Y, units = signal + 0.2 * rng.normal(size=(250, 2)), np.array([1e5, 1])
    assert np.std(kind("cv").fit(X, Y * units).predict(X) / units - signal) < 0.1
    mixed, even = (kind(3, scale=True).fit(X, Y * u).predict(X) / u for u in (units, 1))
    assert mixed == pytest.approx(even, abs=1e-6)


def test_in_a_pipeline_and_a_grid_search(data):
    X, y = data[0], data[1][:, 0]
    pipeline = make_pipeline(RobustScaler(), RobustPLS())
    grid = {"robustpls__n_components": [1, 2]}
    search = GridSearchCV(pipeline, grid, scoring="neg_median_absolute_error").fit(X, y)
    assert search.score(X[8:], y[8:]) > -0.25
    assert make_pipeline(RSIMPLS(), MM()).fit(X, y).score(X[8:], y[8:]) > 0.95
