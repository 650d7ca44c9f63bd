"""The random generators that belong to a whole process: NumPy's, Python's, and numba's two."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np


class _Generator(NamedTuple):
    """`seed` takes six 64-bit words, of which each generator has its own."""

    get_state: Callable[[], Any]
    set_state: Callable[[Any], None]
    seed: Callable[[np.ndarray], None]


def _numpy_state() -> tuple:
    kind, key, *rest = np.random.get_state()
    return kind, np.asarray(key).tobytes(), *rest


def _set_numpy_state(state: tuple) -> None:
    kind, key, position, has_normal, normal = state
    np.random.set_state((kind, np.frombuffer(key, np.uint32), position, has_normal, normal))


def _generators() -> dict[str, _Generator]:
    found = {
        "numpy": _Generator(
            _numpy_state, _set_numpy_state, lambda words: np.random.seed(words[:2].view("u4"))
        ),
        "random": _Generator(
            random.getstate, random.setstate, lambda words: random.seed(int(words[0]))
        ),
    }
    # numba's public way to seed is from compiled code, which each worker would have to compile.
    if numba := sys.modules.get("numba._helperlib"):
        for first, state in (2, numba.rnd_get_np_state_ptr()), (4, numba.rnd_get_py_state_ptr()):
            found[f"numba {first}"] = _Generator(
                partial(numba.rnd_get_state, state),
                partial(numba.rnd_set_state, state),
                partial(_seed_numba, numba, state, first),
            )
    return found


def _seed_numba(numba: Any, state: int, first: int, words: np.ndarray) -> None:
    numba.rnd_seed(state, words[first : first + 2].tobytes())


class GlobalGenerators:
    """Seeds those in `used`. That costs as much as a trivial fit, so it waits for a need."""

    def __init__(self) -> None:
        self.used: dict[str, _Generator] = {}
        self._states: dict[str, Any] = {}

    def use_all(self) -> None:
        self.used = _generators()

    def seed(self, rng: np.random.Generator) -> None:
        # Jumping ahead keeps these apart from what the function draws from the stream itself.
        words = rng.bit_generator.advance(2**64).random_raw(6)  # type: ignore[attr-defined]
        for generator in self.used.values():
            generator.seed(words)

    def watch(self) -> None:
        """From the first call on, notice draws from the generators that are not being seeded."""
        self._states = self._states or self._unseeded_states()

    def use_those_drawn_from(self) -> bool:
        """Seed from now on those whose states have changed. Says whether there are any."""
        before, self._states = self._states, self._unseeded_states()
        if drawn := [name for name, state in self._states.items() if before.get(name) != state]:
            self.used |= {name: each for name, each in _generators().items() if name in drawn}
        return bool(drawn)

    def _unseeded_states(self) -> dict[str, Any]:
        unused = (item for item in _generators().items() if item[0] not in self.used)
        return {name: generator.get_state() for name, generator in unused}


@contextmanager
def borrowed() -> Iterator[None]:
    """Give the global generators new states, in which any draw shows, and then their own again."""
    saved = [(generator, generator.get_state()) for generator in _generators().values()]
    for generator, _ in saved:
        generator.seed(np.random.PCG64().random_raw(6))
    try:
        yield
    finally:
        for generator, state in saved:
            generator.set_state(state)
