"""Narrowing the time that a candidate is in view to the part that the sentence tells of."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from stvgbert.language.cues import Cues
from stvgbert.systems.zero_shot.candidates import Candidate
from stvgbert.systems.zero_shot.company import Company
from stvgbert.systems.zero_shot.ranking import CLEAR_SPEED, HEADINGS
from stvgbert.tube import Span
from stvgbert.video.sampling import span_of

EVENT_SECONDS = 5.0
"""How long entering, leaving or stopping is taken to last."""
LONG_SECONDS = 3.0
"""A shorter lull at either end is not cut off."""
STEADY_SAMPLES = 5
SURELY_TOGETHER = 0.5
"""A partner that is never this near was probably not detected, and says nothing of time."""


def narrow(
    candidate: Candidate, cues: Cues, needed: Company | None, times: NDArray[np.float64]
) -> Span:
    """`needed` is a partner that it must be with. With several cues, the span covers them all."""
    seconds = times[candidate.frames]
    parts = []
    if "enters" in cues.events:
        parts.append((seconds[0], seconds[0] + EVENT_SECONDS))
    if "leaves" in cues.events:
        parts.append((seconds[-1] - EVENT_SECONDS, seconds[-1]))
    if "stops" in cues.events:
        parts.append(_stop(seconds, candidate.path))
    if cues.direction and not cues.events & {"enters", "leaves"}:
        parts.append(_travel(seconds, candidate.path @ HEADINGS[cues.direction]))
    if needed:
        parts.append(_together(seconds, needed.nearness(candidate)))
    if not parts:
        return candidate.span
    inside = np.flatnonzero((np.min(parts) <= seconds) & (seconds <= np.max(parts)))
    return span_of(candidate.frames, inside[0], inside[-1], candidate.span)


def _together(seconds: NDArray[np.float64], nearness: NDArray[np.float64]) -> tuple[float, float]:
    steady = uniform_filter1d(nearness, STEADY_SAMPLES, mode="nearest")
    if steady.max() < SURELY_TOGETHER:
        return seconds[0], seconds[-1]
    together = seconds[steady >= SURELY_TOGETHER / 2]
    return together[0], together[-1]


def _travel(seconds: NDArray[np.float64], along: NDArray[np.float64]) -> tuple[float, float]:
    """The stretch that gains most ground on a slow drift in the same direction."""
    lead = along - CLEAR_SPEED / 2 * seconds
    gains = lead - np.minimum.accumulate(lead)
    last = int(gains.argmax())
    if gains[last] < 1:
        return seconds[0], seconds[-1]
    start, end = seconds[lead[: last + 1].argmin()], seconds[last]
    return (
        start if start - seconds[0] > LONG_SECONDS else seconds[0],
        end if seconds[-1] - end > LONG_SECONDS else seconds[-1],
    )


def _stop(seconds: NDArray[np.float64], path: NDArray[np.float64]) -> tuple[float, float]:
    """Around the moment when it slows most, from the second before to the second after."""
    before, after = (
        np.linalg.norm([np.interp(seconds + shift, seconds, way) - way for way in path.T], axis=0)
        for shift in (-1, 1)
    )
    slowing = np.where(seconds + 1 <= seconds[-1], before - after, 0)
    if slowing.max() < CLEAR_SPEED:
        return seconds[0], seconds[-1]
    moment = seconds[slowing.argmax()]
    return moment - EVENT_SECONDS / 2, moment + EVENT_SECONDS / 2
