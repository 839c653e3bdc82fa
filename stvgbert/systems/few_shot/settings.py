"""The few-shot system's settings."""

from typing import Annotated

from pydantic import Field

from stvgbert.settings import Settings

FEW_SHOT = "few-shot"
LEARNING_CURVE = "learning_curve.json"
"""In a saved model's folder."""


class FewShotSettings(Settings):
    """How it is trained. Its index and its `min_score` are set in the zero-shot section."""

    pulls: tuple[Annotated[float, Field(gt=0)], ...] = Field(default=(3, 0.5, 0.15), min_length=1)
    """How hard to pull towards zero-shot. Cross-validation picks one of these, or no learning."""
    folds: int = Field(default=4, ge=2)
    """Into how many parts cross-validation divides the recordings."""
    max_labels: int = Field(default=2000, ge=1)
    """Of more labels than this, a random sample is learned from, to bound time and memory."""
