"""Notice a generator that repeats one sample, or that cannot repeat a replicate's."""

import hashlib
import math
import os
import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mcsim.simulation.results.layout import Sampling

# Two draws of a small discrete sample can agree by chance, so a quick generator is tried more.
_REPEATS, _REPEAT_SECONDS = 20, 0.005
_ROUGH_VALUES, _ROUGH_DIGITS = 64, 4
_SIMPLE = frozenset({type(None), bool, int, float, np.float64, np.int64})


class SampleFacts(NamedTuple):
    """What has been seen of one condition's samples.

    Attributes
    ----------
    first : a rough digest of replicate 0, to compare between processes and runs; "" if not known
    varies : whether any sample differs from replicate 0's; None until one has been compared
    erratic : whether one replicate has had different samples
    """

    first: str = ""
    varies: bool | None = None
    erratic: bool = False

    def joined(self, other: "SampleFacts") -> "SampleFacts":
        firsts = {self.first, other.first} - {""}
        return SampleFacts(
            min(firsts, default=""),
            max({self.varies, other.varies} - {None}, default=None),  # type: ignore[type-var]
            self.erratic or other.erratic or len(firsts) > 1,
        )

    @property
    def verdict(self) -> Sampling:
        if self.erratic:
            return Sampling.UNPAIRED
        return Sampling.SAME_SAMPLE if self.varies is False else Sampling.SOUND


class SampleCheck:
    """Finds `facts` from one condition's samples as they are drawn, with few further draws."""

    def __init__(self, draw: Callable[[int], Any], is_thorough: bool) -> None:
        self.facts = SampleFacts()
        self._draw = draw
        self._repeats = _REPEATS if is_thorough else 1
        self._has_begun = False
        self._first: object = None

    def see(self, sample: Any, replicate: int) -> None:
        """Take note of a sample; after one for which `facts.varies` is true, none adds anything."""
        digest = _exact_digest(sample)
        if digest is None:
            self.see_no_sample()
            return
        if not self._has_begun:
            self._has_begun = True
            self._begin(sample, replicate, digest)
        if replicate and self.facts.varies not in (True, differs := digest != self._first):
            self.facts = self.facts._replace(varies=differs)

    def see_no_sample(self) -> None:
        """Without something to compare, the samples cannot be said to be the same."""
        self.facts = self.facts._replace(varies=True)

    def _begin(self, sample: Any, replicate: int, digest: object) -> None:
        try:
            first = self._draw(0) if replicate else sample
            self._first = _exact_digest(first) if replicate else digest
            self.facts = self.facts._replace(first=rough_digest(first) or "")
        except (Exception, SystemExit):  # that replicate's own fits record it
            self.see_no_sample()
        # This replicate is drawn last, since a generator may fill the same array each time.
        deadline = time.perf_counter() + _REPEAT_SECONDS
        with suppress(Exception, SystemExit):
            for _ in range(self._repeats):
                if _exact_digest(self._draw(replicate)) != digest:
                    self.facts = self.facts._replace(erratic=True)
                if time.perf_counter() > deadline:
                    break


def _exact_digest(sample: Any) -> str | None:
    """Equal for equal samples; None for one whose content cannot be seen."""
    return repr(sample) if type(sample) in _SIMPLE else _digest(sample, np.ascontiguousarray)


def rough_digest(sample: Any) -> str | None:
    """The same from a few values and digits: quick for any size, and alike on all processors."""
    return _digest(sample, _roughly)


def _roughly(values: Any) -> np.ndarray:
    values = np.asarray(values)
    values = values.flat[:: values.size // _ROUGH_VALUES + 1]
    values = values[np.isfinite(values)]
    scale = float(np.abs(values).max(initial=0)) or 1.0
    return np.append(values / scale, math.log(scale)).round(_ROUGH_DIGITS) + 0.0


def _digest(sample: Any, floats: Callable[[Any], np.ndarray]) -> str | None:
    digester = _Digester(floats)
    try:
        digester.dump(sample)
    except Exception:
        return None
    return digester.hashed.hexdigest()[:12]


class _Digester(pickle.Pickler):
    """Hashes what pickle would write, less all that can differ between equal samples."""

    def __init__(self, floats: Callable[[Any], np.ndarray]) -> None:
        self.hashed = hashlib.sha1(usedforsecurity=False)
        self._floats = floats
        super().__init__(SimpleNamespace(write=self.hashed.update), protocol=4)
        self.fast = True  # no memo, so equal values count alike whether or not they are one object

    def persistent_id(self, thing: Any) -> Any:
        if isinstance(thing, float):
            return self._floats(thing).tobytes()
        if type(thing) is np.ndarray and thing.dtype.kind in "fciub":
            convert = self._floats if thing.dtype.kind in "fc" else np.ascontiguousarray
            self.hashed.update(convert(thing).data)
            return str(thing.shape)
        if isinstance(thing, FunctionType):
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            return thing.__qualname__, cells, thing.__defaults__
        if isinstance(thing, type):
            return thing.__qualname__
        if isinstance(thing, set | frozenset):
            return sorted(map(repr, thing))
        is_path = isinstance(thing, PurePath) or (isinstance(thing, str) and os.sep in thing)
        if is_path and os.access(thing, os.F_OK):
            raise pickle.PicklingError("the name of a file says nothing of its content")
        return None
