"""What training needs to go on after an interruption."""

import pickle
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from stvgbert.console import say
from stvgbert.files import atomic

MIN_SECONDS_BETWEEN = 20
SAVE_INTERVAL_FACTOR = 30
"""The time between saves is at least this multiple of the time that the last save took."""


@dataclass
class Progress:
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    """One row per finished epoch."""
    epoch_losses: dict[str, float] = field(default_factory=dict)
    """Sums over the steps of the epoch under way."""
    top_scores: list[float] = field(default_factory=list)
    """Each validation sentence's score, in the epoch whose mean is the highest so far."""
    kept_epoch: int = 0
    kept_weights: dict[str, Tensor] = field(default_factory=dict)


class Checkpoint:
    """One file, valid only for the `identity` (data and settings) that wrote it."""

    def __init__(self, path: Path, identity: str) -> None:
        self.path, self.identity = path, identity
        self._due = time.monotonic() + MIN_SECONDS_BETWEEN

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            saved: dict[str, Any] = torch.load(self.path, "cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            say(f"{self.path} is damaged, so training starts from the beginning.")
            return None
        if saved.pop("identity") != self.identity:
            say("The unfinished run had other data or settings, so training starts afresh.")
            return None
        return saved

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: dict[str, Any]) -> None:
        began = time.monotonic()
        with atomic(self.path) as scratch, scratch.open("wb") as file:
            try:
                torch.save({"identity": self.identity, **state}, file)
            except RuntimeError as error:  # Torch reports a full disk as a fault of its own.
                raise (error.__context__ or error) from None
        ended = time.monotonic()
        self._due = ended + max(MIN_SECONDS_BETWEEN, SAVE_INTERVAL_FACTOR * (ended - began))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
