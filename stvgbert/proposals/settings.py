"""Settings of tube proposals. The defaults are for real footage."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from stvgbert.nn.configs import BackboneConfig
from stvgbert.settings import Settings

BACKGROUND = "background"
HISTOGRAM = "histogram"

Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=64, le=4096)]


class TrackingSettings(Settings):
    start_score: NonNegativeFloat = 0.8
    """A weaker detection can continue a track, but never starts one."""
    confirm_hits: PositiveInt = 2
    """Detections in a row before a track counts."""
    lost_seconds: NonNegativeFloat = 3.0
    """How long a track waits to be seen again."""
    appearance_gate: PositiveFloat = 0.7
    """The most that a match may differ in looks; 1 is the usual distance between two objects."""
    duplicate_iou: Share = 0.6
    """A tube that lies within another's time, at this mean IoU, is removed."""
    reconnect_iou: Share = 0.4
    """A tube that begins as another ends, at this IoU, continues it."""
    smoothing_seconds: NonNegativeFloat = 0.15
    """The Gaussian filter's standard deviation."""


class BoxFeatureSettings(BackboneConfig):
    stages: int = Field(default=3, ge=1, le=4)
    """How many of the ResNet's stages run before RoIAlign."""
    grid: tuple[PositiveInt, PositiveInt] = (3, 2)
    """RoIAlign's rows and columns."""


class ProposalSettings(Settings):
    detector: str = "facebook/detr-resnet-50"
    """A transformers detector's hub id or folder, or `background` for a fixed camera."""
    label: str = "person"
    """Which of a pretrained detector's classes to keep."""
    confidence: Share = 0.4
    nms_iou: Share = 0.65
    fps: float = Field(default=5.0, gt=0, le=120)
    picture_side: Side = 800
    """The longer side of the pictures that are analysed. Smaller videos are not enlarged."""
    reid: str = "timm/resnet18.a1_in1k"
    """A timm or transformers encoder's hub id or folder, or `histogram` for none."""
    tracking: TrackingSettings = TrackingSettings()
    features: BoxFeatureSettings = BoxFeatureSettings()

    def models(self) -> list[str]:
        """The hub ids or folders of the pretrained models in use."""
        names = [self.detector, self.reid, self.features.weights]
        return [name for name in names if name and name not in (BACKGROUND, HISTOGRAM)]

    @staticmethod
    def for_demo() -> dict[str, Any]:
        """What replaces the defaults on the demo: a fixed camera, and large drawn people."""
        features = {"stages": 2, "grid": (4, 3)}
        return {
            "detector": BACKGROUND,
            "reid": HISTOGRAM,
            "picture_side": 160,
            "features": features,
        }
