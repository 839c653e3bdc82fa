"""Sampled frames, each with its scene, from one pass over a video."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode

from stvgbert.tube import Image, Indices, Span
from stvgbert.video.decode import Frame, Size, decode_frames
from stvgbert.video.probe import Video

THUMBNAIL = (96, 64)
"""Width and height at which frames are compared."""
MAX_HELD_FRAMES = 12


class Sample(NamedTuple):
    frame: int
    scene: int
    """Counted from 0."""
    picture: Image
    source: Frame
    """For a picture at another size."""


class SceneReader:
    """Iterate once for the increasing native `frames`, while every frame is checked for a cut.

    `bounds` limits the pass to a part of the video, which must hold all of `frames`. Where
    `is_still` holds for the pictures of two successive samples, the frames between are not checked.
    """

    def __init__(
        self,
        video: Video,
        frames: Indices,
        size: Size | None = None,
        bounds: Span | None = None,
        threads: int = 0,
        is_still: Callable[[Image, Image], bool] | None = None,
    ) -> None:
        self._is_still = is_still
        self.video, self.frames, self.size, self.threads = video, frames, size, threads
        first, self._end = bounds or (0, video.frame_count)
        self._starts = [first]

    def span(self, scene: int) -> Span:
        """Final once a later scene's sample has come, or the pass has ended."""
        later = self._starts[scene + 1 : scene + 2]
        return self._starts[scene], later[0] if later else self._end

    def __iter__(self) -> Iterator[Sample]:
        # Judging a change against its neighbours' keeps fast camera moves from counting as cuts.
        detector = AdaptiveDetector(min_scene_len=0)
        wanted = set(self.frames.tolist())
        waiting: deque[tuple[int, Image, Frame]] = deque()
        for frame, picture, source in self._pictures(wanted):
            thumbnail = cv2.cvtColor(cv2.resize(picture, THUMBNAIL), cv2.COLOR_RGB2BGR)
            cuts = detector.process_frame(FrameTimecode(frame, self.video.fps), thumbnail)
            self._starts += [cut.frame_num for cut in cuts]
            if frame in wanted:
                waiting.append((frame, picture, source))
            # A cut is reported a few frames after it.
            while waiting and waiting[0][0] <= frame - detector.event_buffer_length:
                yield self._sample(*waiting.popleft())
        yield from (self._sample(*item) for item in waiting)

    def _pictures(self, wanted: set[int]) -> Iterator[tuple[int, Image, Frame]]:
        """Of every frame. Between two still samples, the earlier one's picture stands in."""
        every_frame = np.arange(self._starts[0], self._end)
        between: list[tuple[int, Frame]] = []
        earlier: Image | None = None
        for frame, source in decode_frames(self.video, every_frame, self.threads):
            can_wait = self._is_still and len(between) < MAX_HELD_FRAMES and frame < self._end - 1
            if can_wait and frame not in wanted:
                between.append((frame, source))
                continue
            picture = source.picture(self.size)
            if earlier is not None and self._is_still and self._is_still(earlier, picture):
                yield from ((index, earlier, held) for index, held in between)
            else:
                yield from ((index, held.picture(self.size), held) for index, held in between)
            yield frame, picture, source
            between, earlier = [], picture

    def _sample(self, frame: int, picture: Image, source: Frame) -> Sample:
        return Sample(frame, bisect_right(self._starts, frame) - 1, picture, source)
