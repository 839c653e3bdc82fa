"""What the `train` stage does for every trained system."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import Record, Split
from stvgbert.errors import StvgbertError
from stvgbert.files import file_digest, fingerprint
from stvgbert.nn.hub import WEIGHTS, model_folder
from stvgbert.pipeline.project import Project
from stvgbert.pipeline.provenance import Provenance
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
