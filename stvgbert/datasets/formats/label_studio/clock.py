"""Label Studio counts frames from 1 at its config's rate, which need not be the video's.

For frame number n, its player seeks to (n - 1) / rate and shows whichever frame is on screen then.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Self

import av
import numpy as np
from numpy.typing import ArrayLike, NDArray

from stvgbert.tube import Indices
from stvgbert.video.container import open_video
from stvgbert.video.probe import Video

SEEK_MARGIN = 0.002
"""The player seeks this many seconds late, so that rounding cannot show the frame before."""
SHORTEST_FRAME = 0.004
"""In seconds. A frame that is replaced sooner has a repeated timestamp, not a duration."""
OVERRUN_SECONDS = 0.5
"""A browser takes the length from the longest stream, and sound may outlast the picture."""


@dataclass(frozen=True, eq=False)
class Clock:
    """Maps frames through seconds. Without the video, frames are taken one for one."""

    rate: float
    times: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    """When each frame comes on screen in the player, and then when the last one ends."""

    @classmethod
    def of(cls, video: Video | None, rate: float) -> Self:
        return cls(rate, _player_times(video)) if video else cls(rate)

    @classmethod
    def showing_every_frame(cls, video: Video) -> Self:
        """At the video's own rate, or if that would skip frames, at a whole rate that does not."""
        clock = cls.of(video, video.fps)
        if clock.shows_every_frame:
            return clock
        return cls.of(video, math.floor(1 / np.diff(clock.times).min()) + 1)

    @property
    def has_video(self) -> bool:
        return len(self.times) > 0

    @property
    def numbers(self) -> Indices:
        """For each of the video's frames, the first number at which it or a later one shows."""
        return self._boundaries[:-1]

    @property
    def last_number(self) -> int:
        return int(self._boundaries[-1]) - 1

    @cached_property
    def shows_every_frame(self) -> bool:
        return self.has_video and bool((np.diff(self._boundaries) > 0).all())

    def is_past_the_end(self, number: int) -> bool:
        return self.has_video and (number - 1) / self.rate > self.times[-1] + OVERRUN_SECONDS

    def native(self, numbers: ArrayLike) -> Indices:
        """The video's own frames that are on screen at Label Studio's numbers."""
        frames = self._on_screen(np.asarray(numbers))
        return np.clip(frames, 0, len(self.numbers) - 1) if self.has_video else frames

    def native_end(self, number: int) -> int:
        """The exclusive end of a span whose last frame in Label Studio is `number`."""
        return int(max(self.native(number) + 1, self._on_screen(np.asarray(number + 1))))

    def _on_screen(self, numbers: Indices) -> Indices:
        """-1 before the picture starts, and the frame count after it ends."""
        if not self.has_video:
            return numbers - 1
        return np.searchsorted(self._boundaries, numbers, side="right") - 1

    @cached_property
    def _boundaries(self) -> Indices:
        margin = min(SEEK_MARGIN, 0.25 / self.rate)
        return np.ceil((self.times - margin) * self.rate).astype(np.int64) + 1


@lru_cache(maxsize=4)
def _player_times(video: Video) -> NDArray[np.float64]:
    """The video's times counted from its earliest stream, as the player counts them."""
    with open_video(video.path) as (container, stream):
        picture_start = float((stream.start_time or 0) * (stream.time_base or 0))
        delay = max(picture_start - max(container.start_time or 0, 0) / av.time_base, 0)
    # Frames that repeat a timestamp are spread evenly, so that each can have a number of its own.
    distinct = np.diff(video.times, prepend=-np.inf) >= min(SHORTEST_FRAME, 0.25 / video.fps)
    distinct[-1] = True
    frames = np.arange(len(video.times))
    return delay + np.interp(frames, frames[distinct], video.times[distinct])
