from pathlib import Path

import pytest
from scipy import stats
from typer.testing import CliRunner

import mcsim
from mcsim import catalogue
from mcsim.cli import app


def test_new_writes_a_study_that_runs_and_overwrites_nothing(project):
    assert project.command("new", "my study")[0] == 0
    status, output, _ = project.command("run", "my study.toml", "--replicates", "4")
    assert status == 0
    assert "largest_error" in output
    assert (mcsim.open_results("results/my study.nc").status == 0).all()

    Path("my study.toml").unlink()
    Path("my_study_code.py").write_text("mine")
    status, _, errors = project.command("new", "my study")
    assert (status, Path("my_study_code.py").read_text()) == (2, "mine")
    assert "exists already" in errors
    assert not Path("my study.toml").exists()


def test_new_copies_a_bundled_study(project):
    assert CliRunner().invoke(app, ["new", "30pct"]).exit_code == 0
    bundled = catalogue.scenario_folder() / "30pct.toml"
    assert Path("30pct.toml").read_text("utf-8") == bundled.read_text("utf-8")


def test_the_interval_example_agrees_with_theory(project):
    CliRunner().invoke(app, ["new", "intervals"])
    study = mcsim.Study.load("intervals.toml").replace(vary={"sigma": [1e-4, 1], "n": [10]})
    coverage = mcsim.run(study, replicates=1500).coverage.mean("replicate").sel(n=10)
    # On normal data the percentile interval is about mean ± z s √((n - 1) / n) / √n.
    percentile = 2 * stats.t.cdf(1.96 * 0.9**0.5, 9) - 1
    assert coverage[0].values == pytest.approx([0.95, percentile, 0.95], abs=0.025)
    assert coverage[1, 1] < coverage[1, 0] < coverage[1, 2] < 0.95


def test_the_meta_analysis_example_agrees_with_theory(command):
    command("new", "meta_analysis")
    study = mcsim.Study.load("meta_analysis.toml")
    equal = study.replace(
        conditions=[{"trials": 5, "tau2": 0.1}, {"trials": 20, "tau2": 0.4}],
        data=study.data | {"largest": 20},
        replicates=400,
    )
    results = mcsim.run(equal, jobs=1)
    found = mcsim.performance(results, ["coverage", "bias"])
    coverage = found.sel(trials=5, tau2=0.1, estimand="effect", measure="coverage")
    # With equal variances of 0.1, Hartung-Knapp is Student's interval, and the common effect's
    # variance is half the true one.
    exact = {"Hartung-Knapp": 0.95, "Common effect": 2 * stats.norm.cdf(1.96 / 2**0.5) - 1}
    for label, expected in exact.items():
        cell = coverage.sel(estimator=label)
        assert abs(cell.value - expected) < 3 * cell.mcse
    bias = found.sel(trials=20, tau2=0.4, estimand="tau2", measure="bias", estimator="Bootstrap")
    assert abs(bias.value) < 3 * bias.mcse


def test_list_shows_every_built_in_with_its_parameters():
    output = CliRunner().invoke(app, ["list"]).output
    for name in [*catalogue.GENERATORS, *catalogue.METHODS, *catalogue.METRICS, "30pct"]:
        assert f"  {name}: " in output
    assert 'contamination = "none"; or "bad_leverage"' in output


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["run", "mine"], "Did you mean mine.toml?"),
        (["run", "scenarios/30pct.toml"], "`mcsim new 30pct`"),
        (["run", "results/mine.nc"], "give the study's TOML file"),
        (["table", "mine.toml"], "give the .nc file"),
    ],
)
def test_the_wrong_file_is_refused_with_a_hint(command, arguments, hint):
    command("new", "mine")
    status, _, errors = command(*arguments)
    assert status == 2
    assert hint in errors


def test_the_starter_generator_serves_the_metrics_that_need_test_rows(command):
    command("new", "mine")
    study = mcsim.Study.load("mine.toml").replace(metrics=["test_rmse"], replicates=2)
    assert (mcsim.run(study).status == 0).all()
