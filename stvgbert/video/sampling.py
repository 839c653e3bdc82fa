"""Choosing frames at a fixed rate, and mapping between those samples and native frames."""

import numpy as np
from numpy.typing import NDArray

from stvgbert.tube import Indices, Span


def sample_frames(times: NDArray[np.float64], fps: float) -> Indices:
    """The native frame nearest to each tick of an `fps` clock, each frame at most once.

    `times` holds every frame's start, then the end of the last one.
    """
    starts = times[:-1]
    # Frame k is nearest to the ticks between its two midpoints; the margin absorbs rounding.
    midpoints = np.append((starts[:-1] + starts[1:]) / 2 + 1e-6, times[-1] - 1e-6)
    ticks_so_far = np.floor(np.maximum(midpoints, 0) * fps) + 1
    return np.flatnonzero(np.diff(ticks_so_far, prepend=0) > 0)


def samples_in(frames: Indices, span: Span) -> slice:
    """Which of the sampled `frames` lie in `span`; the nearest one, if it falls between two."""
    first, end = np.searchsorted(frames, span)
    if first == end:
        first = np.abs(frames - (span[0] + span[1] - 1) / 2).argmin()
        end = first + 1
    return slice(int(first), int(end))


def span_of(frames: Indices, first: int, last: int, bounds: Span) -> Span:
    """The native frames that samples `first` to `last` of `frames` stand for.

    An event began somewhere between two samples, so the span reaches halfway to each neighbour,
    or to `bounds` where there is none.
    """
    start = (frames[first - 1] + frames[first]) // 2 + 1 if first > 0 else bounds[0]
    end = (frames[last] + frames[last + 1]) // 2 + 1 if last + 1 < len(frames) else bounds[1]
    return max(int(start), bounds[0]), min(int(end), bounds[1])
