"""What shapes an index."""

from pydantic import Field

from stvgbert.settings import Settings


class IndexSettings(Settings):
    detector: str = "google/owlvit-base-patch32"
    """An OWL-ViT model: a hub id or a folder."""
    encoder: str = "google/siglip-base-patch16-224"
    """A SigLIP or CLIP-family model: a hub id or a folder."""
    fps: float = Field(default=5, gt=0, le=120)
    """The most frames a second that the detector sees. Crowds and slow scenes get half as many."""
    patch_share: float = Field(default=0.5, gt=0, le=1)
    """The share of the detector's patches that a picture fills. More is slower and sees smaller."""
    boxes_per_frame: int = Field(default=40, ge=1)
    """The most people and things that are tracked at once."""
    crops_per_second: float = Field(default=3.5, gt=0, le=1000)
    """The most crops that the encoder sees per second of video. A narrow one counts as half."""
