import functools
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mcsim
from mcsim import code_digest
from mcsim.simulation.study.resolve import resolve


def study_of(methods, metrics=("squared_error", "test_rmse"), **data):
    data = {"generator": "bilinear", "n": 30} | data
    return mcsim.Study(seed=3, replicates=3, metrics=metrics, data=data, methods=methods)


def key_of(use):
    return resolve(study_of({"own": use})).plan.methods[0].key


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


# The function f depends on the value in braces, by each route that Python offers.
@pytest.mark.parametrize(
    ("own", "helper"),
    [
        ("K = {}\ndef f(s, r): return K", ""),
        ("def f(s, r, k={}): return k", ""),
        ("T = dict(a=lambda: {})\ndef f(s, r): return [T[k]() for k in 'a']", ""),
        ("def g(): return {}\ndef f(s, r): return globals()['g']()", ""),
        ("import numpy as np\nA = np.full(5000, {})\ndef f(s, r): return A[0]", ""),
        ("import pandas as pd\nA = pd.DataFrame([[{}, 'a']])\ndef f(s, r): return A", ""),
        ("import functools\nf = functools.partial(lambda s, r, k: k, k={})", ""),
        ("import functools\ng = functools.partial(max, {})\ndef f(s, r): return g(0)", ""),
        ("import functools\n@functools.cache\ndef g(): return {}\ndef f(s, r): return g()", ""),
        ("import numba\n@numba.njit\ndef g(): return {}\ndef f(s, r): return g()", ""),
        ("import numpy as np\ng = np.vectorize(lambda x: {})\ndef f(s, r): return g(1)", ""),
        ("import numpy as np\n@np.errstate(all='ignore')\ndef f(s, r): return {}", ""),
        ("from scipy import stats\nD = stats.t({})\ndef f(s, r): return D.mean()", ""),
        ("class A:\n @property\n def k(s): return {}\nclass B(A): ...\ndef f(s, r): B().k", ""),
        ("class A:\n @staticmethod\n def k(): return {}\ndef f(s, r): return A.k()", ""),
        ("class A:\n def __call__(a, s, r): return a.k\nf = A()\nf.k = {}", ""),
        ("import enum\nclass E(enum.Enum):\n A = {}\ndef f(s, r): return E.A.value", ""),
        ("import dataclasses as d\n@d.dataclass\nclass A:\n k: int = {}\ndef f(s, r): A()", ""),
        (
            "from sklearn.preprocessing import FunctionTransformer as T\n"
            "f = T(round, kw_args=dict(ndigits={}))",
            "",
        ),
        (
            "from sklearn import compose, linear_model\n"
            "f = compose.TransformedTargetRegressor(linear_model.Ridge({}), func=abs)",
            "",
        ),
        (
            "from functools import *\ng = lambda s, r, k=0: k\n"
            "f = update_wrapper(partial(g, k={}), g)",
            "",
        ),
        (
            "import functools\ng = functools.singledispatch(abs)\n"
            "g.register(int, lambda x: {})\ndef f(s, r): return g(1)",
            "",
        ),
        ("from functools import *\nclass A:\n k = partialmethod(max, {})\nf = lambda *_: A", ""),
        (
            "import functools as t\nclass A: k = t.cached_property(lambda s: {})\ndef f(s, r): A",
            "",
        ),
        ("import pydantic\nclass A(pydantic.BaseModel):\n k: int = {}\ndef f(s, r): A()", ""),
        ("import numpy as np\ng = np.frompyfunc(lambda x: {}, 1, 1)\ndef f(s, r): g(1)", ""),
        ("class M(type):\n k = {}\nclass A(metaclass=M): ...\ndef f(s, r): return A.k", ""),
        ("class A: ...\nclass B(A):\n k = {}\ndef f(s, r): return A.__subclasses__()", ""),
        ("import helper\ndef f(s, r): return helper.K", "K = {}"),
        ("from helper import *\ndef f(s, r): return g()", "def g(): return {}"),
        ("def f(s, r):\n from helper import g\n return g()", "def g(): return {}"),
        ("import importlib\ndef f(s, r): return importlib.import_module('helper').K", "K = {}"),
    ],
)
def test_the_fingerprint_follows_every_dependency_and_nothing_else(folder, own, helper):
    keys = []
    for value, preamble in (3, ""), (4, ""), (3, "" if "importlib" in own else "# A remark.\n"):
        (folder / "own.py").write_text(preamble + own.format(value))
        (folder / "helper.py").write_text(helper.format(value))
        keys.append(key_of("own.py:f"))
    assert keys[0] != keys[1]
    assert keys[0] == keys[2]


def test_the_fingerprint_covers_the_kernels_that_a_built_in_imports(monkeypatch):
    uses = "pls_sd", "sklearn.linear_model:Ridge"
    before = list(map(key_of, uses))
    read = code_digest._source
    monkeypatch.setattr(code_digest, "_source", lambda name: read(name) + "x" * ("sorting" in name))
    code_digest.source_digest.cache_clear()
    try:
        assert [key_of(use) == key for use, key in zip(uses, before, strict=True)] == [False, True]
    finally:
        code_digest.source_digest.cache_clear()


def test_files_are_read_afresh_and_leave_other_modules_alone(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    (folder / "settings_of_study.py").write_text("K = 1")
    imported = import_module("settings_of_study")
    (folder / "settings_of_study.py").write_text("K = 2")
    code = "from statistics import mean\nfrom settings_of_study import K\nf = lambda *_: mean([K])"
    (folder / "more").mkdir()
    (folder / "more" / "statistics.py").write_text(code)
    (folder / "package").mkdir()
    (folder / "package" / "__init__.py").write_text("K = 5")
    (folder / "package" / "inner.py").write_text("from . import K\ndef f(s, r): return K")
    study = study_of(
        {"b": "package.inner:f", "a": "more/statistics.py:f"}, {"value": lambda _, v: v}
    )
    assert mcsim.run(study, jobs=2).value[:, 0].values.tolist() == [5, 2]
    assert sys.modules.pop("settings_of_study") is imported
    assert "package" not in sys.modules


@pytest.mark.parametrize("q", [1, 5])
def test_regressors_and_pipelines_give_slopes_in_the_units_of_the_sample(q):
    def least_squares(sample, rng):
        solution = np.linalg.lstsq(np.c_[np.ones(30), sample.X], sample.y)[0]
        return mcsim.Fit(solution[1:], solution[0])

    methods = {
        "plain": least_squares,
        "class": {"use": "sklearn.linear_model:LinearRegression", "copy_X": False},
        "pipeline": make_pipeline(StandardScaler(), LinearRegression()),
    }
    results = mcsim.run(study_of(methods, q=q), jobs=1)
    for values in results.squared_error, results.test_rmse:
        np.testing.assert_allclose(values, values[[0, 0, 0]], equal_nan=False)


def test_a_random_regressor_is_seeded_from_its_stream():
    forest = make_pipeline(StandardScaler(), ExtraTreesRegressor(2))
    fixed = {"use": forest, "extratreesregressor__random_state": 1}
    study = study_of({"a": forest, "b": forest, "c": fixed, "d": fixed}, ["test_rmse"])
    errors = mcsim.run(study, jobs=1).test_rmse
    assert errors.equals(mcsim.run(study, jobs=1).test_rmse)
    assert (errors[0] != errors[1]).all()
    assert (errors[2] == errors[3]).all()
    both = mcsim.run(study.replace(metrics=["angle", "test_rmse"]), jobs=1)
    assert both.test_rmse.equals(errors)
    assert (mcsim.summarize(both, metrics="angle")["not_applicable"] == 3).all()


def test_a_parameter_that_a_decorator_supplies_is_not_overridden_by_its_default():
    def inner(sample, rng, k=1):
        return k

    @functools.wraps(inner)
    def decorated(sample, rng, **keywords):
        return inner(sample, rng, **{"k": 2} | keywords)

    methods = {
        "decorated": decorated,
        "given": {"use": decorated, "k": 3},
        "partial": functools.update_wrapper(functools.partial(inner, k=4), inner),
    }
    results = mcsim.run(study_of(methods, {"k": lambda _, k: k}), jobs=1)
    assert results.k[:, 0].values.tolist() == [2, 3, 4]


def test_a_method_that_lacks_rng_is_refused_rather_than_given_it_as_a_setting():
    with pytest.raises(mcsim.InputError, match=r"called as f\(sample, rng.*\(sample, trim=True\)"):
        key_of(lambda sample, trim=True: 0)


class Holder:
    def __init__(self, draws):
        self.rng, self.draws = np.random.default_rng(1), draws

    def __call__(self, sample, rng):
        return self.rng.random() if self.draws else 0.5


def test_a_generator_held_in_an_object_is_refused_only_if_it_is_drawn_from():
    metrics = {"value": lambda _, value: value}
    assert (mcsim.run(study_of({"own": Holder(False)}, metrics), jobs=1).value == 0.5).all()
    with pytest.raises(mcsim.InputError, match=r"method own.*generator made outside"):
        mcsim.run(study_of({"own": Holder(True)}, metrics), jobs=1)


def test_a_metric_that_changes_the_fit_does_not_affect_the_next():
    def in_place(sample, fit):
        fit.coef -= sample.coef
        return fit.coef[0]

    methods = {"own": lambda sample, rng: mcsim.Fit(sample.coef + 1.0)}
    results = mcsim.run(study_of(methods, [in_place, "squared_error"], p=5), jobs=1)
    np.testing.assert_allclose(results.squared_error, 5)


def test_a_metric_that_changes_a_nested_estimate_does_not_affect_the_next():
    metrics = {"taken": lambda _, fit: fit["ends"].pop(), "count": lambda _, fit: len(fit["ends"])}
    results = mcsim.run(study_of({"own": lambda *_: {"ends": [0, 1]}}, metrics), jobs=1)
    assert (results["count"] == 2).all()


def test_a_pipeline_may_choose_the_columns_of_a_data_frame_by_name():
    def generator(rng):
        X = pd.DataFrame(rng.normal(size=(20, 2)), columns=["a", "b"])
        return {"X": X, "y": 3 * X.b}

    pipeline = make_pipeline(make_column_transformer(("passthrough", ["b"])), LinearRegression())
    study = study_of({"own": pipeline}, {"slope": lambda _, fit: fit.coef[1]})
    results = mcsim.run(study.replace(data={"generator": generator}), jobs=1)
    np.testing.assert_allclose(results.slope, 3)


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"methods": {"a": {"use": "pls", "n_components": [1, 2]}}}, "vary = { n_components ="),
        ({"vary": {"n_components": [1, 2]}}, "swept inside the method"),
        ({"methods": {"a": "sklearn.linear_model.Ridge"}}, "linear_model:Ridge"),
    ],
)
def test_a_likely_guess_at_the_syntax_is_told_the_right_one(changes, remedy):
    with pytest.raises(mcsim.InputError, match=remedy):
        mcsim.run(study_of({"a": "pls"}).replace(**changes))
