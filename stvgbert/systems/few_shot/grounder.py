"""The few-shot system as a saved model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from stvgbert.index.models import Models
from stvgbert.nn.saving import read_settings, write_config
from stvgbert.settings import Settings
from stvgbert.systems.few_shot.learned import Learned
from stvgbert.systems.few_shot.ranking import FewShotRanker
from stvgbert.systems.few_shot.settings import FEW_SHOT
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder
from stvgbert.systems.zero_shot.ranking import Ranker
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.systems.zero_shot.weights import Weights


class FewShotConfig(Settings):
    features: Literal[1] = 1
    """The version of `features.py` that the learned weights belong to."""
    zero_shot: ZeroShotSettings
    weights: Weights
    """Zero-shot's, as they were in training. What was learned corrects these and no others."""
    pulls: Mapping[str, float]
    """Only for the record."""


def save(
    folder: Path, zero_shot: ZeroShotGrounder, learned: Learned, pulls: Mapping[str, float]
) -> None:
    weights = zero_shot.ranker.weights
    config = FewShotConfig(zero_shot=zero_shot.settings.pinned(), weights=weights, pulls=pulls)
    write_config(folder, FEW_SHOT, config)
    learned.write(folder)


def load(folder: Path) -> ZeroShotGrounder:
    config = read_settings(folder, FEW_SHOT, FewShotConfig)
    settings = config.zero_shot
    ranker = FewShotRanker(Ranker(config.weights, settings.min_confidence), Learned.read(folder))
    return ZeroShotGrounder(settings, Models(settings.index_settings()), ranker)
