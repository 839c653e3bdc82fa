"""Settings of the training loop."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from stvgbert.settings import Settings

HISTORY = "history.json"
"""In a trained model's folder: the losses and validation scores of each epoch."""
THRESHOLD = "threshold.json"
"""In the folder of a model that had absent labels: the score below which nothing matches."""


class TrainSettings(Settings):
    epochs: PositiveInt | None = None
    """None suits the dataset: `min_epochs`, or as many more as it takes to make `min_steps`."""
    min_epochs: PositiveInt = 10
    min_steps: PositiveInt = 500
    batch_size: PositiveInt = 16
    """Examples per optimiser step, over all devices."""
    micro_batch: PositiveInt | None = None
    """The most examples in one forward pass; gradients accumulate up to `batch_size`."""
    learning_rate: PositiveFloat = 1e-3
    pretrained_rate_factor: PositiveFloat = 0.1
    """Multiplies the rate of the parts that start from pretrained weights."""
    schedule: Literal["cosine", "step"] = "cosine"
    """`step` is STVGBert's: the full rate, then a tenth of it for the last sixth of training."""
    warmup_share: float = Field(default=0.05, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.01
    gradient_clip: PositiveFloat = 1.0
    validate_every: PositiveInt | None = None
    """In epochs; None is a quarter of them. The last epoch is always validated."""
    activation_checkpointing: bool = False
    workers: NonNegativeInt | None = None
    """Data loader processes. The default is none on a CPU, and one per spare core on a GPU."""
    init_from: str | None = None
    """A saved model's folder or hub id, to fine-tune."""
    seed: NonNegativeInt = 0
