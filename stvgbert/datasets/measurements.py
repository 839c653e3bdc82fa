"""What the suite judges: one row of measurements for each record."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stvgbert.datasets.dataset import VideoFacts
from stvgbert.datasets.expectations import FRAME_COUNT_TOLERANCE
from stvgbert.datasets.recordings import given_split, recordings
from stvgbert.datasets.records import TUBE_FIELDS, Record
from stvgbert.tube import Boxes, Span

Row = dict[str, Any]


def measure(record: Record, video: VideoFacts | None) -> Row:
    """A measurement is left out where it has no meaning, so one fault fails one check."""
    row: Row = {
        "id": record.id,
        "id_length": len(record.id.strip()),
        "video": record.video,
        "video_length": len(record.video),
        "sentence_length": len(record.sentence.strip()),
    }
    if record.absent:
        stated = [name for name in TUBE_FIELDS if getattr(record, name) is not None]
        row["stated_beside_absent"] = ", ".join(stated) or None
    elif not record.is_query:
        row["span_ends"] = (record.start_frame is not None) + (record.end_frame is not None)
    if segment := record.segment:
        end = min(segment[1], video.frame_count) if video else segment[1]
        row |= {"segment": _shown(segment), "segment_length": _length((segment[0], end))}
    if video:
        row |= _stated_facts(record, video)
    if (span := record.span) and not record.absent:
        row |= {"span": _shown(span), "span_length": _length(span)}
        if _length(span):
            row |= _answer(record, span, video)
    return row


def measure_leaks(records: Sequence[Record], videos: Mapping[str, VideoFacts]) -> dict[int, Row]:
    """By position, the records whose recording also lies in a more guarded split."""
    leaks = {}
    for positions in recordings(records, videos):
        kept = given_split(records[at] for at in positions)
        other = next(records[at].video for at in positions if records[at].split == kept)
        for at in positions:
            if records[at].split not in (None, kept):
                leaks[at] = {"split": records[at].split, "other_split": kept, "other_video": other}
    return leaks


def _shown(span: Span) -> str:
    return f"[{span[0]}, {span[1]})"


def _length(span: Span) -> int:
    return span[1] - span[0] if 0 <= span[0] < span[1] else 0


def _stated_facts(record: Record, video: VideoFacts) -> Row:
    width, height = record.width or video.width, record.height or video.height
    frames = record.frame_count or video.frame_count
    row: Row = {
        "frames": video.frame_count,
        "size": f"{video.width} x {video.height}",
        "stated_frames": frames,
        "stated_size": f"{width} x {height}",
        "frame_count_error": abs(frames - video.frame_count),
    }
    if record.boxes is not None:
        row["size_error"] = float(max(abs(width - video.width), abs(height - video.height)))
    return row


def _answer(record: Record, span: Span, video: VideoFacts | None) -> Row:
    start, end = span
    row: Row = {}
    if record.segment and _length(record.segment):
        row["frames_outside_segment"] = max(record.segment[0] - start, end - record.segment[1])
    if video:
        past_end = end - video.frame_count
        # Decoders disagree by a frame or two, which shows only where the labels state their count.
        miscounted = end <= (record.frame_count or 0) and past_end <= FRAME_COUNT_TOLERANCE
        trimmed = miscounted and start < video.frame_count
        row["frames_trimmed" if trimmed else "frames_past_end"] = past_end
    if (boxes := record.boxes) is not None:
        row |= {"box_count": len(boxes), "spare_boxes": len(boxes) - (end - start)}
        if len(boxes):
            row |= _boxes(boxes, start, video)
    return row


def _boxes(boxes: Boxes, start: int, video: VideoFacts | None) -> Row:
    sides = np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
    # The suite takes NaN for a missing value, and would let it pass.
    sides[~np.isfinite(sides)] = 0
    thinnest = int(sides.argmin())
    row: Row = {"thinnest_side": float(sides[thinnest]), "thinnest_frame": start + thinnest}
    if sides[thinnest] <= 0:
        return row
    row["largest_coordinate"] = float(np.abs(boxes).max())
    size = (video.width, video.height) if video else ()
    if size and (boxes.min() < 0 or (boxes[:, 2:] > size).any()):
        near, far = boxes[:, :2] / size, boxes[:, 2:] / size
        overshoot = np.maximum(-near, far - 1).max(axis=1)
        overshoot[((near >= 1) | (far <= 0)).any(axis=1)] = 1  # Clipping would leave nothing.
        row |= {
            "overshoot": float(overshoot.max()),
            "outermost_frame": start + int(overshoot.argmax()),
            "boxes_clipped": int((overshoot > 0).sum()),
        }
    return row
