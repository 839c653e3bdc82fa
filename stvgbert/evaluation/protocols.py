"""The field's three ways of scoring, which differ only in the frames that they count."""

from functools import lru_cache

import numpy as np

from stvgbert.datasets.records import HCSTVG, HCSTVG_SECONDS, Record
from stvgbert.errors import StvgbertError
from stvgbert.limits import MAX_LISTED_FRAMES
from stvgbert.tube import Indices, Span

PROTOCOLS = ("official", "tubedetr", "stcat")
TUBEDETR_FPS = 5
TUBEDETR_MAX_FRAMES = 200


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise StvgbertError(f"There is no protocol {protocol!r}. Use {', '.join(PROTOCOLS)}.")


def true_span(protocol: str, span: Span) -> Span:
    """STCAT's scorer, which CG-STVG and TA-STVG reuse, drops the last true frame."""
    return (span[0], span[1] - 1) if protocol == "stcat" else span


def counted_frames(protocol: str, truth: Record, prediction: Record) -> Indices | None:
    """The frames on which boxes are compared, or None for all of them."""
    if protocol != "tubedetr":
        return None
    frame_count = truth.frame_count or prediction.frame_count
    if truth.source == HCSTVG and frame_count:
        _check_length(truth, frame_count)
        # TubeDETR reads HC-STVG's 1-based frame numbers as if they were 0-based.
        return _tubedetr_samples(0, frame_count, frame_count / HCSTVG_SECONDS) - 1
    fps = truth.fps or prediction.fps or 0
    start, end = truth.segment or (0, frame_count or 0)
    if fps <= 0 or end <= start:
        raise StvgbertError(
            f"Record {truth.id!r}: the tubedetr protocol samples frames by time. State fps and "
            "frame_count in the truth or in the prediction."
        )
    _check_length(truth, end - start)
    return _tubedetr_samples(start, end, fps)


def _check_length(truth: Record, frames: int) -> None:
    if not 0 < frames <= MAX_LISTED_FRAMES:
        raise StvgbertError(
            f"Record {truth.id!r}: the tubedetr protocol samples from 1 to {MAX_LISTED_FRAMES:,} "
            f"frames, not {frames:,}. Correct frame_count or segment, or use another protocol."
        )


@lru_cache(maxsize=1024)
def _tubedetr_samples(start: int, end: int, fps: float) -> Indices:
    frames = np.arange(start, end)
    kept = frames[np.diff(np.floor(frames * (TUBEDETR_FPS / fps)), prepend=-np.inf) > 0]
    if len(kept) > TUBEDETR_MAX_FRAMES:
        return kept[np.arange(TUBEDETR_MAX_FRAMES) * len(kept) // TUBEDETR_MAX_FRAMES]
    return kept
