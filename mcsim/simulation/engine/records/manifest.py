"""The fingerprints stored with results: what made each cell, and so which cells still hold."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from mcsim.simulation.results.layout import ESTIMAND_VARIABLES
from mcsim.simulation.study.design import Design
from mcsim.simulation.study.plan import DATA, Part, Plan

# Put before a key so that it matches none.
_STALE = "stale "


class Column(NamedTuple):
    """One number of each fit: a metric and its key, or a variable and its estimand."""

    name: str
    key: str = ""
    estimand: str | None = None


@dataclass(frozen=True)
class Manifest:
    """What a set of fits was made from.

    Attributes
    ----------
    name : the study's file name and title
    conditions : the key of each, in the order of `design`; "" for one that a merge lacks
    methods, metrics : the key of each, by label, in the order of the arrays
    where : the coordinates to which some methods are confined
    aims : each metric's `better` or `target`, on which no key depends
    details : the digests behind the keys, by owner, to explain a change
    rounds : how often each method has been discarded by hand, if at all
    """

    name: list[str]
    time_limit: float | None
    design: Design
    conditions: list[str]
    methods: dict[str, str]
    metrics: dict[str, str]
    estimands: list[str]
    where: dict[str, dict[str, list[Any]]]
    aims: dict[str, dict[str, Any]]
    details: dict[str, dict[str, str]]
    rounds: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan, name: list[str]) -> Self:
        data = plan.conditions[0].fingerprint
        details = {DATA: {name: data[name] for name in data if name not in plan.design.factors}}
        return cls(
            name=name,
            time_limit=plan.time_limit,
            design=plan.design,
            conditions=[part.key for part in plan.conditions],
            methods={part.label: part.key for part in plan.methods},
            metrics={part.label: part.key for part in plan.metrics},
            estimands=plan.estimands,
            where=plan.where,
            aims={part.label: _aim(part) for part in plan.metrics},
            details=details | {p.owner: p.fingerprint for p in plan.methods + plan.metrics},
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields: dict[str, Any] = json.loads(text)
        fields["design"] = Design(**fields["design"])
        return cls(**{name: fields[name] for name in cls.__dataclass_fields__})

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"design": vars(self.design)})

    @property
    def columns(self) -> list[Column]:
        """The metrics, and then each of `ESTIMAND_VARIABLES` for all estimands."""
        estimated = [
            Column(name, "", each) for name in ESTIMAND_VARIABLES for each in self.estimands
        ]
        return [Column(name, key) for name, key in self.metrics.items()] + estimated

    @property
    def layout(self) -> list[object]:
        """Equal for two manifests when their arrays hold the same cells in the same order."""
        return [self.conditions, list(self.methods.items()), self.columns, self.where]

    def with_stale(self, owners: set[str]) -> Self:
        """The same, but with keys for these owners that match none."""

        def marked(keys: dict[str, str], role: str) -> dict[str, str]:
            return {name: _STALE * (f"{role} {name}" in owners) + keys[name] for name in keys}

        return replace(
            self,
            conditions=[_STALE * (DATA in owners) + key for key in self.conditions],
            methods=marked(self.methods, "method"),
            metrics=marked(self.metrics, "metric"),
        )

    def has_methods_and_columns_of(self, other: "Manifest") -> bool:
        has_methods = other.methods.items() <= self.methods.items()
        return has_methods and set(other.columns) <= set(self.columns)

    def shares_data_with(self, other: "Manifest") -> bool:
        return not set(self.conditions).isdisjoint(filter(None, other.conditions))

    def keys_by_levels(self) -> dict[frozenset[tuple[str, Any]], str]:
        """The keys of the conditions, by what they are called."""
        pairs = zip(self.design.conditions(), self.conditions, strict=True)
        return {frozenset(levels.items()): key for levels, key in pairs if key}

    def changes_since(self, old: "Manifest") -> Iterator[tuple[str, str]]:
        """Each owner whose keys differ from those in `old`, and the reason."""
        known, named = set(old.conditions), old.keys_by_levels()
        if not self.shares_data_with(old) or any(
            key not in known for levels, key in self.keys_by_levels().items() if levels in named
        ):
            yield DATA, self.change(old, DATA)
        for name, key in self.metrics.items():
            if name not in old.metrics:
                yield f"metric {name}", f"metric {name} is new"
            elif key != old.metrics[name]:
                yield f"metric {name}", self.change(old, f"metric {name}")
        for name in self.estimands:
            if name not in old.estimands:
                yield f"estimand {name}", f"estimand {name} is new"
        for label, key in self.methods.items():
            if old.methods.get(label, key) != key:
                yield f"method {label}", self.change(old, f"method {label}")

    def change(self, old: "Manifest", owner: str) -> str:
        """What is different about an owner that both have."""
        now, then = self.details[owner], old.details[owner]
        changed = [name for name in now | then if now.get(name) != then.get(name)]
        return f"{owner} changed ({', '.join(changed) or 'a varied parameter'})"


def _aim(metric: Part) -> dict[str, Any]:
    function = metric.function
    if better := getattr(function, "better", None):
        return {"better": better}
    target = metric.parameters.get(getattr(function, "target_parameter", ""))
    target = getattr(function, "target", None) if target is None else target
    return {"target": float(target)} if isinstance(target, int | float) else {}
