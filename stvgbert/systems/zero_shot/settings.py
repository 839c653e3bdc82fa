"""The zero-shot system's settings."""

from pydantic import Field

from stvgbert.settings import Settings


class ZeroShotSettings(Settings):
    detector: str = "google/owlvit-base-patch32"
    """An OWL-ViT model: a hub id or a folder."""
    fps: float = Field(default=5, gt=0, le=120)
    """Frames a second that the detector sees."""
    patch_share: float = Field(default=0.5, gt=0, le=1)
    """The share of the detector's patches that a picture fills. More is slower and sees smaller."""
    boxes_per_frame: int = Field(default=96, ge=1)
    """How many of the likeliest objects are kept for sentences to choose from."""
    min_confidence: float = Field(default=0.08, ge=0, le=1)
    """A kind of thing that the detector is never this sure of is not in the video."""
