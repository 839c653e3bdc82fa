"""Label Studio counts frames from 1 at its config's rate, which need not be the video's."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stvgbert.datasets.formats.context import malformed
from stvgbert.tube import Indices
from stvgbert.video.probe import Video

DEFAULT_RATE = 24.0
# Some files round their times to milliseconds.
TIME_ERROR = 1e-3
# A browser takes the length from the longest stream, and sound may outlast the picture.
OVERRUN_SECONDS = 0.5


def recover_rate(
    keyframes: list[tuple[int, float | None]], stated: float | None, fps: float | None, where: str
) -> float:
    """The config's rate, from (frame, time) pairs in order; an exact rate if one fits them."""
    timed = [(frame, time) for frame, time in keyframes if time is not None]
    if not timed:
        return stated or DEFAULT_RATE
    measured = timed[-1][0] / max(timed[-1][1], TIME_ERROR)
    for rate in (stated, fps, round(measured), measured):
        if rate and all(abs(frame / rate - time) <= TIME_ERROR for frame, time in timed):
            return rate
    raise malformed(where, "each keyframe's `time` must be its `frame` over one frame rate")


def rate_for(video: Video) -> float:
    """The video's own rate, or where that varies, one at which no two frames share a number."""
    if np.abs(video.times * video.fps - np.arange(len(video.times))).max() < 0.25:
        return video.fps
    return math.floor(1 / max(np.diff(video.times).min(), TIME_ERROR)) + 1


@dataclass(frozen=True)
class Clock:
    """Maps frames through seconds. Without the video, frames can only be taken one for one."""

    rate: float
    video: Video | None

    def is_known(self, fps: float | None) -> bool:
        """Whether frames can be mapped. The default rate says nothing about the video's."""
        if self.video:
            return True
        return math.isclose(self.rate, fps, rel_tol=1e-5) if fps else self.rate != DEFAULT_RATE

    def is_past_the_end(self, frame: int) -> bool:
        return bool(self.video and (frame - 1) / self.rate > self.video.times[-1] + OVERRUN_SECONDS)

    def shown(self, native: ArrayLike) -> Indices:
        """Label Studio's numbers for the video's own frames."""
        frames = np.asarray(native)
        if self.video:
            frames = np.rint(self.video.times[frames] * self.rate).astype(np.int64)
        return frames + 1

    def native(self, shown: ArrayLike) -> Indices:
        """The video's own frames for Label Studio's numbers."""
        frames = self._nearest_start(np.asarray(shown))
        return np.minimum(frames, self.video.frame_count - 1) if self.video else frames

    def native_end(self, shown: int) -> int:
        """The exclusive end of a span whose last frame in Label Studio is `shown`."""
        return int(max(self.native(shown) + 1, self._nearest_start(np.asarray(shown + 1))))

    def _nearest_start(self, shown: Indices) -> Indices:
        if self.video is None:
            return shown - 1
        midpoints = (self.video.times[:-1] + self.video.times[1:]) / 2
        # The margin settles a tie for the earlier frame, which is the one on screen.
        return np.searchsorted(midpoints, (shown - 1) / self.rate - 1e-9)
