"""The `train` stage."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import Record, Split
from stvgbert.errors import StvgbertError
from stvgbert.files import file_digest, fingerprint
from stvgbert.nn.hub import WEIGHTS, model_folder
from stvgbert.nn.saving import write_config
from stvgbert.project.project import Project
from stvgbert.registry.provenance import Provenance
from stvgbert.training.settings import TrainSettings

if TYPE_CHECKING:
    from stvgbert.training.task import Task


@dataclass(frozen=True)
class Recipe:
    """How one system is trained in one project."""

    train: TrainSettings
    params: dict[str, Any]
    """Every setting that shapes the model, as plain values."""
    build: Callable[[list[Record]], "Task"]
    """From the training records."""
    starting_files: tuple[Path, ...] = ()
    """Weights that training starts from, other than `train.init_from`."""


def run(project: Project, system: str, name: str | None = None) -> None:
    """Train `system` into `project.model(name)`; the name is the system's unless given."""
    name = name or system
    if system == "zero-shot":  # It has nothing to learn: its model is its settings.
        write_config(project.model(name), system, project.params.zero_shot)
        return
    from stvgbert.training.launch import launch

    launch(partial(fit, project, name, recipe_of(system)), project.params.compute.processes)


def recipe_of(system: str) -> Callable[[Project, Dataset], Recipe]:
    if system == "stvgbert":
        from stvgbert.stages.train_stvgbert import recipe
    else:
        from stvgbert.stages.train_matcher import recipe
    return recipe


def fit(project: Project, name: str, recipe_for: Callable[[Project, Dataset], Recipe]) -> None:
    """Train into `project.model(name)`, going on from an interrupted run of the same job."""
    import torch

    from stvgbert.training.checkpoint import Checkpoint
    from stvgbert.training.loop import train

    dataset = project.dataset()
    recipe = recipe_for(project, dataset)
    training, validation = _labelled(dataset, "train"), _labelled(dataset, "val")
    if all(record.boxes is None for record in training):
        raise StvgbertError(
            f"No training record in {project.params.data.root} has boxes. Add some, or set "
            "`systems: [zero-shot]`, which needs no training."
        )
    parent = model_folder(recipe.train.init_from) if recipe.train.init_from else None
    provenance = Provenance.of(dataset, recipe.params, parent)
    starts = [*recipe.starting_files, *([parent / WEIGHTS] if parent else [])]
    identity = fingerprint([provenance.data_hash, recipe.params, [file_digest(f) for f in starts]])
    checkpoint = Checkpoint(project.scratch / "checkpoints" / f"{name}.pt", identity)
    torch.manual_seed(recipe.train.seed)
    task = recipe.build(training)
    train(task, recipe.train, validation, project.model(name), checkpoint, provenance.write)


def _labelled(dataset: Dataset, split: Split) -> list[Record]:
    if records := [record for record in dataset.split(split) if record.span]:
        return records
    raise StvgbertError(f"{dataset.root} has no labelled {split} record to train with. Add some.")
