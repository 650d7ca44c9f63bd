"""The words for replicates that gave no value, which every table and figure shows."""

from collections.abc import Mapping
from typing import Any

REASONS = {"failed": "failed", "not_run": "not run", "not_applicable": "n/a"}


def shortfall(counts: Mapping[str, Any]) -> str:
    """Such as "3 failed, 10 not run"; empty where every replicate gave a value."""
    return ", ".join(f"{counts[key]} {words}" for key, words in REASONS.items() if counts.get(key))
