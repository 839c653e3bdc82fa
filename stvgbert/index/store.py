"""The index on disk: one file per video, named by its content, the settings and the models."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from stvgbert.files import atomic, file_digest, state_folder
from stvgbert.index.entry import VideoIndex
from stvgbert.index.entry_file import DamagedEntry, EntryFile, entry_bytes, read_index
from stvgbert.index.lazy import LazyIndex
from stvgbert.index.models import Models
from stvgbert.index.settings import IndexSettings
from stvgbert.nn.hub import model_revision
from stvgbert.store import VideoStore, content_digests
from stvgbert.video.probe import Video, VideoError, probe

FORMAT_VERSION = 1
SUFFIX = ".safetensors"


@dataclass(frozen=True)
class IndexFolders:
    own: Path | None
    """Where new entries are written. With None, they are not kept."""
    others: tuple[Path, ...] = ()
    """Indexes that are only read, and may spare us an analysis."""


def index_store(folder: Path, settings: IndexSettings) -> VideoStore:
    """A model counts by its weights, so moving its folder costs nothing."""
    models = {key: model_revision(getattr(settings, key)) for key in ("detector", "encoder")}
    store = VideoStore(folder, SUFFIX, FORMAT_VERSION, settings.model_dump() | models)
    return store.made_by("stvgbert.index.indexer", entry_bytes.__module__)


def analyse(video: Video, models: Models, quiet: bool = False) -> VideoIndex:
    """The indexer is imported late, since it loads torch, which a stored entry does not need."""
    from stvgbert.index.indexer import index_video

    return index_video(video, models, quiet)


class StoredIndex:
    """Finds a video's entry, or makes it. Threads and processes may share the folders."""

    def __init__(self, folders: IndexFolders, models: Models) -> None:
        self.folders, self.models = folders, models
        self.store = index_store(folders.own or Path(), models.settings)

    def index_of(self, video: Video) -> VideoIndex:
        if self.folders.own:
            digest = _digest(video.path)
            if not _is_whole(self.store.path(digest)):
                with self.claim(digest):
                    self.add(video.path, digest)
            return read_index(self.store.path(digest))
        found = self.folders.others and self._elsewhere(_digest(video.path))
        return read_index(found) if found else LazyIndex(video, self.models)

    @contextmanager
    def claim(self, digest: str, wait: bool = True) -> Iterator[None]:
        """Keep others from analysing the same video. Without `wait`, raises `filelock.Timeout`."""
        # Lock files cannot be deleted safely, so all videos share 256 of them.
        with self.lock(digest[:2]).acquire(blocking=wait):
            yield

    def lock(self, name: str) -> FileLock:
        """The system frees it when its holder dies, however it dies."""
        make_private_folder(self.store.folder / "locks")
        return FileLock(self.store.folder / "locks" / f"{name}.lock", mode=0o600)

    def add(self, path: Path, digest: str, quiet: bool = False) -> None:
        """Store the entry of the video at `path`, whose content has this `digest`."""
        target = self.store.path(digest)
        if _is_whole(target):
            return
        if found := self._elsewhere(digest):
            make_private_folder(target.parent)
            with suppress(OSError):
                os.link(found, target)  # Entries never change, so two indexes can share one.
                return
            with writing_privately(target) as scratch:
                shutil.copyfile(found, scratch)
            return
        index = analyse(probe(path), self.models, quiet)
        if _digest(path) != digest:
            raise VideoError(f"{path} changed while it was read. Run the command again.")
        with writing_privately(target) as scratch:
            scratch.write_bytes(entry_bytes(index))

    def _elsewhere(self, digest: str) -> Path | None:
        name = self.store.path(digest).name
        return next((f / name for f in self.folders.others if _is_whole(f / name)), None)


def is_writable(folder: Path) -> bool:
    """Whether files can be written there, once it has been made."""
    nearest = next(one for one in (folder, *folder.absolute().parents) if os.path.lexists(one))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def make_private_folder(folder: Path) -> None:
    """Make it and its missing parents for this user alone. Existing folders stay as they are."""
    for missing in [one for one in (folder, *folder.parents) if not one.is_dir()][::-1]:
        missing.mkdir(0o700, exist_ok=True)


@contextmanager
def writing_privately(target: Path) -> Iterator[Path]:
    """Like `files.atomic`, for a file that only this user may read."""
    make_private_folder(target.parent)
    with atomic(target) as scratch:
        scratch.touch(0o600)
        yield scratch


def _digest(video: Path) -> str:
    """A video is hashed only once while it stays unchanged. An unreadable one raises its error."""
    return content_digests([video], state_folder() / "digests")[0] or file_digest(video)


def _is_whole(path: Path) -> bool:
    with suppress(DamagedEntry, OSError):
        EntryFile(path)
        return True
    return False
