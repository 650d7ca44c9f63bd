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
CALLS = {
    "ols": ("ols", {}),
    "wls": ("wls", {}),
    "huber": ("huber", {}),
    "huber_default": ("huber", {"stopping": "published"}),
    "l1": ("l1", {}),
    "mm": ("mm", THOROUGH),
    "lts": ("lts", THOROUGH),
    "krr_robust": ("krr", THOROUGH),
    **{f"krr_{rule}": ("krr", {"width": rule}) for rule in RULES},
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
        assert_matches(fit("krr", sample.X, sample.y, width=expected[key]["g"]), expected[key])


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
        fitted = design.fit(found.coef, found.scale, design.table[0], None)
        assert fitted.scale > scale * (1 - 1e-8)
        if fitted.scale < scale * (1 + 1e-8):
            assert_allclose(line(fitted), coef, rtol=1e-5)
            hits += 1
    assert hits / seeds >= expected["r_default_hit_rate"]
