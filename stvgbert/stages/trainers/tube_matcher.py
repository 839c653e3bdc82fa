"""The `train-tube-matcher` stage."""

from functools import partial
from pathlib import Path

from stvgbert.datasets.dataset import Dataset
from stvgbert.files import read_json, write_json
from stvgbert.nn.hub import model_revision
from stvgbert.nn.saving import CONFIG
from stvgbert.project.project import Project
from stvgbert.stages import proposals
from stvgbert.stages.trainers.network import Recipe, fit
from stvgbert.systems.tube_matcher.settings import SYSTEM, InferenceSettings, MatcherSettings
from stvgbert.systems.tube_matcher.task import MatcherTask


def run(project: Project, name: str) -> None:
    fit(project, name, recipe)


def recipe(project: Project, dataset: Dataset) -> Recipe:
    settings: MatcherSettings = project.params.tube_matcher
    videos = proposals.stored_tubes(project, dataset)
    # The best epoch is chosen with the default `inference`, so that it cannot affect the weights.
    trained = settings.model_copy(update={"inference": InferenceSettings()})
    build = partial(MatcherTask, trained, videos)
    starts_from_bert = not (settings.train.init_from or settings.encoder_language)
    pretrained = [model_revision(settings.model.text_model)] if starts_from_bert else []
    finish = partial(_set_inference, settings.inference)
    return Recipe(SYSTEM, settings.train, build, videos.store.tag, pretrained, finish)


def _set_inference(inference: InferenceSettings, folder: Path) -> None:
    saved = read_json(folder / CONFIG)
    saved["config"]["inference"] = inference.model_dump()
    write_json(folder / CONFIG, saved)
