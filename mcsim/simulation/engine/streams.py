"""The random streams of a study.

A sample's stream depends on the seed and the replicate alone, and a method's on its label too.
Any edit of this code changes every fingerprint.
"""

from functools import cached_property
from hashlib import shake_128
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence


class Streams:
    """One stream for each replicate: the samples', or with a `label` that method's."""

    def __init__(self, seed: int, label: str | None = None) -> None:
        self._key = f"{seed}/{'sample' if label is None else 'method ' + label}/".encode()

    def __call__(self, replicate: int) -> Generator:
        seed: Any = _HashedSeed(b"%s%d" % (self._key, replicate))
        return Generator(PCG64(seed))


class _HashedSeed(bytes, ISpawnableSeedSequence):
    """Seeds a bit generator from a hash of itself, in a fraction of a `SeedSequence`'s time."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        size = 8 if dtype is np.uint64 else np.dtype(dtype).itemsize
        return np.frombuffer(shake_128(self).digest(n_words * size), dtype)

    def spawn(self, n_children: int) -> Any:
        return self._parent.spawn(n_children)

    @cached_property
    def _parent(self) -> SeedSequence:
        return SeedSequence(self.generate_state(4))
