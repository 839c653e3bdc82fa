"""The `features` stage."""

from collections.abc import Callable

from stvgbert.console import say
from stvgbert.nn.hub import model_revision
from stvgbert.parallel import core_count
from stvgbert.project.project import Project
from stvgbert.project.stores import StoreJob
from stvgbert.stages import frames
from stvgbert.store import VideoStore

FORMAT_VERSION = 1


def job(project: Project) -> StoreJob:
    settings, packed = project.params.stvgbert, frames.job(project)
    encoder = settings.encoder
    weights = None if encoder.end_to_end else settings.train.init_from or encoder.weights
    settings_used = {
        "frames": packed.store.tag,
        "architecture": encoder.architecture,
        "stages": encoder.stages,
        "layers": encoder.layers,
        "weights": weights and model_revision(weights),
    }
    store = VideoStore(project.artifacts / "features", ".npy", FORMAT_VERSION, settings_used)
    store = store.made_by("stvgbert.systems.one_stage.features")

    def start() -> Callable[[str], None]:
        import torch

        from stvgbert.nn.device import one_thread_on_apple_gpu, pick_device
        from stvgbert.systems.one_stage.features import write_features
        from stvgbert.systems.one_stage.learning.starting import starting_backbone
        from stvgbert.video.packed import PackedFrames

        # A video per core: threads that share one picture wait for each other at every layer.
        torch.set_num_threads(max(1, core_count() // len(videos)))
        backbone = starting_backbone(settings).for_inference(pick_device())

        @one_thread_on_apple_gpu()
        def build(digest: str) -> None:
            write_features(backbone, PackedFrames(packed.store.path(digest)), store.path(digest))

        return build

    videos = {} if encoder.end_to_end else packed.videos
    return StoreJob("Features", store, videos, start, threaded=True, reads_videos=False)


def run(project: Project) -> None:
    if project.params.stvgbert.encoder.end_to_end:
        say("Training is end to end and reads frames, so no features are computed.")
    job(project).run()
