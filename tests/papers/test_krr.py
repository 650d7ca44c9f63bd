from dataclasses import replace
from pathlib import Path

import mcsim
from mcsim.catalogue import scenario_folder
from mcsim.papers.krr import schools, tables
from mcsim.simulation.study.schema import Study


def test_every_printed_figure_reproduces(command):
    status, out, errors = command("reproduce", "krr")
    assert status == 0, errors
    for words in ("24 of the 24", "solved from the row", "pair_quantile", "sandwich"):
        assert words in out
    assert out.count("-41.5718") == 4
    assert max(map(len, out.splitlines())) <= 80
    assert sorted(path.name for path in Path("results").iterdir()) == [
        "reproduce-krr-lines.png",
        "reproduce-krr.md",
    ]


def test_a_slightly_wrong_method_makes_the_status_1(command, monkeypatch):
    def shifted(sample, rng):
        fit = right(sample, rng)
        return replace(fit, intercept=fit.intercept + 0.0002)

    right = tables.mm
    monkeypatch.setattr(tables, "mm", shifted)
    status, out, errors = command("reproduce", "krr")
    assert status == 1
    assert "23 of the 24" in out
    assert "MM, intercept: published -32.7014, ours -32.7012" in errors


def test_the_figure_has_the_states_six_lines_and_alaska():
    (axes,) = tables.reproduce(1, print).attachments["lines.png"].axes
    assert [line.get_label() for line in axes.lines] == ["OLS", "WLS", "M", "MM", "L1", "KRR"]
    assert len(axes.collections[0].get_offsets()) == len(schools.public_schools().y) == 50
    assert [(text.get_text(), text.xy) for text in axes.texts] == [("Alaska", (10851, 821))]


def test_in_the_study_bad_leverage_defeats_the_papers_krr():
    study = Study.load(scenario_folder() / "krr.toml").replace(
        replicates=10, vary={"contamination": ["none", "bad_leverage"]}
    )
    results = mcsim.run(study, out=False, jobs=1)
    assert (results.status == 0).all()
    assert results.coverage.notnull().all()
    errors = results.norm_error.median("replicate")
    assert (errors.sel(contamination="none") < 0.3).all()
    resisting = errors.estimator[errors.sel(contamination="bad_leverage") < 0.5]
    assert list(resisting.values) == ["MM", "LTS", "KRR"]
