"""The table of systems. Its rows name their code by module, so that reading it loads no torch."""

from dataclasses import dataclass, field
from typing import Any

from stvgbert.settings import Settings
from stvgbert.systems.few_shot.settings import FEW_SHOT, FewShotSettings
from stvgbert.systems.one_stage.settings import StvgbertSettings, table_3_variants
from stvgbert.systems.tube_matcher.settings import MatcherSettings, table_1_variants
from stvgbert.systems.zero_shot.settings import ZeroShotSettings

ZERO_SHOT = "zero-shot"
TRUE_SPAN = "+true-span"
"""Ends the name of an ablation row whose boxes are scored over the true span."""


@dataclass(frozen=True)
class System:
    name: str
    settings: type[Settings]
    """The type of its section in params.yaml, which has the system's name."""
    loader: str
    """The module whose `load(folder)` returns a Grounder."""
    trainer: str
    """The module whose `run(project, name)` saves a model in `project.model(name)`."""
    stores: tuple[str, ...] = ()
    """The stages whose per-video stores it trains from, in running order."""
    sections: tuple[str, ...] = ()
    """The sections of params.yaml, beside its own, that shape its model."""
    learns: bool = True
    """Whether labels change its model, so that it can be `retrain.system`."""
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Its ablations. Each sets every switch, so that the main settings cannot alter its meaning."""
    ablation_rows: str | None = None
    """The module whose `rows` answers for its ablation table."""


SYSTEMS = {
    system.name: system
    for system in (
        System(
            "stvgbert",
            StvgbertSettings,
            loader="stvgbert.systems.one_stage.grounder",
            trainer="stvgbert.stages.trainers.stvgbert",
            stores=("frames", "features"),
            sections=("frames",),
            variants=table_3_variants(),
            ablation_rows="stvgbert.systems.stvgbert_ablation",
        ),
        System(
            "tube-matcher",
            MatcherSettings,
            loader="stvgbert.systems.tube_matcher.grounder",
            trainer="stvgbert.stages.trainers.tube_matcher",
            stores=("proposals",),
            sections=("proposals",),
            variants=table_1_variants(),
            ablation_rows="stvgbert.systems.matcher_ablation",
        ),
        System(
            ZERO_SHOT,
            ZeroShotSettings,
            loader="stvgbert.systems.zero_shot.grounder",
            trainer="stvgbert.stages.trainers.zero_shot",
            stores=("index",),
            learns=False,
        ),
        System(
            FEW_SHOT,
            FewShotSettings,
            loader="stvgbert.systems.few_shot.grounder",
            trainer="stvgbert.stages.trainers.few_shot",
            stores=("index",),
            sections=(ZERO_SHOT,),
        ),
    )
}
