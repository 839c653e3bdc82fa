"""AdamW and its learning-rate schedule."""

import math
from collections.abc import Iterable

from torch import nn
from torch.optim import AdamW

from stvgbert.training.settings import TrainSettings

STEP_DOWN_AT = 50 / 60


def build_optimiser(
    trained: Iterable[nn.Parameter], pretrained: Iterable[nn.Parameter], settings: TrainSettings
) -> AdamW:
    at_lower_rate = set(pretrained)
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in trained:
        rate = settings.learning_rate * (
            settings.pretrained_rate_factor if parameter in at_lower_rate else 1
        )
        decay = settings.weight_decay if parameter.ndim > 1 else 0.0  # Not biases or norms.
        groups.setdefault((rate, decay), []).append(parameter)
    return AdamW(
        [
            {"params": parameters, "full_rate": rate, "weight_decay": decay}
            for (rate, decay), parameters in groups.items()
        ],
        fused=True,
    )


def rate_factor(step: int, steps: int, settings: TrainSettings) -> float:
    """The share of the full rate to use at `step`, counted from 0."""
    warmup = settings.warmup_share * steps
    if step + 1 < warmup:
        return (step + 1) / warmup
    if settings.schedule == "step":
        return 1.0 if step < round(STEP_DOWN_AT * steps) else 0.1
    return 0.5 * (1 + math.cos(math.pi * max(step - warmup, 0) / (steps - warmup)))
