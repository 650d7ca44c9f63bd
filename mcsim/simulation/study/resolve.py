"""Turn a study into a plan, refusing every mistake that can be seen without running it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcsim import catalogue
from mcsim.code_digest import is_built_in, source_digest
from mcsim.errors import InputError, ParameterError, suggestion
from mcsim.parameters import bind_parameters
from mcsim.simulation.study import grid
from mcsim.simulation.study.fingerprint import (
    Fingerprinter,
    digest_of,
    file_digest,
    refuse_generators,
)
from mcsim.simulation.study.lookup import look_up
from mcsim.simulation.study.plan import Needs, Part, Plan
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


@contextmanager
def resolved(study: Study) -> Iterator[tuple[Plan, Needs]]:
    """The study's plan. The user's modules stay importable until the block ends."""
    with UserCode() as code:
        resolver = _Resolver(study, code)
        with blaming(study):
            plan = resolver.plan()
        yield plan, resolver.needs()


@contextmanager
def blaming(study: Study, key: str = "", condition: str = "") -> Iterator[None]:
    """Put the study's key, or without one its file, in front of a refusal."""
    try:
        yield
    except InputError as error:
        problem = str(error)
        if key and isinstance(error, ParameterError):
            table = "vary" if key == "data" and error.name in study.vary else key
            key, problem = f"{table}.{error.name}", error.problem
            problem += _sweep_hint(study, table, error)
        prefix = key or (study.path and study.path.name)
        where = f" (at {condition})" if condition else ""
        raise InputError(f"{prefix}: {problem}{where}" if prefix else problem) from error.__cause__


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
        self.digests: dict[int, tuple[str, object]] = {}

    def plan(self) -> Plan:
        study = self.study
        factors, metrics = grid.coordinates(study), grid.metric_entries(study)
        if precision := study.precision:
            if precision.metric not in metrics:
                hint = suggestion(precision.metric, metrics)
                raise InputError(f"precision.metric: is not one of the study's metrics. {hint}")
            if precision.max_replicates < study.replicates:
                raise InputError("precision.max_replicates: is less than replicates")
        conditions = self.conditions()
        methods = [self.method(*entry) for entry in grid.method_entries(study)]
        scores = [self.metric(name, reference) for name, reference in metrics.items()]
        held = self.fingerprinter.generators
        return Plan(study.seed, factors, conditions, methods, scores, study.time_limit, held)

    def needs(self) -> Needs:
        reached = self.fingerprinter
        return Needs(
            modules=self.code.modules,
            folders=self.code.folders,
            by_value=tuple(reached.users_modules - self.code.modules.keys()),
            late_imports=tuple(sorted(reached.late_imports)),
            built_ins={name: source_digest(name) for name in {*reached.built_ins, _STREAMS}},
        )

    def conditions(self) -> list[Part]:
        fixed = dict(self.study.data)
        if "generator" not in fixed:
            typed = [name for name in fixed if suggestion(name, ["generator"]).startswith("Did")]
            hint = f". Did you mean 'generator' for {typed[0]!r}?" if typed else ""
            raise InputError(f"data.generator: is required{hint}")
        generator = self.find(fixed.pop("generator"), "generator", "data.generator")
        identity = {"the seed": digest_of(self.study.seed), "mcsim": source_digest(_STREAMS)}
        combinations = grid.crossed(self.study.vary, grid.MAX_CONDITIONS, "vary")
        with blaming(self.study, "data"):
            return [
                self.part(grid.describe(levels), generator, fixed | levels, "generator", identity)
                for levels in combinations
            ]

    def method(self, key: str, label: str, use: Any, given: dict[str, Any]) -> Part:
        function = self.find(use, "method", f"{key}.use")
        with blaming(self.study, key):
            if is_regressor(function):
                function, given = configure(function, given), {}
            return self.part(label, function, given, "method", {"the label": digest_of(label)})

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
        fingerprint = identity | {"the code": self.digest(function)}
        for name, value in sorted(parameters.items()):
            if isinstance(value, Path):
                value = parameters[name] = self.folder / value.expanduser()
                if not value.exists():
                    raise ParameterError(name, f"no such file: {value}")
            fingerprint[name] = self.digest(value, name)
        # An adapted regressor is an instance of mcsim's class, but runs foreign code.
        built_in = is_built_in(getattr(function, "__globals__", {}).get("__name__"))
        key = digest_of(sorted(fingerprint.items()))
        return Part(label, function, parameters, built_in, fingerprint, key)

    def digest(self, thing: Any, name: str = "") -> str:
        """Digest each object once, however many conditions share it."""
        key = hash(thing) if isinstance(thing, Path) else id(thing)
        if key not in self.digests:
            try:
                is_file = isinstance(thing, Path) and thing.is_file()
                digest = file_digest(thing)[:16] if is_file else self.fingerprinter(thing)
            except OSError as error:
                raise ParameterError(name, f"cannot read {thing}: {error.strerror}") from None
            except RecursionError:
                raise InputError("refers to an object too deeply nested to fingerprint") from None
            self.digests[key] = digest, thing
        return self.digests[key][0]
