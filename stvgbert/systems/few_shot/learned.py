"""All that was learned from labels, and the file that holds it."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save

from stvgbert.nn.hub import WEIGHTS, reading_model
from stvgbert.systems.few_shot.scope import Scope
from stvgbert.systems.few_shot.term import Array, Basis, Term

WHO, WHEN, BOXES = "who", "when", "boxes"


@dataclass(frozen=True, eq=False)
class Learned:
    scope: Scope | None
    terms: dict[str, Term]
    """Of WHO, WHEN and BOXES, those that the labels could teach. With none, this is zero-shot."""
    durations: Array = field(default_factory=lambda: np.zeros((0, 2), np.float32))
    """For each of the scope's sentences, from `fit_duration`. It goes with WHEN."""

    def write(self, folder: Path) -> None:
        arrays = _arrays("scope", self.scope) if self.scope else {}
        arrays["durations"] = self.durations
        for name, term in self.terms.items():
            arrays |= _arrays(name, term.basis) | {f"{name}.weights": term.weights}
        (folder / WEIGHTS).write_bytes(
            save({k: np.ascontiguousarray(v) for k, v in arrays.items()})
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        with reading_model(folder):
            arrays = load_file(folder / WEIGHTS)
            terms = {
                name: Term(_build(name, Basis, arrays), arrays[f"{name}.weights"])
                for name in (WHO, WHEN, BOXES)
                if f"{name}.weights" in arrays
            }
            return cls(
                _build("scope", Scope, arrays) if terms else None, terms, arrays["durations"]
            )


def _arrays(prefix: str, holder: Scope | Basis) -> dict[str, Any]:
    return {f"{prefix}.{one.name}": getattr(holder, one.name) for one in fields(holder)}


def _build(prefix: str, kind: Any, arrays: dict[str, Any]) -> Any:
    return kind(*(arrays[f"{prefix}.{one.name}"] for one in fields(kind)))
