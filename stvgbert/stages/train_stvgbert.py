"""How the `train` stage trains STVGBert."""

from functools import partial
from pathlib import Path

from stvgbert.datasets.dataset import Dataset
from stvgbert.project.project import Project
from stvgbert.stages import features, frames
from stvgbert.stages.train import Recipe
from stvgbert.systems.one_stage.clips import StoredVideos
from stvgbert.systems.one_stage.task import StvgbertTask


def recipe(project: Project, dataset: Dataset) -> Recipe:
    params = project.params
    settings, end_to_end = params.stvgbert, params.stvgbert.encoder.end_to_end
    store = (frames if end_to_end else features).job(project).store
    videos = StoredVideos(dataset.videos, store, end_to_end)
    vilbert = settings.train.vilbert_checkpoint
    return Recipe(
        settings.train,
        params.model_dump(mode="json", include={"frames", "stvgbert"}) | {"store": store.tag},
        partial(StvgbertTask, settings, params.frames, videos),
        (Path(vilbert),) if vilbert else (),
    )
