"""A plan packed so that a process on any machine can compute its blocks."""

import io
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, Self

import cloudpickle

from mcsim.code_digest import source_digest
from mcsim.errors import InputError, RunError
from mcsim.simulation.study.memories import before_running, refresh
from mcsim.simulation.study.plan import Needs, Plan, global_random_state
from mcsim.simulation.study.usercode import UserCode

_CACHED_FUNCTION = type(cache(len))


@dataclass(frozen=True)
class Job:
    """A pickled plan, with the user's code and the content of the files that it names.

    `warm` is the methods, by condition, that a new process fits first, outside any time limit.
    """

    token: str
    plan: bytes
    needs: Needs
    warm: dict[int, list[int]]
    time_limit: float | None

    @classmethod
    def pack(cls, plan: Plan, needs: Needs, warm: dict[int, list[int]]) -> Self:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in needs.by_value if name not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Pickler(pickled := io.BytesIO()).dump(plan)
        except Exception as error:
            raise InputError(
                f"the study cannot be sent to worker processes ({error}). Put its functions in a "
                'file and name them as "file.py:function", or run it with jobs=1'
            ) from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        token = uuid.uuid4().hex
        return cls(token, pickled.getvalue(), needs, warm, plan.time_limit)

    def unpack(self) -> Plan:
        """Make the user's code available in this process for good, and return the plan."""
        for name, digest in self.needs.built_ins.items():
            if source_digest(name) != digest:
                raise RunError(f"its {name} differs; install the same mcsim on every machine")
        code = UserCode(before_running).__enter__()
        code.modules, code.folders = self.needs.modules, self.needs.folders
        sys.path += self.needs.folders  # for the processes that the user's code may start
        plan: Plan = pickle.loads(self.plan)
        for name in self.needs.late_imports:
            with suppress(Exception):  # the fit will meet the same error, and report it
                import_module(name)
        # What was cached while importing would hide from the run the files that it came from.
        modules = filter(None, map(sys.modules.get, self.needs.modules))
        members = [member for module in modules for member in vars(module).values()]
        refresh(member for member in members if type(member) is _CACHED_FUNCTION)
        return plan


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if thing is global_random_state():
            return global_random_state, ()
        if type(thing) is _CACHED_FUNCTION:
            # It would be pickled by name, under which a worker cannot find a notebook's.
            by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
            if thing.__module__ in by_value or "<locals>" in thing.__qualname__:
                return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)
