"""The tube matcher's settings."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from stvgbert.nn.configs import TextShape
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.settings import Settings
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
    match_weight: NonNegativeFloat = 1.0
    gender_weight: NonNegativeFloat = 1.0
    frame_weight: NonNegativeFloat = 1.0
    boundary_weight: NonNegativeFloat = 1.0
    """These four weights are the lambdas of equation 3."""


class InferenceSettings(Settings):
    trim: bool = True
    """Cut the chosen tube down to the action. The paper answers with the whole tube."""
    attribute_filter: bool = True
    """Drop tubes whose clothes or gender contradict the sentence."""
    scene_filter: bool = True
    """Drop scenes with one tube when the sentence has several people."""


class MatcherSettings(Settings):
    focal_loss: bool = True
    freeze_language: bool = True
    gender_loss: bool = True
    """These three switches are FO, FI and GE in the paper's Table 1."""
    model: ModelSettings = ModelSettings()
    train: FitSettings = FitSettings()
    inference: InferenceSettings = InferenceSettings()


class SavedConfig(Settings):
    """Everything needed to rebuild a network and feed it as in training."""

    model: ModelSettings
    text: TextShape
    proposals: ProposalSettings
    feature_width: PositiveInt
    knows_gender: bool
    """Whether the gender head was trained."""
    inference: InferenceSettings
    revisions: dict[str, str] = Field(default_factory=dict)
    """For each pretrained model that went into this one, its hub commit or its folder's digest."""
