"""Training a system's network in the shared loop, unless the last model is still the right one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import Record, Split, read_records
from stvgbert.errors import StvgbertError
from stvgbert.files import fingerprint
from stvgbert.nn.hub import model_folder, model_revision
from stvgbert.project.dvc_state import restore_last_output
from stvgbert.project.project import TAUGHT_ANSWERS, Project
from stvgbert.registry.provenance import Provenance
from stvgbert.source import code_fingerprint
from stvgbert.systems.table import SYSTEMS
from stvgbert.training.checkpoint import Checkpoint
from stvgbert.training.launch import launch
from stvgbert.training.loop import train
from stvgbert.training.settings import TrainSettings
from stvgbert.training.task import Task


@dataclass(frozen=True)
class Recipe:
    """How one system is trained in one project."""

    system: str
    train: TrainSettings
    build: Callable[[list[Record]], Task]
    """Makes the task from the training records, which include absent truth."""
    store: str
    """The tag of the store that it reads."""
    pretrained: list[str]
    """Fingerprints of the weights that training starts from, other than `train.init_from`."""
    finish: Callable[[Path], None] | None = None
    """Writes into the model's folder the settings that training does not use."""


def fit(project: Project, name: str, recipe_for: Callable[[Project, Dataset], Recipe]) -> None:
    """Train into `project.model(name)`, going on from an interrupted run of the same job."""
    dataset, folder = project.dataset(), project.model(name)
    recipe = recipe_for(project, dataset)
    taught = _taught(project)
    training, validation = _labels(dataset, "train", taught), _labels(dataset, "val")
    if all(record.boxes is None for record in training):
        raise StvgbertError(
            f"No training record in {project.params.data.root} has boxes. Add some, or set "
            "`systems: [zero-shot]`, which needs no training."
        )
    parent, params = recipe.train.init_from, project.params.shaping(recipe.system)
    parents = ([model_folder(parent)] if parent else []) + ([project.taught] if taught else [])
    provenance = Provenance.of(dataset, [*training, *validation], params, parents)
    provenance.inputs = fingerprint(
        [
            provenance.data_hash,
            params | {recipe.system: params[recipe.system] | {"inference": None}},
            [recipe.store, *recipe.pretrained, parent and model_revision(parent)],
            code_fingerprint(SYSTEMS[recipe.system].trainer),
        ]
    )
    finish = partial(_finish, recipe, provenance)
    # DVC runs the stage for any change to the dataset or the system's section of params.yaml.
    last = restore_last_output(project.root, folder) and Provenance.read(folder)
    if last and last.inputs == provenance.inputs:
        finish(folder)
        say(f"Nothing that training uses has changed, so {name} keeps its weights.")
        return
    checkpoint = Checkpoint(project.scratch / "checkpoints" / f"{name}.pt", provenance.inputs)
    job = partial(_train, recipe, training, validation, folder, checkpoint, finish)
    launch(job, project.params.compute.processes)


def _train(
    recipe: Recipe,
    training: list[Record],
    validation: list[Record],
    folder: Path,
    checkpoint: Checkpoint,
    finish: Callable[[Path], None],
) -> None:
    torch.manual_seed(recipe.train.seed)
    train(recipe.build(training), recipe.train, validation, folder, checkpoint, finish)


def _finish(recipe: Recipe, provenance: Provenance, folder: Path) -> None:
    if recipe.finish:
        recipe.finish(folder)
    provenance.write(folder)


def _labels(dataset: Dataset, split: Split, taught: Sequence[Record] = ()) -> list[Record]:
    """Tubes, spans and absent truth."""
    records = [*(record for record in dataset.split(split) if record.is_label), *taught]
    if any(record.span for record in records):
        return records
    raise StvgbertError(f"{dataset.root} has no labelled {split} record to train with. Add some.")


def _taught(project: Project) -> list[Record]:
    """The teacher's answers. They are unreviewed, so training weighs each by its score."""
    if project.params.teacher.model is None:
        return []
    if not (project.taught / TAUGHT_ANSWERS).exists():
        raise StvgbertError("The teacher has not answered yet. Run `stvgbert run teach`.")
    return read_records(project.taught / TAUGHT_ANSWERS)
