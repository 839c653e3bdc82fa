"""How frames are sampled for a model."""

from typing import Annotated

from pydantic import Field

from stvgbert.settings import Settings

Side = Annotated[int, Field(ge=32, le=4096, multiple_of=32)]


class FrameSettings(Settings):
    fps: float = Field(default=5, gt=0, le=120)
    size: tuple[Side, Side] = (256, 256)
    """Height and width. Pictures are stretched to it, so relative positions are kept."""
    quality: int = Field(default=90, ge=1, le=100)
    """Of the stored JPEGs."""
