"""How the `train` stage trains the tube matcher."""

from functools import partial

from stvgbert.datasets.dataset import Dataset
from stvgbert.project.project import Project
from stvgbert.stages import proposals
from stvgbert.stages.train import Recipe
from stvgbert.systems.tube_matcher.pairs import StoredProposals
from stvgbert.systems.tube_matcher.task import MatcherTask


def recipe(project: Project, dataset: Dataset) -> Recipe:
    params, store = project.params, proposals.job(project).store
    shaping = params.model_dump(mode="json", by_alias=True, include={"proposals", "tube_matcher"})
    videos = StoredProposals(dataset.videos, store)
    return Recipe(
        params.tube_matcher.train,
        shaping | {"store": store.tag},
        partial(MatcherTask, params.tube_matcher, params.proposals, videos),
    )
