import json

import numpy as np
import pytest
from scipy import signal, stats

from mcsim import InputError
from mcsim.fitting.design.preprocessing import Preprocessing, learn_preprocessing, parse_steps


@pytest.fixture
def spectra():
    rng = np.random.default_rng(0)
    peak = np.exp(-(np.linspace(-3, 3, 40) ** 2))
    return rng.uniform(1, 2, (12, 1)) * peak + rng.normal(size=(12, 1)) + rng.random((12, 40)) / 20


def learn(text, X):
    return learn_preprocessing(parse_steps(text), X)


@pytest.mark.parametrize("numbers", [(11, 2, 1), (3, 0, 0), (5, 4, 3), (39, 3, 2)])
def test_savgol_is_scipys(spectra, numbers):
    found = learn("savgol:{}:{}:{}".format(*numbers), spectra[:2]).apply(spectra)
    np.testing.assert_allclose(found, signal.savgol_filter(spectra, *numbers), atol=1e-11)


def test_steps_run_in_order_and_learn_from_the_training_rows_alone(spectra):
    derivatives = signal.savgol_filter(stats.zscore(spectra, axis=1, ddof=1), 11, 2, 1)
    lines = [np.polyfit(derivatives[:8].mean(axis=0), row, 1) for row in derivatives]
    expected = [(row - a) / b for row, (b, a) in zip(derivatives, lines, strict=True)]
    learned = learn(" SNV, savgol : 11:2:1,msc", spectra[:8])
    np.testing.assert_allclose(learned.apply(spectra), expected, atol=1e-12)
    assert str(learned) == "snv,savgol:11:2:1,msc"

    stored = Preprocessing.from_data(json.loads(json.dumps(learned.to_data())))
    np.testing.assert_allclose(stored.apply(spectra), learned.apply(spectra), atol=1e-15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty step"),
        ("snv,,msc", "empty step"),
        ("svn", "Did you mean 'snv'"),
        ("detrend", "Choose from: snv, msc, savgol"),
        ("snv msc", "use commas and colons"),
        ("snv;savgol:11:2:1", "use commas and colons"),
        ("savgol(11,2,1)", "colons"),
        ("savgol,11,2,1", "colons a step's numbers"),
        ("snv:msc", "takes no numbers"),
        ("savgol", "three whole numbers"),
        ("savgol:11:2", "three whole numbers"),
        ("savgol:11.5:2:1", "three whole numbers"),
        ("savgol:10:2:1", "odd number"),
        ("savgol:-11:2:1", "odd number"),
        ("savgol:5:5:1", "order .* from 0 to 4"),
        ("savgol:11:1:2", "derivative .* from 0 to its order"),
        ("savgol:41:2:1", "at least 41 predictors, but there are 40"),
    ],
)
def test_slips_are_named(spectra, text, message):
    with pytest.raises(InputError, match=message):
        learn(text, spectra)


@pytest.mark.parametrize("text", ["snv", "msc"])
@pytest.mark.parametrize("level", [0.0, 0.1])
def test_a_flat_spectrum_is_refused_by_row(spectra, text, level):
    learned = learn(text, spectra)
    spectra[4] = level
    with pytest.raises(InputError, match=r"flat.* row 5"):
        learned.apply(spectra)


def test_msc_refuses_centred_columns(spectra):
    with pytest.raises(InputError, match="centred"):
        learn("msc", spectra - spectra.mean(axis=0))
