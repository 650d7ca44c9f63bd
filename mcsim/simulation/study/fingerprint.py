"""Digests of the code and values that decide a result.

The user's functions are digested as they stand in memory: their instructions, defaults and
closures, and every function, class and value that they refer to, in any of the user's modules.
So a notebook's closures are covered as files are, and a comment or a new function beside the
old ones changes nothing. mcsim's functions count by their source, and an installed package's
by its version and, unless it is a large library, its files.
"""

import ctypes
import dataclasses
import dis
import gc
import hashlib
import logging
import os
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copyreg import dispatch_table
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from mcsim.code_digest import is_built_in, source_digest
from mcsim.errors import InputError
from mcsim.simulation.study.inputs import OPENED_UNSEEN, file_digest, files_held_open
from mcsim.simulation.study.packages import package_digests
from mcsim.simulation.study.plan import FunctionName, function_name, global_random_state
from mcsim.simulation.study.usercode import is_users_file

# Code that uses these can reach anything in its module without naming it.
_REFLECTION = {"globals", "eval", "exec", "modules", "__globals__", "__subclasses__"}
# Code that uses these can load any file beside it.
_LOADERS = {"import_module", "__import__", "run_path", "spec_from_file_location", "exec"}
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random


def digest_of(value: object) -> str:
    """A short digest of plain data."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def refuse_generators(things: Iterable[object], owner: str) -> None:
    """Refuse a random generator that outlives a call: its draws would follow the order of work."""
    for thing in things:
        if isinstance(thing, _GENERATORS) and not _is_global_generator(thing):
            raise InputError(
                f"{owner} uses a random generator made outside it, so its results could not be "
                "repeated. Draw from the `rng` that a generator or method is given"
            )


def _is_global_generator(thing: object) -> bool:
    return thing is global_random_state() or thing is getattr(random.seed, "__self__", None)


class Fingerprint(NamedTuple):
    """An object's digest, and the user's functions that it reaches."""

    digest: str
    functions: set[FunctionName]


class Fingerprinter:
    """Digests objects, and notes what workers will need in order to run them.

    Attributes
    ----------
    users_modules : the user's modules that the objects reach
    late_imports : modules that the user's functions import only when they are called
    built_ins : mcsim's modules that the objects reach
    generators : the random generators that they reach, and may or may not draw from
    records : the user's dataclasses and named tuples that they reach, by full name
    wrappers : the caches and compiled forms of the user's functions, callees first
    """

    def __init__(self, folder: Path) -> None:
        self.users_modules: set[str] = set()
        self.late_imports: set[str] = set()
        self.built_ins: set[str] = set()
        self.generators: list[object] = []
        self.records: dict[str, type] = {}
        self.wrappers: list[Any] = []
        self._folder = str(folder)
        self._packages: dict[str, list[str]] = {}

    def __call__(self, thing: object) -> Fingerprint:
        self._hash = hashlib.sha256()
        self._functions: set[FunctionName] = set()
        # Holding each object keeps its id from being reused.
        self._seen: dict[int, tuple[int, object]] = {}
        self._add(thing)
        return Fingerprint(self._hash.hexdigest()[:16], self._functions)

    def _write(self, *parts: object) -> None:
        self._hash.update(ascii(parts).encode())

    def _add(self, thing: Any) -> None:
        kind = type(thing)
        if thing is None or kind in (bool, int, float, complex, bytes):
            self._write(thing)
        elif kind is str or isinstance(thing, PurePath):
            # Moving the study's folder changes nothing.
            self._write(kind is str, str(thing).removeprefix(self._folder))
            if str(thing).lower().endswith(OPENED_UNSEEN):
                self._add_files(thing, Path(self._folder, thing))
        elif kind is tuple:
            self._add_all("tuple", thing)
        elif kind in (set, frozenset):
            self._add_all("set", sorted(thing, key=repr))
        elif id(thing) in self._seen:
            self._write("again", self._seen[id(thing)][0])
        else:
            self._seen[id(thing)] = len(self._seen), thing
            self._add_object(thing)

    def _add_files(self, *paths: str | PurePath) -> None:
        """The content of those that exist."""
        self._write(sorted({file_digest(str(path)) for path in filter(os.path.isfile, paths)}))

    def _add_all(self, kind: str, things: Any) -> None:
        self._write(kind, len(things))
        for thing in things:
            self._add(thing)

    def _add_object(self, thing: Any) -> None:
        if type(thing) is list:
            self._add_all("list", thing)
        elif type(thing) in (dict, MappingProxyType):
            self._add_all("dict", list(thing.items()))
        elif type(thing) is np.ndarray and not thing.dtype.hasobject:
            self._write(thing.dtype.descr, thing.shape)
            self._hash.update(thing.tobytes())
        elif isinstance(thing, CodeType):
            self._write(thing.co_code, thing.co_exceptiontable, thing.co_names, thing.co_varnames)
            self._add(thing.co_consts)
        elif isinstance(thing, ModuleType):
            if self._is_users(thing.__name__):
                self._add_members(vars(thing))
            else:
                self._write(thing.__name__)
        elif isinstance(thing, FunctionType):
            self._add_function(thing)
        elif isinstance(thing, type):
            self._write(thing.__qualname__)
            if self._is_users(thing.__module__):
                self._add((type(thing), thing.__bases__))
                self._add_members(vars(thing))
                if dataclasses.is_dataclass(thing) or hasattr(thing, "_fields"):
                    self.records[f"{thing.__module__}:{thing.__qualname__}"] = thing
        elif isinstance(thing, property):
            self._add((thing.fget, thing.fset))
        elif isinstance(thing, ctypes.CDLL):
            self._add_files(thing._name or "")
        elif isinstance(thing, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            self._add((getattr(thing, "__name__", ""), thing._objects))
        else:
            self._add_instance(thing)

    def _add_function(self, function: FunctionType) -> None:
        namespace = function.__globals__
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                cells.append(cell.cell_contents)
        if not self._is_users(namespace.get("__name__")):
            # A library's decorator may be wrapped round a function of the user's.
            self._write(function.__qualname__)
            self._add([cell for cell in cells if callable(cell) or np.isscalar(cell)])
            self._add(vars(function).get("registry"))  # of functools.singledispatch
            return
        code = function.__code__
        self._functions.add(function_name(code))
        if code.co_consts[:1] == (function.__doc__,):
            code = code.replace(co_consts=(None, *code.co_consts[1:]))
        # What a metric aims at decides the tables' marks, and none of its values.
        attributes = {k: v for k, v in vars(function).items() if k not in ("better", "target")}
        self._add((code, function.__defaults__, function.__kwdefaults__, cells, attributes))
        steps = list(_instructions(code))
        names = {step.argval for step in steps if step.opcode in dis.hasname}
        used = [
            namespace[step.argval]
            for step in steps
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace
        ]
        used += self._import_late(steps, namespace.get("__package__"))
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        refuse_generators([*used, *cells, *defaults], function.__name__)
        self._add(used)
        for module in [*used, *cells]:
            self._add_attributes(module, sorted(names))
        if names & _REFLECTION:
            self._add_members(namespace)
        if names & _LOADERS and "__file__" in namespace:
            self._write(*map(file_digest, sorted(Path(namespace["__file__"]).parent.glob("*.py"))))

    def _add_attributes(self, module: object, names: list[str]) -> None:
        """What a function takes from mcsim by a dotted name, as in ``mcsim.estimators.PLS``."""
        if isinstance(module, ModuleType) and is_built_in(module.__name__):
            for name in names:
                member = getattr(module, name, None)
                if isinstance(member, ModuleType):
                    self._add_attributes(member, [other for other in names if other != name])
                elif member is not None:
                    self._add(member)

    def _import_late(self, steps: list[dis.Instruction], package: str | None) -> list[ModuleType]:
        modules = []
        steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                base = "." * level.argval + step.argval
                children = (f"{base}{'.' * bool(step.argval)}{m}" for m in members.argval or ())
                for name in (base, *children):
                    with suppress(Exception):  # the fit will meet the same error, and report it
                        modules.append(import_module(name, package))
                        self.late_imports.add(modules[-1].__name__)
        return modules

    def _add_members(self, namespace: Any) -> None:
        for name, member in sorted(namespace.items()):
            is_internal = name.startswith(("__", "_abc_")) and name != "__pydantic_fields__"
            if callable(member) or not is_internal:
                self._add((name, member))

    def _add_instance(self, thing: Any) -> None:
        self._add(type(thing))
        if isinstance(thing, logging.Logger) or _is_global_generator(thing):
            return
        # numba's functions, caches and static methods count as the function that they wrap.
        attributes = getattr(thing, "__dict__", {})
        wrapped = None if isinstance(thing, partial) else attributes.get("__wrapped__")
        if isinstance(thing, staticmethod | classmethod):
            wrapped = thing.__func__
        elif isinstance(thing, cached_property):
            wrapped = thing.func
        elif isinstance(thing, np.ufunc):  # numpy.frompyfunc's does not show its function
            wrapped = next(filter(callable, gc.get_referents(thing)), None)
        if wrapped and not self._is_users(type(thing).__module__):
            self._add((wrapped, attributes.get("targetoptions"), attributes.get("otypes")))
            remembers = hasattr(thing, "cache_clear") or hasattr(thing, "recompile")
            code = getattr(wrapped, "__code__", None)
            if remembers and code and function_name(code) in self._functions:
                self.wrappers.append(thing)
            return
        try:
            reduce = dispatch_table.get(type(thing))
            state = reduce(thing) if reduce else thing.__reduce_ex__(4)
        except Exception:  # an open file or a lock has no value to digest
            self._add_files(*files_held_open(thing))
            self._add({name: value for name, value in attributes.items() if name[0] != "_"})
            return
        if isinstance(thing, _GENERATORS):
            self.generators.append(thing)
        if isinstance(state, str):  # the name of a compiled function, whose module stands for it
            self._is_users(getattr(thing, "__module__", None))
        else:
            state = tuple(list(part) if isinstance(part, Iterator) else part for part in state)
        self._add(state)

    def _is_users(self, name: str | None) -> bool:
        """Whether the named module is the user's. If not, this digests what stands for it."""
        module = sys.modules.get(name or "")
        file = getattr(module, "__file__", None)
        if name is None or module is None or name == "__main__":
            return True
        if is_built_in(name):
            self.built_ins.add(name)
            self._write(source_digest(name))
            return False
        if is_users_file(file or next(iter(getattr(module, "__path__", ())), None)):
            if file and file.endswith((".so", ".pyd")):
                self._add_files(file)
                return False
            self.users_modules.add(name)
            return True
        package = name.partition(".")[0]
        if package not in self._packages:
            self._packages[package] = package_digests(package)
        self._write(package, self._packages[package])
        if self._packages[package] and file and file.endswith(".py"):
            self._add_files(file)
        return False


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
