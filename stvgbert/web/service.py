"""A folder's library, kept current with its videos and with the model in service."""

import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from stvgbert.console import progress_watcher, say
from stvgbert.errors import StvgbertError
from stvgbert.files import file_stamp
from stvgbert.index.store import IndexFolders, index_store
from stvgbert.project.project import PARAMS, find_root
from stvgbert.registry.index import INDEX, REGISTRY
from stvgbert.registry.serving import load_model
from stvgbert.registry.video_index import folder_index, with_index
from stvgbert.search.background import BackgroundUpkeep
from stvgbert.search.library import VideoLibrary
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.table import ZERO_SHOT
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder

SCAN_SECONDS, RETRY_SECONDS = 2, 30
SCAN_SHARE = 0.02
"""The most of its time that the server spends on looking for new videos in a large folder."""
FIRST_SENTENCE = "a person walks"


@dataclass(frozen=True)
class Serving:
    """What answers at one moment. A request keeps to the one that it began with."""

    grounder: Grounder
    library: VideoLibrary
    """Its grounder is zero-shot if the one above is a network, which cannot search."""
    upkeep: BackgroundUpkeep


class Service:
    def __init__(
        self,
        folder: Path,
        model: str | None = None,
        index: Path | None = None,
        follow_links: bool = False,
    ) -> None:
        self.folder, self.model, self.root = folder.absolute(), model, find_root()
        self.problems: dict[str, str] = {}
        """What keeps the `model` or the `index` from being current."""
        self.has_scanned = False
        self._folders = folder_index(folder, index)
        # DVC may be set to replace the data's files with links into its cache.
        dvc_cache = [self.root / ".dvc" / "cache"] if self.root else []
        self._confined_to = [] if follow_links else [folder, *dvc_cache]
        self._loading, self._stopping = threading.Lock(), threading.Event()
        self._stamps = self._registry_stamps()
        self.serving = self._load(None)

    def current(self) -> Serving:
        """With the model that is in service now. If that cannot be loaded, the last one stays."""
        with self._loading:
            if (stamps := self._registry_stamps()) != self._stamps:
                self._stamps = stamps
                with self._reporting("model"):
                    self.serving = self._load(self.serving)
            return self.serving

    def path_of(self, video: str) -> Path | None:
        """Only names that the scan of the folder found are ever opened."""
        state = self.serving.library.state
        is_listed = video in state.ready or video in state.waiting
        is_served = is_listed and not self.serving.upkeep.exclusion(video)
        return path if is_served and (path := self.folder / video).is_file() else None

    def grounder_for(self, is_upload: bool) -> Grounder:
        """An upload's analysis is not kept, and a library video's is read from the index."""
        folders = IndexFolders(None) if is_upload else self._folders
        return with_index(copy(self.current().grounder), folders)

    @contextmanager
    def running(self) -> Iterator[None]:
        indexing = threading.Thread(target=self._keep_indexing, daemon=True)
        indexing.start()
        try:
            yield
        finally:
            self._stopping.set()
            self.serving.upkeep.stop()
            indexing.join(SCAN_SECONDS)

    def warm_up(self) -> None:
        """Load the pretrained models before anyone has to wait for them."""
        # The first real search meets the same fault, and can report it to whoever asked.
        with suppress(StvgbertError, OSError):
            self.serving.library.search(FIRST_SENTENCE, wait=False)

    def _keep_indexing(self) -> None:
        progress_watcher.set(lambda *_: None)  # The terminal would get a new bar for each scan.
        pause = 0.0
        while not self._stopping.wait(pause):
            began, pause = time.monotonic(), RETRY_SECONDS
            with self._reporting("index"):
                added = self.current().library.update().added
                pause = SCAN_SECONDS + (0 if added else (time.monotonic() - began) / SCAN_SHARE)
                pause = min(pause, RETRY_SECONDS)
            self.has_scanned = True

    def _load(self, last: Serving | None) -> Serving:
        grounder = load_model(self.model)
        searcher = grounder if isinstance(grounder, ZeroShotGrounder) else load_model(ZERO_SHOT)
        assert isinstance(searcher, ZeroShotGrounder)
        tag = index_store(Path(), searcher.models.settings).tag
        if last and tag == last.upkeep.entries.tag:
            searcher.models = last.library.grounder.models  # These are loaded already.
            last.library.grounder = searcher
            return Serving(grounder, last.library, last.upkeep)
        if last:
            last.upkeep.stop()
        library = VideoLibrary(self.folder, searcher, self._folders)
        library.upkeep = upkeep = BackgroundUpkeep(self.folder, library.index, self._confined_to)
        self.has_scanned = False
        return Serving(grounder, library, upkeep)

    def _registry_stamps(self) -> list[str]:
        """These change when another model is to answer, or when a missing one is fetched."""
        stamps = []
        if self.root and self.model is None:
            for name in (f"{REGISTRY}/{INDEX}", REGISTRY, PARAMS):
                with suppress(OSError):
                    stamps.append(file_stamp(self.root / name))
        return stamps

    @contextmanager
    def _reporting(self, part: str) -> Iterator[None]:
        """The server outlives any fault in this block, and `health` tells of it."""
        try:
            yield
        except Exception as error:
            is_expected = isinstance(error, StvgbertError | OSError)
            if str(error) != self.problems.get(part):
                say(f"Error: {error}" if is_expected else traceback.format_exc())
            self.problems = self.problems | {part: str(error)}
        else:
            self.problems = {key: text for key, text in self.problems.items() if key != part}
