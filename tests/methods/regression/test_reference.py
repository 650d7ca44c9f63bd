"""Agreement with R on five data sets."""

import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mcsim import Sample
from mcsim.methods.regression.design import Design
from mcsim.methods.regression.search import FAST_LTS, FAST_S
from mcsim.methods.regression.widths import width_by
from mcsim.papers.krr.schools import public_schools
from tests.folders import TEST_DATA
from tests.regression_methods import fit, line

EXPECTED = TEST_DATA / "regression" / "expected.json"
DATASETS = json.loads(EXPECTED.read_text())["datasets"]
RULES = ("pair_quantile", "residual_quantile", "s2", "s3")

# R's optimum comes from an exhaustive or very long search.
THOROUGH = {"starts": 10_000}
PUBLISHED = {"covariance": "published"}
CALLS = {
    "ols": ("ols", {}),
    "wls": ("wls", {}),
    "huber": ("huber", PUBLISHED),
    "huber_default": ("huber", {"stopping": "published"} | PUBLISHED),
    "l1": ("l1", {}),
    "mm": ("mm", THOROUGH | PUBLISHED),
    "lts": ("lts", THOROUGH | {"correction": False}),
    "krr_robust": ("krr", THOROUGH | PUBLISHED),
    **{f"krr_{rule}": ("krr", {"width": rule} | PUBLISHED) for rule in RULES},
}


@pytest.fixture(params=DATASETS)
def case(request):
    stored = DATASETS[request.param]
    if stored["file"] == "public_schools.csv":
        return public_schools(alaska="Alaska" not in stored["dropped_rows"]), stored["methods"]
    path = request.getfixturevalue("shared") / "regression" / stored["file"]
    rows = list(csv.DictReader(path.read_text().splitlines()))
    X = np.array([[row[name] for name in stored["predictors"]] for row in rows], float)
    return Sample(X, np.array([row[stored["response"]] for row in rows], float)), stored["methods"]


def assert_matches(fitted, expected):
    assert fitted.converged
    assert_allclose(line(fitted), expected["coef"], rtol=1e-6)
    if "scale" in expected:
        assert_allclose(fitted.scale, expected["scale"], rtol=1e-6)
    if "se" in expected:
        assert_allclose(fitted.standard_errors, expected["se"], rtol=1e-6)
    if "weights" in expected:
        assert_allclose(fitted.weights, expected["weights"], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("key", CALLS)
def test_the_fit_matches(case, key):
    (sample, expected), (method, parameters) = case, CALLS[key]
    assert_matches(fit(method, sample.X, sample.y, **parameters), expected[key])


def test_hc3_errors_match(case):
    sample, expected = case
    errors = fit("ols", sample.X, sample.y, covariance="hc3").standard_errors
    assert_allclose(errors, expected["ols"]["se_hc3"], rtol=1e-6)


def test_krr_matches_at_given_widths(case):
    sample, expected = case
    for key in expected.keys() & {"krr_s4", "krr_published"}:
        fitted = fit("krr", sample.X, sample.y, width=expected[key]["g"], **PUBLISHED)
        assert_matches(fitted, expected[key])


def test_krr_stops_where_its_authors_do(case):
    sample, expected = case
    for key in (key for key in expected if key.startswith("krr")):
        width = "robust" if key == "krr_robust" else expected[key]["g"]
        fitted = fit("krr", sample.X, sample.y, width=width, stopping="published", **THOROUGH)
        assert_allclose(line(fitted), expected[key]["coef_at_stop"], rtol=1e-6)
        assert fitted.converged == expected[key]["converged"]


def test_the_width_rules_match(case):
    sample, expected = case
    design = Design(sample, "responses")
    for rule in RULES:
        width = width_by(rule, design) * design.unit**2
        assert width == pytest.approx(expected[f"krr_{rule}"]["g"], rel=1e-6)


@pytest.mark.parametrize("key", ["s", "lts"])
def test_the_search_finds_the_optimum_at_least_as_often_as_r(case, key):
    sample, expected = case[0], case[1][key]
    if key == "s":
        search, coef, scale = FAST_S, expected["coef"], expected["scale"]
    else:
        search, coef = FAST_LTS, expected["raw_coef"]
        scale = (expected["objective"] / expected["h"]) ** 0.5
    design, hits, seeds = Design(sample, "rows"), 0, 300
    for seed in range(seeds):
        found = search.minimise(design, np.random.default_rng(seed), 500)
        fitted = design.fit(
            found.coef, found.scale, design.prior, design.uncertainty(design.inverse)
        )
        assert fitted.scale > scale * (1 - 1e-8)
        if fitted.scale < scale * (1 + 1e-8):
            assert_allclose(line(fitted), coef, rtol=1e-5)
            hits += 1
    assert hits / seeds >= expected["r_default_hit_rate"]


# From ltsReg of robustbase 0.95-0 with its defaults, and its summary.
@pytest.mark.parametrize("case", ["stackloss"], indirect=True)
def test_lts_gives_the_default_fit_of_r_and_flags_the_textbook_rows(case):
    X, y = case[0].X, case[0].y
    fitted, published = fit("lts", X, y), fit("lts", X, y, **PUBLISHED)
    assert_allclose(line(fitted), [-37.65245890, 0.79768556, 0.57734046, -0.06706018], rtol=1e-6)
    assert_allclose(published.standard_errors, [4.732051, 0.06743906, 0.1659689, 0.06160314], 1e-6)
    assert fitted.scale == pytest.approx(1.921877, rel=0.02)
    assert list(np.flatnonzero(fitted.outliers) + 1) == [1, 3, 4, 21]


def test_lts_scales_are_unbiased_in_small_samples():
    rng = np.random.default_rng(0)
    for n, p in ((14, 1), (25, 4), (50, 10)):
        fits = [fit("lts", rng.normal(size=(n, p)), rng.normal(size=n)) for _ in range(200)]
        assert np.mean([each.scale for each in fits]) == pytest.approx(1, abs=0.07)


def test_mm_gives_the_fit_of_lmrob_with_coded_categories(shared):
    rows = csv.DictReader((shared / "real" / "penguins_raw.csv").read_text().splitlines())
    table = np.array(
        [
            [row["species"] == "Chinstrap", row["species"] == "Gentoo", row["sex"] == "male",
             float(row["flipper_length_mm"]), float(row["body_mass_g"])]
            for row in rows
            if row["sex"] != "NA"
        ]
    )  # fmt: skip
    fitted = fit("mm", table[:, :-1], table[:, -1])
    assert_allclose(line(fitted), [-332.440, -77.864, 842.739, 519.872, 19.8512], rtol=1e-4)
    assert fitted.scale == pytest.approx(304.83, rel=1e-4)
