"""The tube matcher's settings."""

from itertools import chain
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from stvgbert.index.settings import IndexSettings
from stvgbert.nn.configs import TextShape
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.settings import Settings, merged
from stvgbert.training.settings import TrainSettings

SYSTEM = "tube-matcher"


class ModelSettings(Settings):
    text_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    text_layers: PositiveInt = 2
    """How many of its layers make the language encoder."""
    max_tokens: int = Field(default=128, ge=3, le=512)
    vision_layers: PositiveInt = 1
    cross_layers: PositiveInt = 2
    width: PositiveInt = 64
    heads: PositiveInt = 4
    feed_forward: PositiveInt = 128
    max_boxes: int = Field(default=100, ge=2)
    """The most boxes that are read at once. A longer tube is read in overlapping windows."""
    dropout: float = Field(default=0.0, ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class FitSettings(TrainSettings):
    learning_rate: PositiveFloat = 2e-3
    negatives: PositiveInt = 3
    """The most negative tubes that a sentence is paired with in one step."""
    augment: bool = True
    """Crop each tube in time, drop some of its boxes and jitter the rest."""
    feature_dropout: float = Field(default=0.0, ge=0, le=1)
    """The share of tubes whose looks are hidden, so that they are not learned by heart."""
    match_weight: NonNegativeFloat = 1.0
    gender_weight: NonNegativeFloat = 1.0
    frame_weight: NonNegativeFloat = 1.0
    boundary_weight: NonNegativeFloat = 1.0
    """These four weights are the lambdas of equation 3."""
    box_weight: NonNegativeFloat = 1.0


class InferenceSettings(Settings):
    trim: bool = True
    """Cut the chosen tube down to the action. The paper answers with the whole tube."""
    refine: bool = True
    """Move and resize its boxes as the labels draw them, if the model has learned to."""
    attribute_filter: bool = True
    """Drop tubes whose clothes or gender contradict the sentence."""
    scene_filter: bool = True
    """Drop scenes with one tube when the sentence has several people."""


AS_PUBLISHED = dict.fromkeys(
    ("colour_features", "motion_features", "closest_positive", "box_loss", "encoder_language"),
    False,
)
"""Switches off what we add to the paper's training."""

PAPER: dict[str, Any] = AS_PUBLISHED | {
    "tubes": "detector",
    # The paper gives no sizes. These are those of LXMERT, which it follows.
    "model": {
        "text_model": "google-bert/bert-base-uncased",
        "text_layers": 9,
        "vision_layers": 5,
        "cross_layers": 5,
        "width": 768,
        "heads": 12,
        "feed_forward": 3072,
        "dropout": 0.1,
    },
    "train": {"min_epochs": 10, "batch_size": 32, "micro_batch": 4, "learning_rate": 5e-5},
    "inference": {"trim": False},
}
FOR_INDEX_TUBES: dict[str, Any] = {
    "train": {"batch_size": 8, "min_steps": 240, "negatives": 5, "feature_dropout": 0.8}
}


class MatcherSettings(Settings):
    """A preset, and the stated values that override it."""

    preset: Literal["small", "paper"] = "small"
    tubes: Literal["index", "detector"] = "index"
    """Zero-shot's index, or the paper's own pass, which the `proposals` section describes."""
    focal_loss: bool = True
    freeze_language: bool = True
    gender_loss: bool = True
    """These three switches are FO, FI and GE in the paper's Table 1."""
    closest_positive: bool = True
    """If equations 1 and 2 give a sentence no positive tube, take the one closest to its label."""
    colour_features: bool = True
    """Show the network each box's colours, and its share of the one that the sentence names."""
    motion_features: bool = True
    """Show it how a tube from the index moves, with the camera's own motion taken out."""
    encoder_language: bool = True
    """Read sentences with the index's image-text encoder, and not with `model.text_model`."""
    box_loss: bool = True
    """Train a head that moves each box towards the label's."""
    model: ModelSettings = ModelSettings()
    train: FitSettings = FitSettings()
    inference: InferenceSettings = InferenceSettings()

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        is_paper = values.get("preset") == "paper"
        if values.get("tubes", "detector" if is_paper else "index") == "detector":
            return merged(PAPER if is_paper else {}, values | {"encoder_language": False})
        match values:
            case {"model": {"text_model": _}} | {"freeze_language": False}:  # Both mean a BERT.
                values = {"encoder_language": False} | values
        return merged(PAPER if is_paper else FOR_INDEX_TUBES, values)

    @model_validator(mode="after")
    def _encoder_stays_frozen(self) -> Self:
        if self.encoder_language and not self.freeze_language:
            raise ValueError("the index's encoder cannot be trained; set encoder_language to false")
        return self


def table_1_variants() -> dict[str, dict[str, bool]]:
    """Each switches on more than the one before: first the paper's parts, and then ours."""
    added = {
        "baseline": [],
        "fo": ["focal_loss"],
        "fo-fi": ["freeze_language"],
        "fo-fi-ge": ["gender_loss"],
        "features": ["inference.trim", "colour_features", "motion_features"],
        "boxes": ["closest_positive", "box_loss"],
        "full": ["encoder_language"],
    }
    switches = dict.fromkeys(chain(*added.values()), False)
    variants = {}
    for variant, names in added.items():
        variants[variant] = switches = switches | dict.fromkeys(names, True)
    return variants


class SavedConfig(Settings):
    """Everything needed to rebuild a network and feed it as in training.

    The defaults describe a model that was saved before the setting existed.
    """

    model: ModelSettings
    text: TextShape | None
    """None if the index's encoder reads the sentences."""
    proposals: ProposalSettings | None
    index: IndexSettings | None = None
    """The tubes come from either `proposals` or `index`."""
    feature_width: PositiveInt
    motion_width: NonNegativeInt = 0
    colour_features: bool = True
    knows_gender: bool
    """Whether the gender head was trained."""
    knows_boxes: bool = False
    """Whether it has a head that refines boxes."""
    inference: InferenceSettings
    revisions: dict[str, str] = Field(default_factory=dict)
    """For each pretrained model that went into this one, its hub commit or its folder's digest."""
