"""What the systems that answer from a video's index entry have in common."""

from collections.abc import Callable
from functools import lru_cache, partial

from stvgbert.index.entry import VideoIndex
from stvgbert.index.lazy import LazyIndex
from stvgbert.index.models import Models
from stvgbert.systems.grounder import Grounder
from stvgbert.video.probe import Video


class IndexGrounder(Grounder):
    def __init__(self, models: Models) -> None:
        self.models = models
        self.index_of: Callable[[Video], VideoIndex] = lru_cache(maxsize=1)(
            partial(LazyIndex, models=models)
        )
        """By default the last video's is kept in memory, and nothing is written."""
