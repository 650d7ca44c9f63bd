"""The PLS methods against R's pls and rrcov, LIBRA, and Peña and Prieto's program."""

import json
from functools import partial

import numpy as np
import pytest

from mcsim import Sample
from mcsim.methods.inputs import joint_columns
from mcsim.methods.pls.classical import pls
from mcsim.methods.pls.model import orthogonal_distances, residuals, squared_residual_distances
from mcsim.methods.pls.plug_in import keeping, pls_kursd, pls_sd, weighted_fits
from mcsim.methods.pls.rsimpls import coverage, robust_regression, rsimpls
from mcsim.methods.scatter.robpca import Subspace
from mcsim.methods.scatter.univariate_mcd import orthogonal_cutoff
from tests.folders import TEST_DATA

DATA = TEST_DATA / "pls"
EXPECTED = json.loads((DATA / "expected.json").read_text())["datasets"]
# A fit that keeps or drops rows takes few values. One borderline row moves it by about this much.
ONE_ROW = 0.02
METHODS = {
    "pls_sd_smooth": pls_sd,
    "pls_sd_huber_hyperplane": partial(pls_sd, weights="huber"),
    "pls_sd_huber_gaussian": partial(pls_sd, weights="huber", directions="gaussian"),
    "pls_kursd": pls_kursd,
    "rsimpls_alpha_0.75": partial(rsimpls, alpha=0.75),
    "rsimpls_alpha_0.50": partial(rsimpls, alpha=0.5),
}


def cases(prefix=""):
    return [
        (name, key)
        for name in EXPECTED
        for key in EXPECTED[name]
        if key in METHODS and key.startswith(prefix)
    ]


def load(name):
    case = EXPECTED[name]
    table = np.loadtxt(DATA / case["file"], delimiter=",", skiprows=1)
    return Sample(table[:, case["q"] :], table[:, : case["q"]]), case


def marked(rows, n):
    return np.isin(np.arange(n), rows)


def assert_same_plane(fit, expected, tolerance):
    np.testing.assert_allclose(fit.coef, expected["coef"], rtol=0, atol=tolerance)
    np.testing.assert_allclose(fit.intercept, expected["intercept"], rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", EXPECTED)
def test_classical_fit_and_leave_one_out_errors(name):
    sample, case = load(name)
    assert_same_plane(pls(sample, None, n_components=case["components"]), case["pls"], 1e-8)
    expected = case["pls"]["loo_rmsecv"]
    errors = pls(sample, None, n_components="cv").cv_errors
    np.testing.assert_allclose(errors[: len(expected)], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(("name", "key"), cases())
def test_the_distribution_over_seeds_is_the_reference_programs(name, key):
    sample, case = load(name)
    fits = [
        METHODS[key](sample, np.random.default_rng(seed), n_components=case["components"])
        for seed in range(21)
    ]
    classical_passes = True
    for part in ("coef", "intercept"):
        expected, ours = case[key][part], np.array([getattr(fit, part) for fit in fits])
        # Each side has a median of about 20 runs, whose standard error is 1.25 sd / sqrt(20).
        spread = ours.std(axis=0, ddof=1)
        error = 1.25 * np.hypot(expected.get("sd", spread), spread) / np.sqrt(20)
        allowed = np.minimum(4 * error + ONE_ROW, expected["tolerance"])
        assert (abs(np.median(ours, axis=0) - expected["median"]) <= allowed).all()
        classical_passes &= (
            abs(np.subtract(case["pls"][part], expected["median"])) <= allowed
        ).all()
    assert not classical_passes
    if outliers := case[key].get("outliers"):
        flags = np.array([fit.rejected for fit in fits])
        planted = sorted(set(case["planted_outliers"]) & set(outliers["in_every_run"]))
        assert np.median(flags, axis=0)[planted].all()
        fewest, most = outliers["count_range"]
        assert fewest - 1 <= np.median(flags.sum(axis=1)) <= most + 1


@pytest.mark.parametrize(("name", "key"), cases("pls_kursd"))
def test_kursd_fit_follows_from_its_outliers(name, key):
    sample, case = load(name)
    run = case[key]["one_run"]
    weighting = keeping(~marked(run["outliers"], case["n"]))
    (fit,) = weighted_fits(joint_columns(sample)[0], case["p"], [case["components"]], weighting)
    assert_same_plane(fit, run, 1e-7)


@pytest.mark.parametrize(("name", "key"), cases("rsimpls_alpha_0.75"))
def test_rsimpls_fit_follows_from_robpca(name, key):
    sample, case = load(name)
    n, p, q, count = case["n"], case["p"], case["q"], case["components"]
    run, h = case[key]["one_run"], case[key]["h"]
    assert coverage(n, count + q, METHODS[key].keywords["alpha"]) == h
    factor = np.array(run["robpca_eigenvectors"]) * np.sqrt(run["robpca_eigenvalues"])
    subspace = Subspace(
        np.roll(run["robpca_location"], -q),
        np.roll(factor, -q, axis=0),
        ~marked(run["robpca_not_regular"], n),
    )
    columns = joint_columns(sample)[0]
    fit = robust_regression(columns, p, count, subspace, h)
    assert_same_plane(fit, run, 1e-7)
    assert np.flatnonzero(fit.rejected).tolist() == run["outliers"]

    orthogonal = orthogonal_distances(fit, columns)
    np.testing.assert_allclose(orthogonal, run["orthogonal_distance"], rtol=1e-4)
    assert orthogonal_cutoff(orthogonal, h) == pytest.approx(run["cutoffs"]["orthogonal"], rel=1e-7)
    squares = squared_residual_distances(residuals(fit, columns), fit.residual_scatter)
    np.testing.assert_allclose(squares**0.5, np.abs(run["residual_distance"]), rtol=1e-4)
    scores = (sample.X - fit.center[:p]) @ fit.rotations.T - fit.score_center
    squares = (scores @ np.linalg.inv(fit.score_scatter) * scores).sum(axis=1)
    np.testing.assert_allclose(squares**0.5, run["score_distance"], rtol=1e-4)


@pytest.mark.parametrize("name", ["clean", "bad_leverage_10"])
def test_robust_cross_validation_is_near_exact_refitting(name):
    sample, case = load(name)
    fit = rsimpls(sample, np.random.default_rng(0), n_components="cv", alpha=0.75)
    expected = case["robust_rmsecv"]["exact_refit_numpy"]
    np.testing.assert_allclose(fit.cv_errors[:4], expected, rtol=0.1)
    assert fit.n_components == 2
