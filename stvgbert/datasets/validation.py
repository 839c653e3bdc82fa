"""One pass over a dataset that lists every problem, mends small ones and sets the rest aside."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from stvgbert.datasets.contradictions import measure_denials, measure_seconds
from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.datasets.expectations import RECORD_CHECKS, VIDEO_CHECKS, Check, failing_rows
from stvgbert.datasets.formats.benchmarks import read_benchmark
from stvgbert.datasets.inspection import inspect_videos
from stvgbert.datasets.measurements import Row, measure, measure_leaks
from stvgbert.datasets.records import (
    ANNOTATIONS,
    HCSTVG,
    HOW_TO_SAY_REVIEWED,
    BadLine,
    Record,
    scan_records,
)
from stvgbert.errors import StvgbertError
from stvgbert.tube import clip_boxes

Entry = Record | BadLine
CHECKS = RECORD_CHECKS + VIDEO_CHECKS
SUMMARY = (
    "Records: {records}. Usable: {usable} (queries: {queries}, absent: {absent}). "
    "Rejected tubes: {rejected}. "
    "Set aside: {set_aside}. Videos: {videos}. Boxes clipped: {boxes_clipped}."
)


@dataclass(frozen=True)
class Problem:
    check: str
    file: str
    record: str
    fault: str
    remedy: str
    set_aside: bool
    """False where the record stays in use."""

    def __str__(self) -> str:
        return f"{self.file}, record {self.record!r}: {self.fault}. {self.remedy}"


@dataclass(frozen=True)
class Validation:
    dataset: Dataset
    problems: list[Problem]
    boxes_clipped: int
    unreviewed: list[str]
    """The ids of the predictions that nobody has reviewed. The dataset holds them as queries."""

    def to_json(self) -> dict[str, Any]:
        usable, set_aside = len(self.dataset.records), len(self.dataset.set_aside)
        rejected = len(self.dataset.rejected)
        failed = Counter(problem.check for problem in self.problems)
        return {
            "records": usable + rejected + set_aside,
            "usable": usable,
            "queries": sum(record.is_query for record in self.dataset.records),
            "absent": sum(bool(record.absent) for record in self.dataset.records),
            "unreviewed": self.unreviewed,
            "rejected": rejected,
            "set_aside": set_aside,
            "videos": len(self.dataset.videos),
            "boxes_clipped": self.boxes_clipped,
            "checks": {check.name: failed[check.name] for check in CHECKS},
            "problems": [asdict(problem) for problem in self.problems],
        }

    def __str__(self) -> str:
        """A line for each problem, with the grave ones last, where they are seen."""
        problems = sorted(self.problems, key=lambda problem: problem.set_aside)
        lines = [f"{'Set aside' if one.set_aside else 'Kept'}: {one}" for one in problems]
        if self.unreviewed:
            lines.append(
                f'Not labels: {len(self.unreviewed)} prediction(s) say "reviewed": false, such as '
                f"{self.unreviewed[0]!r}, and count as queries. {HOW_TO_SAY_REVIEWED}"
            )
        return "\n".join([*lines, SUMMARY.format_map(self.to_json())])


def read_entries(
    root: Path, format: Literal["tubes", "vidstg", "hcstvg"] = "tubes"
) -> Iterable[Entry]:
    """A dataset folder's records, and its lines that are none."""
    if format != "tubes":
        return read_benchmark(format, root)
    require_annotations(root)
    return scan_records(root / ANNOTATIONS)


def require_annotations(root: Path) -> None:
    if not root.is_dir():
        raise StvgbertError(f"{root} is not a folder. Give the one that holds {ANNOTATIONS}.")
    if not (root / ANNOTATIONS).is_file():
        raise StvgbertError(
            f"{root} has no {ANNOTATIONS}, so no labels yet. Search its videos first, and save the "
            f'hits as {root / ANNOTATIONS}. Correct them, and set "reviewed": true on each. If it '
            "is VidSTG or HC-STVG as downloaded, give its format instead."
        )


def check_records(entries: Iterable[Entry]) -> list[Problem]:
    """The problems that show without opening a video."""
    listed = list(entries)
    records = [_as_record(entry) for entry in listed]
    found = _problems(records, _rows(listed, records, {}, {}), RECORD_CHECKS, None)
    return [problem for problems in found for problem in problems]


def validate(root: Path, entries: Iterable[Entry], cache: Path | None = None) -> Validation:
    """Check records and videos. `cache` is a folder that remembers what videos showed."""
    listed = list(entries)
    if not listed:
        raise StvgbertError(f"{root} holds no records. Add some to its annotations.")
    records = [_as_record(entry) for entry in listed]
    videos, faults = inspect_videos(root, {r.video for r in records if r.video}, cache)
    rows = _rows(listed, records, videos, faults)
    for record, row in zip(records, rows, strict=True):
        if record.is_label and record.video in videos:
            row |= measure_seconds(record, videos[record.video], root / record.video)
    usable, set_aside, problems, boxes_clipped = [], [], [], 0
    each = zip(records, rows, _problems(records, rows, CHECKS, root), strict=True)
    for record, row, found in each:
        if grave := [problem for problem in found if problem.set_aside]:
            set_aside.append(record.replace(boxes=None))
        else:
            usable.append(_mended(record, videos[record.video], "boxes_clipped" in row))
            boxes_clipped += row.get("boxes_clipped", 0)
        problems += grave or found
    used = {record.video: videos[record.video] for record in usable}
    rejected = [record for record in usable if record.rejected and record.span]
    usable = [record for record in usable if record.is_label or record.is_query]
    unreviewed = [one.id for one in listed if isinstance(one, Record) and one.is_unreviewed]
    dataset = Dataset(root, usable, used, set_aside, rejected)
    return Validation(dataset, problems, boxes_clipped, unreviewed)


def _as_record(entry: Entry) -> Record:
    """A bad line keeps its sound fields, so that it is counted in its own split and kind."""
    if isinstance(entry, Record):
        return entry.unanswered() if entry.is_unreviewed else entry
    fields = {"id": f"line {entry.number}"}
    for name in ("id", "video", "sentence", "split", "kind", "group", "source"):
        with suppress(KeyError, ValidationError):
            Record.model_validate(fields | {name: entry.fields[name]})
            fields[name] = entry.fields[name]
    return Record.model_validate(fields)


def _rows(
    entries: Sequence[Entry],
    records: Sequence[Record],
    videos: Mapping[str, VideoFacts],
    faults: Mapping[str, str],
) -> list[Row]:
    leaks, denials = measure_leaks(records, videos), measure_denials(records)
    rows = []
    for position, (entry, record) in enumerate(zip(entries, records, strict=True)):
        if isinstance(entry, BadLine):
            row = _unreadable(entry)
        else:
            row = measure(record, videos.get(record.video))
            row |= leaks.get(position, {}) | denials.get(position, {})
        if record.video in faults:
            row["video_fault"], _, row["video_remedy"] = faults[record.video].rpartition(". ")
        rows.append(row)
    return rows


def _unreadable(line: BadLine) -> Row:
    if line.file:
        fault, remedy = f"line {line.number}: {line.reason}", "Correct or remove that line"
    else:
        fault, _, remedy = line.reason.rpartition(". ")
    return {"unreadable": fault or remedy, "line_remedy": f"{remedy}."}


def _problems(
    records: Sequence[Record], rows: Sequence[Row], checks: Sequence[Check], root: Path | None
) -> list[list[Problem]]:
    """Each record's problems, with paths that lead from `root`."""
    labels = ANNOTATIONS if root and (root / ANNOTATIONS).is_file() else None
    problems: list[list[Problem]] = [[] for _ in records]
    for check, failing in zip(checks, failing_rows(rows, checks), strict=True):
        for at in failing:
            fault, remedy = check.fault.format_map(rows[at]), check.remedy.format_map(rows[at])
            record, file = records[at], labels or _origin(records[at])
            if check.column == "video_fault":
                file = record.video
            elif check.column == "unreadable" and root:
                fault = fault.replace(f"{root}{os.sep}", "")
            problem = Problem(check.name, file, record.id, fault, remedy, check.sets_aside)
            problems[at].append(problem)
    return problems


def _origin(record: Record) -> str:
    return f"the {record.source} annotations" if record.source else ANNOTATIONS


def _mended(record: Record, video: VideoFacts, clip: bool) -> Record:
    """The record with its video's true facts, and cut to that video's frames and picture."""
    count = video.frame_count
    fields: dict[str, Any] = {"fps": video.fps, "width": video.width, "height": video.height}
    fields["frame_count"] = (record.source == HCSTVG and record.frame_count) or count
    if record.segment:
        fields["segment"] = record.segment[0], min(record.segment[1], count)
    if record.span:
        fields["end_frame"] = min(record.span[1], count)
        if record.boxes is not None:
            boxes = record.boxes[: count - record.span[0]]
            fields["boxes"] = clip_boxes(boxes, video.width, video.height) if clip else boxes
    return record.replace(**fields)
