"""Settings of the demo."""

from pydantic import Field, NonNegativeInt

from stvgbert.settings import Settings

SOURCE = "stvgbert-demo"
"""The `source` of every demo record."""
WIDTH, HEIGHT = 320, 192
MODEL_SIZE = (128, 192)
"""Height and width at which a model sees the demo: its people are large."""


class DemoSettings(Settings):
    videos: int = Field(default=600, ge=3)
    seed: NonNegativeInt = 0
