"""The `proposals` stage."""

from collections.abc import Callable
from typing import get_args

from stvgbert.console import say
from stvgbert.datasets.records import Split
from stvgbert.files import atomic, write_json
from stvgbert.project.project import Project
from stvgbert.project.stores import StoreJob, raw_videos
from stvgbert.proposals.recall import measure
from stvgbert.proposals.settings import BACKGROUND
from stvgbert.proposals.store import Proposals, proposal_store
from stvgbert.video.probe import probe


def job(project: Project) -> StoreJob:
    settings, videos = project.params.proposals, raw_videos(project)
    store = proposal_store(project.artifacts / "proposals", settings)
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


def run(project: Project) -> None:
    proposals = job(project)
    proposals.run()
    dataset, protocol = project.dataset(), project.params.evaluate.protocol

    def proposals_of(video: str) -> Proposals:
        return Proposals(proposals.store.path(dataset.videos[video].digest))

    metrics = {
        split: measure(dataset.split(split), proposals_of, protocol) for split in get_args(Split)
    }
    write_json(project.metrics("proposals"), metrics)
    say(f"Proposals on the test split: {metrics['test']}")
