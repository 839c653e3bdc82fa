"""The `frames` stage."""

from stvgbert.project.project import Project
from stvgbert.project.stores import StoreJob, raw_videos
from stvgbert.video.packed import frame_store, pack_frames


def job(project: Project) -> StoreJob:
    settings, videos = project.params.frames, raw_videos(project)
    store = frame_store(project.artifacts / "frames", settings).made_by(pack_frames.__module__)

    def build(digest: str) -> None:
        # Whole videos share cores better than one decoder's threads do, unless there is just one.
        pack_frames(videos[digest], store.path(digest), settings, threads=min(len(videos) - 1, 1))

    return StoreJob("Frames", store, videos, lambda: build, threaded=True)


def run(project: Project) -> None:
    job(project).run()
