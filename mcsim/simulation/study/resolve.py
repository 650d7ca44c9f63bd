"""Turn a study into a plan, refusing every mistake that can be seen without running it."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mcsim import catalogue
from mcsim.code_digest import is_built_in, source_digest
from mcsim.errors import InputError, ParameterError, suggestion
from mcsim.parameters import bind_parameters
from mcsim.simulation.study import grid, memories
from mcsim.simulation.study.fingerprint import (
    Fingerprint,
    Fingerprinter,
    digest_of,
    refuse_generators,
)
from mcsim.simulation.study.inputs import OPENED_UNSEEN, holds_paths, with_paths
from mcsim.simulation.study.labels import describe
from mcsim.simulation.study.lookup import look_up
from mcsim.simulation.study.plan import DATA, FunctionName, Needs, Part, Plan
from mcsim.simulation.study.regressors import configure, is_regressor
from mcsim.simulation.study.schema import Study
from mcsim.simulation.study.text import display_name
from mcsim.simulation.study.usercode import UserCode

# Its source fixes every stream of random numbers, so it is part of every fingerprint.
_STREAMS = "mcsim.simulation.engine.streams"
_CONTRACTS = {
    "generator": (catalogue.GENERATORS, 1, "f(rng, **parameters)"),
    "method": (catalogue.METHODS, 2, "f(sample, rng, **parameters)"),
    "metric": (catalogue.METRICS, 2, "f(sample, estimate)"),
}


@dataclass(frozen=True)
class Resolved:
    """A study's plan, which can be called or pickled while `code` is entered.

    `wrappers` are for `memories.refresh`, before the plan's functions run in this process.
    """

    plan: Plan
    needs: Needs
    code: UserCode
    wrappers: list[Any]


def resolve(study: Study) -> Resolved:
    """Find and fingerprint all that the study names."""
    with UserCode(memories.before_running) as code, blaming(study):
        resolver = _Resolver(study, code)
        plan = resolver.plan()
    wrappers = [
        each
        for each in resolver.fingerprinter.wrappers
        # What this run has itself compiled is up to date.
        if hasattr(each, "cache_clear") or each.__module__ not in code.modules
    ]
    return Resolved(plan, resolver.needs(), code, wrappers)


@contextmanager
def blaming(study: Study, key: str = "", condition: str = "") -> Iterator[None]:
    """Put the study's key, or without one its file, in front of a refusal."""
    try:
        yield
    except InputError as error:
        problem = str(error)
        if key and isinstance(error, ParameterError):
            table = _table_of(study, error.name) if key == "data" else key
            key, problem = f"{table}.{error.name}", error.problem
            problem += _sweep_hint(study, table, error)
        prefix = key or (study.path and study.path.name)
        where = f" (at {condition})" if condition else ""
        raise InputError(f"{prefix}: {problem}{where}" if prefix else problem) from error.__cause__


def _table_of(study: Study, parameter: str) -> str:
    if any(parameter in row for row in study.conditions):
        return "conditions"
    return "vary" if parameter in study.vary else "data"


def _sweep_hint(study: Study, table: str, error: ParameterError) -> str:
    """Where a list of values belongs, if one seems to have been put in the wrong place."""
    if table == "vary" and error.problem.startswith("unknown"):
        place = " [vary] is for the generator. A method's parameter is swept inside the method"
    elif table.startswith("methods.") and ", not [" in error.problem:
        place = ". To try each value, write"
    else:
        return ""
    return f"{place}: vary = {{ {error.name} = [...] }}"


class _Resolver:
    def __init__(self, study: Study, code: UserCode) -> None:
        self.study = study
        self.code = code
        self.folder = (study.path.parent if study.path else Path.cwd()).resolve()
        self.fingerprinter = Fingerprinter(self.folder)
        self.digests: dict[int, tuple[Fingerprint, object]] = {}
        self.files: dict[Path, bytes] = {}
        self.contents: dict[Path, object] = {}
        self.reached_by: dict[FunctionName, set[str]] = {}

    def plan(self) -> Plan:
        study, generator = self.study, self.generator()
        design, metrics = grid.design(study, generator), grid.metric_entries(study)
        conditions = self.conditions(generator)
        methods = grid.method_entries(study, design)
        return Plan(
            seed=study.seed,
            folder=self.folder,
            design=design,
            conditions=conditions,
            methods=list(map(self.method, methods)),
            metrics=[self.metric(name, reference) for name, reference in metrics.items()],
            estimands=grid.estimands(study),
            where={method.label: method.where for method in methods if method.where},
            time_limit=study.time_limit,
            held_generators=self.fingerprinter.generators,
            reached_by=self.reached_by,
            given_folders=self.contents.keys() - self.files.keys(),
            records=self.fingerprinter.records,
        )

    def needs(self) -> Needs:
        reached = self.fingerprinter
        return Needs(
            modules=self.code.modules,
            folders=self.code.folders,
            by_value=tuple(reached.users_modules - self.code.modules.keys()),
            late_imports=tuple(sorted(reached.late_imports)),
            built_ins={name: source_digest(name) for name in {*reached.built_ins, _STREAMS}},
            files=self.files,
        )

    def generator(self) -> Any:
        data = self.study.data
        if "generator" not in data:
            typed = [name for name in data if suggestion(name, ["generator"]).startswith("Did")]
            hint = f". Did you mean 'generator' for {typed[0]!r}?" if typed else ""
            raise InputError(f"data.generator: is required{hint}")
        return self.find(data["generator"], "generator", "data.generator")

    def conditions(self, generator: Any) -> list[Part]:
        fixed = {name: value for name, value in self.study.data.items() if name != "generator"}
        identity = {"the seed": digest_of(self.study.seed), "mcsim": source_digest(_STREAMS)}
        combinations = list(grid.condition_levels(self.study))
        with blaming(self.study, "data"):
            return [
                self.part(describe(levels), generator, fixed | levels, "generator", identity)
                for levels in combinations
            ]

    def method(self, entry: grid.MethodEntry) -> Part:
        function, given = self.find(entry.use, "method", f"{entry.key}.use"), entry.parameters
        with blaming(self.study, entry.key):
            if is_regressor(function):
                function, given = configure(function, given), {}
            identity = {"the label": digest_of(entry.label)}
            return self.part(entry.label, function, given, "method", identity)

    def metric(self, name: str, entry: Any) -> Part:
        given = dict(entry) if isinstance(entry, Mapping) else {"use": entry}
        function = self.find(given.pop("use", None), "metric", "metrics")
        with blaming(self.study, f"metrics.{name}"):
            return self.part(name, function, given, "metric", {"the name": digest_of(name)})

    def find(self, reference: Any, role: str, key: str) -> Any:
        with blaming(self.study, key):
            found = look_up(reference, _CONTRACTS[role][0], self.folder, self.code)
            if not callable(found) and not (role == "method" and is_regressor(found)):
                raise InputError(f"should name a {role}, but {reference!r:.80} is not a function")
        return found

    def part(
        self, label: str, function: Any, given: dict[str, Any], role: str, identity: dict[str, str]
    ) -> Part:
        _, leading, contract = _CONTRACTS[role]
        try:
            parameters = bind_parameters(function, given, leading=leading)
        except ParameterError:
            raise
        except InputError as error:
            raise InputError(f"a {role} is called as {contract}, but {error}") from None
        refuse_generators(parameters.values(), display_name(function))
        owner = DATA if role == "generator" else f"{role} {label}"
        fingerprint = identity | {"the code": self.digest(function, owner)}
        for name, value in sorted(parameters.items()):
            if holds_paths(value):
                parameters[name] = with_paths(value, partial(self.locate, name))
                value = with_paths(parameters[name], self.contents.get)
            fingerprint[name] = self.digest(value, owner)
        # An adapted regressor is an instance of mcsim's class, but runs foreign code.
        built_in = is_built_in(getattr(function, "__globals__", {}).get("__name__"))
        key = digest_of(sorted(fingerprint.items()))
        return Part(label, owner, function, parameters, built_in, fingerprint, key)

    def locate(self, parameter: str, path: Path) -> Path:
        """Where a parameter's file or folder is. Notes in `contents` what stands for it."""
        path = self.folder / path.expanduser()
        if path in self.contents:
            return path
        try:
            if path.is_file():
                self.files[path] = path.read_bytes()
                self.contents[path] = hashlib.sha256(self.files[path]).hexdigest()
            elif path.is_dir():  # its other files count when the code opens them
                unseen = (file for file in path.iterdir() if file.suffix.lower() in OPENED_UNSEEN)
                self.contents[path] = path, sorted(unseen)
            else:
                raise ParameterError(parameter, f"no such file: {path}")
        except OSError as error:
            raise ParameterError(parameter, f"cannot read {path}: {error.strerror}") from None
        return path

    def digest(self, thing: Any, owner: str) -> str:
        """Digest each object once, however many conditions share it."""
        if id(thing) not in self.digests:
            try:
                self.digests[id(thing)] = self.fingerprinter(thing), thing
            except OSError as error:
                raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
            except RecursionError:
                raise InputError("refers to an object too deeply nested to fingerprint") from None
        fingerprint, _ = self.digests[id(thing)]
        for function in fingerprint.functions:
            self.reached_by.setdefault(function, set()).add(owner)
        return fingerprint.digest
