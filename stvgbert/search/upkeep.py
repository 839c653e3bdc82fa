"""Bringing a folder's index up to date."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import cv2
from filelock import Timeout

from stvgbert.console import progress
from stvgbert.errors import StvgbertError
from stvgbert.files import file_digest, fingerprint, remove
from stvgbert.index.entry_file import DamagedEntry, read_index
from stvgbert.index.store import StoredIndex, is_writable, writing_privately
from stvgbert.search.catalog import Catalog, videos_beneath
from stvgbert.search.rows import RowMaker, rows_bytes
from stvgbert.video.probe import VideoError

VIDEO_FAULTS = (VideoError, FileNotFoundError, ArithmeticError, LookupError, ValueError, cv2.error)
"""What an odd video may cause. A fault of the models or the disk would hit every video alike."""


@dataclass
class IndexState:
    """Videos go by their path in the folder, with forward slashes."""

    ready: dict[str, str] = field(default_factory=dict)
    """The digest of each video that can be searched."""
    waiting: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each of these cannot be indexed."""
    added: int = 0
    pruned: int = 0

    def revision(self) -> str:
        """Changes when a video that can be searched comes, goes, is renamed or is replaced."""
        return fingerprint(self.ready)

    def copy(self) -> "IndexState":
        parts = dict(self.ready), set(self.waiting), dict(self.skipped)
        return IndexState(*parts, self.added, self.pruned)


class Upkeep:
    """Each video has an entry, and beside it the shortlist's rows, or else a note of its fault."""

    def __init__(self, folder: Path, index: StoredIndex) -> None:
        self.folder, self.index, self.entries = folder, index, index.store
        self.rows = self.entries.made_by(RowMaker.__module__)
        self.rows.suffix = ".rows"
        self._catalog, self._prunes = Catalog(folder, self.entries.folder), True

    def run(self, publish: Callable[[IndexState], None]) -> None:
        """`publish` gets the state after the scan, and again after each video."""
        state, pending = self._survey()
        publish(state.copy())
        if pending and not is_writable(self.entries.folder):
            raise StvgbertError(
                f"{self.entries.folder} is read-only or cannot be made, so {len(state.waiting)} "
                "videos cannot be indexed. Keep the index elsewhere with --index DIR."
            )
        # A video that another process is busy with is left for a second round.
        for wait in (False, True):
            for digest in progress(list(pending), "Indexing videos", len(pending)):
                with suppress(Timeout), self.index.claim(digest, wait):
                    fault = self._add(self.folder / pending[digest][0], digest)
                    state.added += 0 if fault else len(pending[digest])
                    self._settle(state, pending.pop(digest), digest, fault)
                    publish(state.copy())

    def _survey(self) -> tuple[IndexState, dict[str, list[str]]]:
        """The state of the index, and by digest the names of the videos that it lacks."""
        state = IndexState()
        # A folder that was named by mistake gets no index.
        is_wanted = self.entries.folder.exists() or any(videos_beneath(self.folder))
        if is_wanted and is_writable(self.entries.folder):
            # Without the lock, an older scan could prune what a newer one has had analysed.
            with self.index.lock("catalog"):
                videos, state.skipped = self._catalog.scan()
                self._catalog.save()
                if videos and self._prunes:
                    state.pruned = self._catalog.prune([self.entries.tag, self.rows.tag])
        else:
            videos, state.skipped = self._catalog.scan()
        pending: dict[str, list[str]] = {}
        for name, digest in videos.items():
            fault = self.exclusion(name) or self._known_fault(digest)
            if fault or (digest in self.entries and digest in self.rows):
                self._settle(state, [name], digest, fault)
            else:
                pending.setdefault(digest, []).append(name)
                state.waiting.add(name)
        return state, pending

    def exclusion(self, name: str) -> str | None:
        """Why a video is left out whatever its content, worded to follow its path."""
        return None

    def _settle(self, state: IndexState, names: list[str], digest: str, fault: str | None) -> None:
        state.waiting.difference_update(names)
        if fault:
            state.skipped |= {name: f"{self.folder / name}{fault}" for name in names}
        else:
            state.ready |= dict.fromkeys(names, digest)

    def _add(self, path: Path, digest: str) -> str | None:
        """The video's fault, if any, worded to follow its path."""
        if fault := self._known_fault(digest):
            return fault
        try:
            self.index.add(path, digest)
        except VIDEO_FAULTS as error:
            told = str(error).startswith(str(path))
            fault = str(error).removeprefix(str(path)) if told else f" failed ({error!r})."
            # The content is to blame only if the file is still there, readable and the same.
            if isinstance(error, VideoError) and _has_digest(path, digest):
                with writing_privately(self._fault_path(digest)) as scratch:
                    scratch.write_bytes(os.fsencode(fault))
            return fault
        self.add_rows(digest)
        return None

    def add_rows(self, digest: str) -> None:
        """For a video that has its entry."""
        if digest not in self.rows:
            rows = RowMaker(self.index.models).rows(read_index(self.entries.path(digest)))
            with writing_privately(self.rows.path(digest)) as scratch:
                scratch.write_bytes(rows_bytes(rows))

    def discard(self, damage: DamagedEntry) -> None:
        """The next run makes the file again."""
        if not is_writable(self.entries.folder):
            raise damage
        remove(damage.path)

    def _fault_path(self, digest: str) -> Path:
        return self.entries.path(digest).with_suffix(".failed")

    def _known_fault(self, digest: str) -> str | None:
        with suppress(OSError):
            return os.fsdecode(self._fault_path(digest).read_bytes())
        return None


def _has_digest(path: Path, digest: str) -> bool:
    with suppress(OSError):
        return file_digest(path) == digest
    return False
