"""Recovering the labelling config's frame rate, which an export does not state."""

import numpy as np

from stvgbert.datasets.formats.context import malformed
from stvgbert.datasets.formats.label_studio.tasks import Track

DEFAULT_RATE = 24.0
MIN_RATE, MAX_RATE = 1e-3, 1e4
# How far off a time may be, in seconds, if it is exact or has three or two decimals.
EXACT, THREE_DECIMALS, TWO_DECIMALS = 1e-6, 1e-3, 5.1e-3


def recover_rate(track: Track, stated: float | None, fps: float | None, where: str) -> float:
    """The rate that fits the keyframes' times and the track's `framesCount` and `duration`.

    Measuring a rate from rounded figures would shift late frames, so a likely rate comes first:
    the one that the task `stated`, the video's `fps`, or a whole number.
    """
    timed = sorted((key.frame, key.time) for key in track.sequence if key.time is not None)
    count, duration = track.frames_count, track.duration
    measured = [count / duration] if count and duration else []
    if not timed and not measured:
        return stated or DEFAULT_RATE
    frames, times = np.array(timed, dtype=float).reshape(-1, 2).T
    # The editor writes frame / rate, but many scripts write (frame - 1) / rate.
    conventions = frames, frames - 1
    if timed and times[-1] > 0:
        measured += [float(numbers[-1]) / float(times[-1]) for numbers in conventions]
    measured = [rate for rate in measured if MIN_RATE <= rate <= MAX_RATE]
    likely = [rate for rate in (stated, fps, *map(round, measured)) if rate and rate > 0]

    def error(rate: float, numbers: np.ndarray) -> float:
        return float(np.abs(numbers / rate - times).max(initial=0))

    tolerance = TWO_DECIMALS if (times.round(2) == times).all() else THREE_DECIMALS
    fitting = []
    for order, rate in enumerate([*likely, *measured, stated or DEFAULT_RATE]):
        wrong_length = bool(count and duration and abs(duration * rate - count) > 1)
        for from_zero, numbers in enumerate(conventions):
            if (off := error(rate, numbers)) <= tolerance:
                fitting.append(
                    (wrong_length, rate not in likely, from_zero, off > EXACT, order, rate)
                )
    if not fitting:
        raise malformed(where, "each keyframe's `time` must be its `frame` over one frame rate")
    return min(fitting)[-1]
