"""Keeping the last video's analysis, so that further sentences about it are answered quickly."""

import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, Generic, TypeVar

from stvgbert.video.probe import Video

Analysis = TypeVar("Analysis")


class LastVideo(Generic[Analysis]):
    """A thread-safe cache of one analysis, kept in a temporary file so that memory stays small.

    A thread takes the analysis out of the cache while it works, so no two threads ever share one.
    """

    def __init__(self) -> None:
        self._kept: deque[tuple[Video, Analysis]] = deque(maxlen=1)

    @contextmanager
    def analysis(
        self,
        video: Video,
        analyse: Callable[[IO[bytes]], Analysis],
        reusable: Callable[[Analysis], bool],
    ) -> Iterator[Analysis]:
        """The kept analysis if it is of `video` and `reusable`, or else a new one.

        `analyse` fills an empty file, and returns an object that reads from it.
        """
        analysis = None
        with suppress(IndexError):
            kept_video, analysis = self._kept.pop()
        if analysis is None or kept_video is not video or not reusable(analysis):
            file = TemporaryFile()  # noqa: SIM115
            try:
                analysis = analyse(file)
            except BaseException:
                file.close()
                raise
            weakref.finalize(analysis, file.close)
        yield analysis
        self._kept.append((video, analysis))
