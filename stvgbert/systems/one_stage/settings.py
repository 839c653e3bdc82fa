"""STVGBert's settings and presets. A preset changes numbers, never code."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from stvgbert.index.settings import IndexSettings
from stvgbert.nn.configs import BackboneConfig, TextShape, TowerShape
from stvgbert.settings import Settings, merged
from stvgbert.training.settings import TrainSettings
from stvgbert.video.settings import FrameSettings

SYSTEM = "stvgbert"
SIGLIP = "siglip"
"""As an `architecture`: the image tower of zero-shot's encoder, in place of a ResNet."""
AS_PUBLISHED = {"motion": False, "local_layers": 0, "focus": False, "box_offsets": False}
"""Switches off what we add to the paper's network."""


class EncoderSettings(BackboneConfig):
    stages: tuple[Literal[1, 2, 3, 4], ...] = Field(default=(1, 3), min_length=1)
    """The ResNet stages whose outputs are joined into the image features."""
    layers: PositiveInt = 4
    """How many of SigLIP's layers are kept."""
    end_to_end: bool = False
    """Train the encoder too, from frames. Otherwise it is frozen and its features are stored."""

    @model_validator(mode="before")
    @classmethod
    def _weights_suit_siglip(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("architecture") == SIGLIP:
            values = {"weights": IndexSettings().encoder} | values
            if not values["weights"]:
                raise ValueError("SigLIP's sizes come from its weights, so those may not be null")
        return values


class ModelSettings(Settings):
    text_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    text_layers: PositiveInt = 2
    """How many of its layers are kept. The last `co_layers` are paired with visual layers."""
    max_tokens: int = Field(default=128, ge=3, le=512)
    co_layers: PositiveInt = 1
    width: PositiveInt = 64
    heads: PositiveInt = 4
    feed_forward: PositiveInt = 128
    co_text_feed_forward: PositiveInt = 256
    deconvolutions: tuple[PositiveInt, PositiveInt, PositiveInt] = (64, 32, 16)
    clip_frames: PositiveInt = 20
    dropout: float = Field(default=0, ge=0, lt=1)
    fusion: Literal["stcd", "simple"] = "stcd"
    """`simple` is the paper's STVGBert-Simple: ViLBERT on spatially pooled frames."""
    branches: Literal["both", "spatial", "temporal"] = "both"
    """`spatial` is the paper's "w/o TVG branch", and `temporal` its "w/o SVG branch"."""
    motion: bool = True
    """Show each cell how much its features differ from those in the neighbouring frames."""
    local_layers: NonNegativeInt = 2
    """Layers that mix neighbouring cells, and gate each one by the sentence."""
    focus: bool = True
    """Score each cell of each frame for holding the target, and find the tube with those scores."""
    box_offsets: bool = True
    """The size head also says how far the box's centre is from the heatmap's peak."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.co_layers > self.text_layers:
            raise ValueError("co_layers may not exceed text_layers")
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class FitSettings(TrainSettings):
    min_epochs: PositiveInt = 12
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-3
    pretrained_rate_factor: PositiveFloat = 0.1
    weight_decay: NonNegativeFloat = 0.1
    box_frames: PositiveInt = 2
    """The box head trains on at most this many of a clip's true frames."""
    other_clip_share: float = Field(default=0.1, ge=0, lt=1)
    """The share of clips drawn from anywhere in the segment; the rest overlap the true span."""
    boundary_sigma: PositiveFloat = 0.4
    """The standard deviation of the start and end targets, in sampled frames."""
    size_weight: NonNegativeFloat = 0.3
    start_weight: NonNegativeFloat = 1
    end_weight: NonNegativeFloat = 1
    centre_weight: NonNegativeFloat = 1
    """These four weights are the lambdas of equation 1."""
    focus_weight: NonNegativeFloat = 2
    augment: bool = True
    """Zoom, flip and relight the clips."""
    augmented_frames: NonNegativeInt = 6000
    """With a frozen encoder, the most altered frames that are encoded and kept in memory."""
    standardise_features: bool = True
    """Scale each image feature by its mean and standard deviation over some training clips."""
    freeze_unpaired_text: bool = True
    """Leave the embeddings, and the text layers before the first co-attention, as pretrained."""
    vilbert_checkpoint: str | None = None


PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "small": {},
    "paper": {
        "encoder": {
            "architecture": "resnet101",
            "weights": "timm/resnet101.tv_in1k",
            "stages": (4,),
            "end_to_end": True,
        },
        "model": AS_PUBLISHED
        | {
            "text_model": "google-bert/bert-base-uncased",
            "text_layers": 12,
            "max_tokens": 40,
            "co_layers": 6,
            "width": 1024,
            "heads": 8,
            "feed_forward": 1024,
            "co_text_feed_forward": 3072,
            "deconvolutions": (256, 128, 64),
            "dropout": 0.1,
        },
        "train": {
            "epochs": 60,
            "validate_every": 1,
            "batch_size": 6,
            "micro_batch": 2,
            "learning_rate": 1e-5,
            "pretrained_rate_factor": 1,
            "schedule": "step",
            "warmup_share": 0,
            "weight_decay": 0.01,
            "boundary_sigma": 1,
            "box_frames": 20,
            "size_weight": 0.1,
            "other_clip_share": 0,
            "standardise_features": False,
            "freeze_unpaired_text": False,
        },
    },
}


class StvgbertSettings(Settings):
    """A preset, and the sections whose stated values override it."""

    preset: Literal["small", "paper"] = "small"
    encoder: EncoderSettings = EncoderSettings()
    model: ModelSettings = ModelSettings()
    train: FitSettings = FitSettings()

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return merged(PRESETS.get(str(values.get("preset")), {}), values)


class SavedConfig(Settings):
    """Everything needed to rebuild a network and feed it as in training."""

    architecture: str
    stages: tuple[Literal[1, 2, 3, 4], ...]
    tower: TowerShape | None = None
    """Given if the architecture is SigLIP."""
    model: ModelSettings
    text: TextShape
    frames: FrameSettings
    revisions: dict[str, str] = Field(default_factory=dict)
    """For each pretrained model that went into this one, its hub commit or its folder's digest."""

    @field_validator("model", mode="before")
    @classmethod
    def _older_models_are_as_published(cls, values: Any) -> Any:
        return AS_PUBLISHED | values if isinstance(values, dict) else values


def table_3_variants() -> dict[str, dict[str, Any]]:
    """The paper's four models, and `full`, which has our additions too."""
    ours = {name: ModelSettings.model_fields[name].default for name in AS_PUBLISHED}
    changes: dict[str, dict[str, Any]] = {
        "no-tvg": {"branches": "spatial"},
        "no-svg": {"branches": "temporal"},
        "simple": {"fusion": "simple"},
        "published": {},
        "full": ours,
    }
    published = AS_PUBLISHED | {"branches": "both", "fusion": "stcd"}
    return {
        variant: {f"model.{name}": value for name, value in (published | changed).items()}
        for variant, changed in changes.items()
    }
