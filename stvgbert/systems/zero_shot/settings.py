"""The zero-shot system's settings."""

from pydantic import Field

from stvgbert.settings import Settings


class ZeroShotSettings(Settings):
    detector: str = "google/owlvit-base-patch32"
    """An OWL-ViT model: a hub id or a folder."""
    fps: float = Field(5, gt=0, le=120)
    """Frames a second that the detector sees."""
