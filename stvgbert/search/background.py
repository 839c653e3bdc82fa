"""Keeping an index current from a program that must go on answering searches meanwhile."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from ctypes import c_char
from functools import cache
from pathlib import Path

import psutil

from stvgbert.index.models import Models
from stvgbert.index.settings import IndexSettings
from stvgbert.index.store import IndexFolders, StoredIndex
from stvgbert.search.upkeep import IndexState, Upkeep
from stvgbert.search.worker import prepare

ACTIVITY_BYTES = 1024
CRASHED = " ended the process that analysed it. If memory ran out, free some and start again."
OUTSIDE = " is a link to a video outside the folder. Give --follow-links to serve it."


class BackgroundUpkeep(Upkeep):
    """Analyses videos in a second process, of low priority, which ends when none is left.

    A thread would compete with searches for the interpreter lock, and a decoder that crashed
    would take the program with it. With `confined_to`, videos that lie elsewhere are left out.
    """

    def __init__(self, folder: Path, index: StoredIndex, confined_to: Sequence[Path] = ()) -> None:
        super().__init__(folder, index)
        self._confined_to = [path.resolve() for path in confined_to]
        self._faults: dict[str, str] = {}
        self._pool: ProcessPoolExecutor | None = None
        self._worker: psutil.Process | None = None
        self._is_stopped = False
        self._activity = multiprocessing.RawArray(c_char, ACTIVITY_BYTES)

    @property
    def activity(self) -> str:
        """What is being done to the video in hand, and how much of that is done."""
        return str(self._activity.value.decode(errors="ignore"))

    def run(self, publish: Callable[[IndexState], None]) -> None:
        try:
            with suppress(CancelledError):
                super().run(publish)
        finally:
            self._end_worker()
        # Later runs come seconds apart. A video that was moved away for a moment would lose
        # an analysis that may have taken hours.
        self._prunes = False

    def stop(self) -> None:
        """Abandon the video in hand, and analyse no other. Any thread may call this."""
        self._is_stopped = True
        if worker := self._worker:
            with suppress(psutil.NoSuchProcess):
                worker.kill()

    def exclusion(self, name: str) -> str | None:
        if not self._confined_to:
            return None
        real = Path(os.path.realpath(self.folder / name))
        return None if any(map(real.is_relative_to, self._confined_to)) else OUTSIDE

    def _add(self, path: Path, digest: str) -> str | None:
        fault = None
        try:
            if not (self._pool or self._is_stopped):
                self._start_worker()
            if self._pool and not self._is_stopped:
                models = self.index.models
                where = self.folder, self.index.folders, type(models), models.settings
                fault = self._pool.submit(_add_in_worker, *where, path, digest).result()
        except BrokenProcessPool:
            self._end_worker()
            fault = CRASHED
        if self._is_stopped:
            raise CancelledError
        if fault and path.exists():
            # Otherwise each look at the folder would load the models to try this video again.
            self._faults[digest] = fault
        return fault

    def _known_fault(self, digest: str) -> str | None:
        return self._faults.get(digest) or super()._known_fault(digest)

    def _start_worker(self) -> None:
        self._activity.value = b"Loading the models"
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(1, context, prepare, (self._activity,))
        self._worker = psutil.Process(self._pool.submit(os.getpid).result())

    def _end_worker(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = self._worker = None
        self._activity.value = b""


def _add_in_worker(
    folder: Path,
    folders: IndexFolders,
    models: Callable[[IndexSettings], Models],
    settings: IndexSettings,
    path: Path,
    digest: str,
) -> str | None:
    return Upkeep(folder, StoredIndex(folders, _loaded(models, settings)))._add(path, digest)


@cache
def _loaded(models: Callable[[IndexSettings], Models], settings: IndexSettings) -> Models:
    return models(settings)
