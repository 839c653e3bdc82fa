"""The `train-zero-shot` stage. The system has nothing to learn, so its model is its settings."""

from stvgbert.nn.saving import write_config
from stvgbert.project.project import Project
from stvgbert.systems.table import ZERO_SHOT
from stvgbert.systems.zero_shot.settings import ZeroShotSettings


def run(project: Project, name: str) -> None:
    settings: ZeroShotSettings = project.params.zero_shot
    write_config(project.model(name), ZERO_SHOT, settings.pinned())
