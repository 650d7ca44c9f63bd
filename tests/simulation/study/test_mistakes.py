import tomllib

import pytest

import mcsim
from mcsim.catalogue import scenario_folder

SCENARIO = (scenario_folder() / "30pct.toml").read_text(encoding="utf-8")
PLS = '{ use = "pls", n_components = 2 }'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicate", "replicate: unknown key. Did you mean 'replicates'"),
        ("= 1000", "= 0", "replicates: should be greater than or equal to 1, not 0"),
        ("= 1000", '= "many"', "replicates: should be a valid integer"),
        ("= 1000", "= 1,000", "thousands as 1000"),
        ("seed = 2005", "", "seed: is required"),
        ("seed = 2005", "seed = true", "seed: should be a valid integer"),
        ('"angle"', '"angel"', "metrics: unknown name 'angel'. Did you mean 'angle'"),
        ('"angle"', '"test_rmse"', "metrics: the name 'test_rmse' appears 2 times"),
        ('"angle"', '"own.py:status"', "already use the name 'status'"),
        ('"bilinear"', '"bilinaer"', "data.generator: .* Did you mean 'bilinear'"),
        ('"bilinear"', "bilinear", "Put text in quotes"),
        ('"bilinear"', "“bilinear”", "straight quotes"),
        ("generator =", "generater =", "data.generator: is required. Did you mean"),
        ("fraction", "fracton", "data.fracton: unknown parameter. Did you mean 'fraction'"),
        ("= 0.3", "= 30", "data.fraction: should be less than"),
        ("= 0.3", "= 0,3", "decimals with a point"),
        ("shift = 10", "shift = nan", "data.shift: should be finite"),
        ("shift = 10", 'contamination = "none"', "vary.contamination: is also fixed"),
        ("p = 5", "p = 1", "data.latent_variances: "),
        ('"vertical"', '"verticle"', "vary.contamination: .* Did you mean 'vertical'"),
        ('"vertical"', '"none"', "the level 'none' appears 2 times"),
        ("[vary] ", "[vary]\nq = 2\n", "vary.q: should be a valid list"),
        ("[vary] ", "[vary]\nq = []\n", "vary.q: list should have at least 1"),
        ("[vary] ", f"[vary]\nq = {[*range(400)]}\nn_test = {[*range(400)]}\n", "800,000 comb"),
        (PLS, '{ use = "plss" }', "methods.PLS.use: .* Did you mean 'pls'"),
        (PLS, '{ uses = "pls" }', "methods.PLS.use: is required. Did you mean 'use'"),
        (PLS, '{ use = "pls", n_component = 2 }', "PLS.n_component: .* mean 'n_components'"),
        (PLS, '{ use = "pls", n_components = 6 }', "methods.PLS.n_components: "),
        (PLS, '{ use = "pls", vary = { n_components = 2 } }', "should be a list"),
        (PLS, '"missing.py:f"', "methods.PLS.use: no file .*missing.py"),
        (PLS, '"own.py:methd"', "own.py has no 'methd'. Did you mean 'method'"),
        (PLS, '"own.py:method"', r"is called as f\(sample, rng, \*\*parameters\), but it takes"),
        (PLS, '"broken.py:f"', r"raised ZeroDivisionError.*\(broken.py, line 2\)"),
        (PLS, '"no_such_module:f"', "No module named 'no_such_module'"),
        (PLS, '{ use = "sklearn.linear_model:Ridge", alpa = 1 }', "Did you mean 'alpha'"),
        (PLS, '{ use = "sklearn.linear_model:Ridge", alpha = -1 }', "PLS: The 'alpha' parameter"),
        ("PLS-SD  ", "PLS-0.5", 'A label with a dot needs quotes: "PLS-0.5"'),
        ("PLS-SD  ", "PLS SD", "Put quotes round a label"),
        ("[data] ", '[precision]\nmetric="angel"\nmcse=1\nmax_replicates=9999\n[data]', "'angle'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, monkeypatch, old, new, message):
    monkeypatch.chdir(tmp_path)
    assert old in SCENARIO
    (tmp_path / "study.toml").write_text(SCENARIO.replace(old, new, 1), encoding="utf-8")
    (tmp_path / "own.py").write_text("def method(sample): ...\n")
    (tmp_path / "broken.py").write_text("x = 0\n1 / x\n")
    with pytest.raises(mcsim.InputError, match=f"(?s)^study.toml: .*{message}"):
        mcsim.run("study.toml")
    assert not (tmp_path / "results").exists()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "study.toml").write_bytes(SCENARIO.replace("\n", "\r\n").encode("utf-8-sig"))
    assert mcsim.Study.load(tmp_path / "study.toml").text == SCENARIO
    (tmp_path / "study.toml").write_bytes(SCENARIO.encode("utf-16"))
    with pytest.raises(mcsim.InputError, match="not UTF-8"):
        mcsim.Study.load(tmp_path / "study.toml")


def test_the_text_of_an_altered_study_describes_it():
    study = mcsim.Study.load(scenario_folder() / "30pct.toml")
    study.methods["my label"] = {"use": len, "shape": (1, 2.5), "on": True}
    expected = tomllib.loads(SCENARIO)
    expected["methods"]["my label"] = {"use": "<len>", "shape": [1, 2.5], "on": True}
    assert tomllib.loads(study.text) == expected
    assert tomllib.loads(study.replace(seed=0).text) == expected | {"seed": 0}
