"""The `ablation` stage, which trains one of a paper's variants."""

import shutil
from typing import Any

from stvgbert.console import say
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, remove
from stvgbert.project.project import Project
from stvgbert.stages import train
from stvgbert.training.settings import TrainSettings

# Each states every switch, so that a row means the same whatever the main settings are.
VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "stvgbert": {
        "full": {"model.branches": "both", "model.fusion": "stcd"},
        "no-tvg": {"model.branches": "spatial", "model.fusion": "stcd"},
        "no-svg": {"model.branches": "temporal", "model.fusion": "stcd"},
        "simple": {"model.branches": "both", "model.fusion": "simple"},
    },
    "tube-matcher": {
        "baseline": {"focal_loss": False, "freeze_language": False, "gender_loss": False},
        "fo": {"focal_loss": True, "freeze_language": False, "gender_loss": False},
        "fo-fi": {"focal_loss": True, "freeze_language": True, "gender_loss": False},
        "full": {"focal_loss": True, "freeze_language": True, "gender_loss": True},
    },
}


def ablated_systems(project: Project) -> list[str]:
    return [system for system in VARIANTS if system in project.params.systems]


def model_name(system: str, variant: str, seed: str) -> str:
    return f"ablation/{system}-{variant}-{seed}"


def check_call(system: str, seed: str) -> None:
    if system not in VARIANTS or not seed.isdecimal():
        raise StvgbertError(f"Give {' or '.join(VARIANTS)}, and a whole number as the seed.")


def run(project: Project, system: str, variant: str, seed: str) -> None:
    """`seed` is added to the system's own."""
    check_call(system, seed)
    if variant not in VARIANTS[system]:
        raise StvgbertError(
            f"{system} has no variant {variant!r}. Use {', '.join(VARIANTS[system])}."
        )
    refuse_fine_tuning(project, system)
    changes = VARIANTS[system][variant] | {
        "train.seed": _training(project, system).seed + int(seed)
    }
    varied = Project.open(project.root, {f"{system}.{key}": v for key, v in changes.items()})
    name = model_name(system, variant, seed)
    if varied.params.model_dump() != project.params.model_dump():
        train.run(varied, system, name)
        return
    with atomic(project.model(name)) as scratch:
        shutil.copytree(project.model(system), scratch)
        remove(project.model(name))
    say(f"The variant {variant} is the main {system} model, so it is not trained again.")


def _training(project: Project, system: str) -> TrainSettings:
    params = project.params
    return params.stvgbert.train if system == "stvgbert" else params.tube_matcher.train


def refuse_fine_tuning(project: Project, system: str) -> None:
    if start := _training(project, system).init_from:
        raise StvgbertError(
            f"Every variant would inherit the architecture and the training of {start}, so an "
            f"ablation would show nothing. Set {system}.train.init_from to null, or take {system} "
            "out of `systems`."
        )
