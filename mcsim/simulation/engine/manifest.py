"""The fingerprints stored with results: what made each cell, and so which cells still hold."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

from mcsim.simulation.study.plan import Part, Plan


@dataclass(frozen=True)
class Manifest:
    """What a set of fits was made from.

    Attributes
    ----------
    name : the study's file name and title
    conditions, methods, metrics : the key of each, by label, in the order of the arrays
    details : the digests behind the keys, by what to call their owner, to explain a change
    """

    name: list[str]
    time_limit: float | None
    conditions: dict[str, str]
    methods: dict[str, str]
    metrics: dict[str, str]
    details: dict[str, dict[str, str]]

    @classmethod
    def of(cls, plan: Plan, name: list[str]) -> Self:
        def keys(parts: list[Part]) -> dict[str, str]:
            return {part.label: part.key for part in parts}

        data = plan.conditions[0].fingerprint
        details = {"the data": {name: data[name] for name in data if name not in plan.factors}}
        details |= {f"method {part.label}": part.fingerprint for part in plan.methods}
        details |= {f"metric {part.label}": part.fingerprint for part in plan.metrics}
        # No key depends on these, but a change of them must reach the result file.
        details["better"] = {m.label: str(getattr(m.function, "better", "")) for m in plan.metrics}
        parts = keys(plan.conditions), keys(plan.methods), keys(plan.metrics)
        return cls(name, plan.time_limit, *parts, details)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields: dict[str, Any] = json.loads(text)
        return cls(**{name: fields[name] for name in cls.__dataclass_fields__})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def layout(self) -> list[list[tuple[str, str]]]:
        """Equal for two manifests when their arrays hold the same cells in the same order."""
        return [list(part.items()) for part in (self.conditions, self.methods, self.metrics)]

    def covers(self, other: "Manifest") -> bool:
        """Whether every cell of `other` is a cell of this one."""
        same_data = set(other.conditions.values()) <= set(self.conditions.values())
        return same_data and self.has_methods_and_metrics_of(other)

    def has_methods_and_metrics_of(self, other: "Manifest") -> bool:
        return (
            other.methods.items() <= self.methods.items()
            and other.metrics.items() <= self.metrics.items()
        )

    def shares_data_with(self, other: "Manifest") -> bool:
        return not set(self.conditions.values()).isdisjoint(other.conditions.values())

    def changes_since(self, old: "Manifest") -> Iterator[tuple[str | None, str]]:
        """Why fits made under `old` do not serve, by method's label; None stands for all."""
        known = set(old.conditions.values())
        if not self.shares_data_with(old) or any(
            key not in known for label, key in self.conditions.items() if label in old.conditions
        ):
            yield None, self._change(old, "the data")
        for name, key in self.metrics.items():
            if name not in old.metrics:
                yield None, f"metric {name} is new, and estimates are not stored"
            elif key != old.metrics[name]:
                yield None, self._change(old, f"metric {name}")
        for label, key in self.methods.items():
            if old.methods.get(label, key) != key:
                yield label, self._change(old, f"method {label}")

    def _change(self, old: "Manifest", owner: str) -> str:
        now, then = self.details[owner], old.details[owner]
        changed = [name for name in now | then if now.get(name) != then.get(name)]
        return f"{owner} changed ({', '.join(changed) or 'a varied parameter'})"
