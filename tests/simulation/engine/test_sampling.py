import itertools
import random

import numba
import numpy as np
import pandas as pd
import pytest

import mcsim
from mcsim.simulation.results.layout import Sampling


def run(generator, method=lambda *_: 0.0, **options):
    study = mcsim.Study(
        seed=1,
        replicates=300,
        data={"generator": generator},
        methods={"own": method},
        metrics={"value": lambda _, value: value},
    )
    return mcsim.run(study, jobs=1, **options)


def seeds_itself(rng):
    np.random.seed(42)
    return {"x": pd.DataFrame(np.random.normal(size=(3, 2))), "names": {"a", "b"}}


def closure(rng):
    slope = rng.random()
    return lambda x: slope * x


def counting(counter):
    return lambda rng: next(counter)


@pytest.mark.parametrize(
    ("generator", "fault", "words"),
    [
        (seeds_itself, Sampling.SAME_SAMPLE, "same sample in every replicate"),
        (lambda rng: np.random.default_rng(1).random(3), Sampling.SAME_SAMPLE, "same sample"),
        (lambda rng: np.random.default_rng().random(3), Sampling.UNPAIRED, "different samples"),
        (counting(itertools.count()), Sampling.UNPAIRED, "different samples"),
        (lambda rng: rng.random() < 0.02, Sampling.SOUND, ""),
        (lambda rng: 1e12 + rng.random(2), Sampling.SOUND, ""),
        (lambda rng: np.append(np.ones(999), np.random.random()), Sampling.SOUND, ""),
        (lambda rng: [__file__], Sampling.SOUND, ""),
        (closure, Sampling.SOUND, ""),
    ],
)
def test_a_generator_that_does_not_follow_its_stream_is_noticed(caplog, generator, fault, words):
    assert run(generator).get("sampling_fault", 0) == fault
    assert words in caplog.text
    assert bool(caplog.text) == bool(words)


def test_only_the_faulty_condition_is_marked_and_it_stays_so(here, caplog):
    here.edit("[1, 3]", "[1, 3, 0]")
    here.edit("rng.standard_normal(n)", "rng.random(n)", "own.py")
    for _ in range(2):
        caplog.clear()
        assert here.run().sampling_fault.values.tolist() == [0, 0, 1]
        assert "every replicate at scale=0" in caplog.text


def test_samples_that_differ_from_those_of_the_stored_fits_are_not_paired(here, monkeypatch):
    here.edit("return scale *", "return float(os.environ['K']) * scale *", "own.py")
    monkeypatch.setenv("K", "1")
    here.run()
    monkeypatch.setenv("K", "2")
    here.add('again = "own.py:mean"')
    assert (here.run().sampling_fault == Sampling.UNPAIRED).all()
    assert "sampling_fault" not in here.run(recompute=["mean", "noisy", "again"])


def test_numbas_generators_are_seeded():
    draw = numba.njit(lambda: (np.random.random(), random.random()))
    first, second = (run(lambda rng: draw(), lambda x, _: x[0] - x[1] + draw()[0]) for _ in "12")
    assert first.value.equals(second.value)
    assert len(np.unique(first.value)) == 300
    assert "sampling_fault" not in first


def test_a_run_here_leaves_the_global_generators_as_they_were():
    np.random.seed(3)
    run(seeds_itself, lambda *_: np.random.random())
    assert np.random.random() == np.random.RandomState(3).random()
