"""All that a report says, as plain values."""

from dataclasses import dataclass, field
from typing import Any

from stvgbert.reports.estimates import Estimate


@dataclass
class Report:
    """Its fields are the keys of `report --json`. What no stage has made yet stays empty."""

    synthetic: bool = False
    """Whether the figures come from the demo."""
    benchmark: str | None = None
    systems: dict[str, Estimate] = field(default_factory=dict)
    """Each one's metrics file, with `intervals`, `breakdowns`, `losses`, `training` and
    `learning_curve`."""
    recordings: dict[str, int] = field(default_factory=dict)
    """How many are labelled: in the `test` split, and in the `other` splits."""
    verdicts: list[str] = field(default_factory=list)
    """In words, each system that loses to a baseline, or that there is too little to tell."""
    whole_frame: Estimate = field(default_factory=dict)
    published: dict[str, Any] = field(default_factory=dict)
    ablations: dict[str, Any] = field(default_factory=dict)
    proposals: dict[str, Any] = field(default_factory=dict)
    checks: dict[str, Any] = field(default_factory=dict)
    against: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What is missing or out of date, and the command that makes it."""
