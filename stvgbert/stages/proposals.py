"""The `proposals` stage."""

from collections.abc import Callable
from typing import get_args

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import Record, Split
from stvgbert.files import atomic, write_json
from stvgbert.language.description import describe
from stvgbert.nn.hub import model_folder
from stvgbert.nn.saving import read_settings
from stvgbert.project.project import Project
from stvgbert.project.stores import StoreJob, raw_videos
from stvgbert.proposals.recall import measure
from stvgbert.proposals.settings import BACKGROUND
from stvgbert.proposals.store import Proposal, proposal_store
from stvgbert.stages import index
from stvgbert.systems.tube_matcher.settings import SYSTEM, MatcherSettings, SavedConfig
from stvgbert.systems.tube_matcher.stored import StoredTubes
from stvgbert.video.probe import probe


def job(project: Project) -> StoreJob:
    folder = project.artifacts / "proposals"
    if _reads_index(project):
        # DVC's graph cannot depend on a setting, so this stage holds the entries too. Those that
        # the project has already are linked, and not made again.
        return index.job(project, folder)
    settings, videos = project.params.proposals, raw_videos(project)
    store = proposal_store(folder, settings)
    store = store.made_by("stvgbert.proposals.proposer")
    # A pretrained detector fills the cores, or the GPU, by itself.
    threaded = settings.detector == BACKGROUND

    def start() -> Callable[[str], None]:
        import torch

        from stvgbert.proposals.proposer import Proposer

        if threaded:
            torch.set_num_threads(1)
        proposer = Proposer(settings)

        def build(digest: str) -> None:
            with atomic(store.path(digest)) as scratch, scratch.open("wb") as file:
                proposer.write(probe(videos[digest]), file, threads=int(threaded), quiet=True)

        return build

    return StoreJob("Proposals", store, videos, start, threaded)


def _reads_index(project: Project) -> bool:
    """A model that is fine-tuned keeps the kind of tubes that it knows."""
    settings: MatcherSettings = project.params.tube_matcher
    if parent := settings.train.init_from:
        return read_settings(model_folder(parent), SYSTEM, SavedConfig).index is not None
    return settings.tubes == "index"


def stored_tubes(project: Project, dataset: Dataset) -> StoredTubes:
    params, store = project.params, job(project).store
    if _reads_index(project):
        return StoredTubes(dataset.videos, store, params.zero_shot.pinned().index_settings())
    return StoredTubes(dataset.videos, store, params.proposals)


def run(project: Project) -> None:
    job(project).run()
    dataset, protocol = project.dataset(), project.params.evaluate.protocol
    tubes = stored_tubes(project, dataset)

    def proposals_of(record: Record) -> list[Proposal]:
        video, kind = tubes.open(record.video), describe(record.sentence).subject.kind
        return [one for one in video.within(record.segment) if video.may_be(one, kind)]

    metrics = {
        split: measure(dataset.split(split), proposals_of, protocol) for split in get_args(Split)
    }
    write_json(project.metrics("proposals"), metrics)
    say(f"Proposals on the test split: {metrics['test']}")
