import csv
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from mcsim import catalogue
from mcsim.papers.pls import slides, survey
from mcsim.papers.pls.comparison import Published, Simulated


def test_the_slides_reproduce_as_clean_data_or_bad_leverage(command):
    status, out, errors = command("reproduce", "pls")
    assert status == 0, errors
    for words in ("and 0 disagree", "RSIMPLS-0.5", "RENFE data are not available", "778"):
        assert words in out
    assert "Computed 70,000 fits" in errors
    assert max(map(len, out.splitlines())) <= 80

    rows = list(csv.DictReader(Path("results/reproduce-pls-cells.csv").read_text().splitlines()))
    matching = [row for row in rows if row["scheme"] in ("none", "bad_leverage")]
    gaps = [(float(row["mean"]), float(row["published_mean"])) for row in matching]
    assert len(gaps) == 120
    assert sum(abs(ours - theirs) <= max(0.015, 0.05 * theirs) for ours, theirs in gaps) >= 114
    # Classical PLS has no settings, and agrees with none of the other three schemes.
    stated = [row for row in rows if row not in matching and row["method"] == "PLS"]
    assert [row["verdict"] for row in stated] == ["no"] * 18
    assert sorted(path.name for path in Path("results").iterdir()) == [
        "reproduce-pls-angle.png",
        "reproduce-pls-cells.csv",
        "reproduce-pls.md",
    ]


def test_a_broken_method_makes_the_status_1_whatever_is_stored(command, monkeypatch, tmp_path):
    for level in slides.LEVELS:
        text = (catalogue.scenario_folder() / f"{level}pct.toml").read_text("utf-8")
        short = text.replace("replicates = 1000", "replicates = 40")
        Path(f"{level}pct.toml").write_text(short, "utf-8")
        assert command("run", f"{level}pct.toml")[0] == 0
    monkeypatch.setattr(slides, "scenario_folder", lambda: tmp_path)
    monkeypatch.setitem(catalogue.METHODS, "pls_kursd", catalogue.METHODS["pls"])

    status, _, errors = command("reproduce", "pls", "--jobs", "1")
    blamed = [line for line in errors.splitlines() if line.startswith("disagrees")]
    assert status == 1
    assert len(blamed) == 24
    assert all("PLSKurSD" in line for line in blamed)


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        (Simulated(mean=0.12, sd=0.1, mcse=0.003, valid=1000, failed=0), "yes"),
        (Simulated(mean=0.13, sd=0.1, mcse=0.003, valid=1000, failed=0), "no"),
        (Simulated(mean=5.0, sd=150, mcse=5.0, valid=1000, failed=0), "no"),
        (Simulated(mean=0.10, sd=0.1, mcse=0.003, valid=999, failed=1), "no"),
        (Simulated(mean=np.nan, sd=np.nan, mcse=np.nan, valid=0, failed=0), "no"),
    ],
)
def test_the_verdict_allows_rounding_and_monte_carlo_error_and_nothing_else(ours, verdict):
    assert Published(30, "bad_leverage", "PLSKurSD", "angle", 0.10, 0.10).verdict(ours) == verdict


def test_only_a_fitted_method_can_be_near():
    ours = Simulated(mean=0.95, sd=0.1, mcse=0.003, valid=1000, failed=0)
    cells = [Published(30, "none", method, "angle", 1.0, 0.1) for method in ("PLS-SD", "PLS")]
    assert [cell.verdict(ours) for cell in cells] == ["near", "no"]


def test_every_published_cell_ships_once():
    cells = Published.all()
    assert len({astuple(cell)[:4] for cell in cells}) == len(cells) == 120


def test_the_survey_has_the_shape_of_the_slides():
    sample = survey.survey(np.random.default_rng(1))
    assert sample.X.shape == (1499, 17)
    assert set(sample.X.ravel()) == set(range(10))
    assert survey.first_component(sample) == pytest.approx(0.93, abs=0.01)


def test_an_unknown_paper_is_refused(command):
    status, _, errors = command("reproduce", "plss")
    assert status == 2
    assert "Did you mean 'pls'?" in errors
