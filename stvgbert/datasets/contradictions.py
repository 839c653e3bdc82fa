"""Measurements of labels that disagree with each other, or with themselves, after hand editing."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.datasets.measurements import Row
from stvgbert.datasets.records import Record, wording
from stvgbert.video.probe import probe

SECONDS_TOLERANCE = 1.5
"""In frames."""


def measure_denials(records: Sequence[Record]) -> dict[int, Row]:
    """By position, the absent labels whose video or segment holds a label for the same sentence."""
    present: dict[tuple[str, ...], list[tuple[str, int, int]]] = {}
    for record in records:
        if record.is_label and record.span and not record.answer_fault():
            present.setdefault(_question(record), []).append((record.id, *record.span))
    denials = {}
    for at, record in enumerate(records):
        if record.absent and not record.answer_fault():
            first, last = record.segment or (0, float("inf"))
            for name, start, end in present.get(_question(record), []):
                if first <= start < end <= last:
                    denials[at] = {"found_by": repr(name)}
    return denials


def measure_seconds(record: Record, video: VideoFacts, path: Path) -> Row:
    """Which of the record's times in seconds are not those of its frames."""
    if not (span := record.span) or not 0 <= span[0] < span[1] <= video.frame_count:
        return {}
    tolerance, found = SECONDS_TOLERANCE / video.fps, []
    ends = zip(("start", "end"), span, (record.start_seconds, record.end_seconds), strict=True)
    for name, frame, seconds in ends:
        if seconds is None or abs(seconds - frame / video.fps) <= tolerance:
            continue
        # The frame rate may vary, so only the video's own times can settle it.
        times = probe(path).times
        if frame < len(times) and abs(seconds - times[frame]) > tolerance:
            found.append(
                f"{name}_seconds {seconds:g} is at frame {abs(times - seconds).argmin()}, "
                f"but {name}_frame is {frame}"
            )
    return {"stray_seconds": "; ".join(found) or None}


def _question(record: Record) -> tuple[str, ...]:
    return posixpath.normpath(record.video), *wording(record.sentence)
