"""Given a video and a sentence, find who or what is meant, when, and where."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from stvgbert.errors import StvgbertError
from stvgbert.telemetry import switch_off_telemetry

if TYPE_CHECKING:
    from stvgbert.registry.library import Library
    from stvgbert.systems.grounder import Grounder

__all__ = ["Library", "StvgbertError", "load"]
__version__ = "0.2.0"

# The libraries read these variables when they are first imported.
switch_off_telemetry()


def load(model: str | os.PathLike[str] = "zero-shot") -> Grounder:
    """Load a saved model's folder, a hub id or `zero-shot`, ready to ground sentences."""
    from stvgbert.systems.loading import load_grounder

    return load_grounder(model)


def __getattr__(name: str) -> Any:
    """`Library` is imported on first use, so that importing the package stays instant."""
    if name != "Library":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from stvgbert.registry.library import Library

    return Library
