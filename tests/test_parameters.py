from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
from annotated_types import Ge

from mcsim.errors import ParameterError
from mcsim.parameters import bind_parameters


def method(
    sample,
    rng,
    count: Annotated[int, Ge(1)] | Literal["cv"],
    share: float = 0.5,
    weights: Literal["huber", "smooth"] = "smooth",
    sizes: tuple[float, ...] = (1.0,),
    beta: np.ndarray = None,
    file: "Path | None" = None,
    anything=None,
):
    pass


def test_defaults_are_filled_in_and_values_take_their_annotated_type():
    given = {"count": np.int64(2), "share": 1, "sizes": [4, 2], "file": "a.csv", "anything": [1]}
    bound = bind_parameters(method, given)
    assert bound == {
        "count": 2,
        "share": 1.0,
        "weights": "smooth",
        "sizes": (4.0, 2.0),
        "beta": None,
        "file": Path("a.csv"),
        "anything": [1],
    }
    assert (type(bound["count"]), type(bound["share"])) == (int, float)
    assert bind_parameters(method, {"count": 1, "beta": [1, 2]})["beta"].shape == (2,)
    assert bind_parameters(method, {"count": 1, "sizes": np.ones(2)})["sizes"] == (1.0, 1.0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "count: is required"),
        ({"cuont": 1}, "cuont: unknown parameter. Did you mean 'count'"),
        ({"count": 0}, "count: should be greater than or equal to 1 or 'cv', not 0"),
        ({"count": True}, "count: should be a valid integer"),
        ({"count": 2.5}, "count: should be a valid integer"),
        ({"count": "2"}, "count: should be a valid integer"),
        ({"count": 1, "weights": "hubr"}, "weights: .* Did you mean 'huber'"),
        ({"count": 1, "sizes": [1, "a"]}, "sizes: should be a valid number"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(ParameterError, match=message):
        bind_parameters(method, given)
