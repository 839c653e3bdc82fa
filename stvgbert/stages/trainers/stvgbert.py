"""The `train-stvgbert` stage."""

from functools import partial
from pathlib import Path

from stvgbert.datasets.dataset import Dataset
from stvgbert.files import file_digest
from stvgbert.nn.hub import model_revision
from stvgbert.project.project import Project
from stvgbert.stages import features, frames
from stvgbert.stages.trainers.network import Recipe, fit
from stvgbert.systems.one_stage.learning.clips import StoredVideos
from stvgbert.systems.one_stage.learning.task import StvgbertTask
from stvgbert.systems.one_stage.settings import SYSTEM, StvgbertSettings


def run(project: Project, name: str) -> None:
    fit(project, name, recipe)


def recipe(project: Project, dataset: Dataset) -> Recipe:
    settings: StvgbertSettings = project.params.stvgbert
    encoded = None if settings.encoder.end_to_end else features.job(project).store
    videos = StoredVideos(dataset.videos, frames.job(project).store, encoded)
    models = (
        [] if settings.train.init_from else [settings.encoder.weights, settings.model.text_model]
    )
    pretrained = [model_revision(model) for model in models if model]
    if vilbert := settings.train.vilbert_checkpoint:
        pretrained.append(file_digest(Path(vilbert)))
    build = partial(StvgbertTask, settings, project.params.frames, videos)
    return Recipe(SYSTEM, settings.train, build, (encoded or videos.frames).tag, pretrained)
