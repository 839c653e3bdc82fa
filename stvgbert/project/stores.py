"""Bringing a per-video store up to date: the common part of frames, features and proposals."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from stvgbert.console import progress, say
from stvgbert.datasets.dataset import load_videos
from stvgbert.files import file_digest, file_stamp, remove
from stvgbert.parallel import on_all_cores
from stvgbert.project.project import Project
from stvgbert.project.videos import ReplacedVideo
from stvgbert.store import VideoStore


@dataclass(frozen=True)
class StoreJob:
    name: str
    store: VideoStore
    videos: dict[str, Path]
    """The raw videos, by digest."""
    start: Callable[[], Callable[[str], None]]
    """Loads what the work needs, and returns the function that stores one digest's entry."""
    threaded: bool
    """Whether that function is for one core, so that several should run at once."""
    reads_videos: bool = True
    """False if it reads another store in their place."""

    def builder(self) -> Callable[[str], None]:
        """The function from `start`, kept from storing a replaced video under the old digest."""
        build = self.start()

        def checked(digest: str) -> None:
            video = self.videos[digest]
            stamp = file_stamp(video)
            if file_digest(video) == digest:
                build(digest)
                if file_stamp(video) == stamp:
                    return
                remove(self.store.path(digest))
            raise ReplacedVideo(video)

        return checked if self.reads_videos else build

    def pending(self) -> list[str]:
        return [digest for digest in self.videos if digest not in self.store]

    def run(self) -> None:
        pending = self.pending()
        if pending:
            build = self.builder()
            if self.threaded:
                on_all_cores(build, pending, self.name)
            else:
                for digest in progress(pending, self.name, len(pending)):
                    build(digest)
        # Only now: a run that fails on a mistyped setting then loses nothing.
        pruned = self.store.prune(self.videos)
        kept = len(self.videos) - len(pending)
        say(f"{self.name}: {len(pending)} videos processed, {kept} up to date, {pruned} pruned.")


def raw_videos(project: Project) -> dict[str, Path]:
    """Every usable video by digest; identical ones count once."""
    videos = load_videos(project.checked)
    return {facts.digest: project.data / name for name, facts in videos.items()}
