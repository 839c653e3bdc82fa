"""MOTChallenge sequences, with sentences in a side file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import orjson
from pydantic import BeforeValidator, Field

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.formats.context import (
    Context,
    Coordinate,
    Count,
    Entry,
    Index,
    Rate,
    malformed,
)
from stvgbert.datasets.formats.exporting import file_name, new_folder, tube_of
from stvgbert.datasets.formats.keyframes import Stretch
from stvgbert.datasets.formats.review import ReturnedTrack, offer_field, read_offer
from stvgbert.datasets.formats.tracks import (
    DECIMALS,
    LABEL,
    carried_fields,
    corners,
    of_their_video,
    sizes,
    unpack,
)
from stvgbert.datasets.formats.videos import files_beneath
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.tube import box_area, clip_boxes

TRUTH = "gt.txt"
INFO = "seqinfo.ini"
SENTENCES = "sentences.json"
INFO_KEYS = {
    "fps": "frameRate",
    "frame_count": "seqLength",
    "width": "imWidth",
    "height": "imHeight",
}
ROW_FORMAT = "%d,%d,%.12g,%.12g,%.12g,%.12g,1,1,1"
"""The last three columns say: not ignored, the first class, fully visible."""
MAX_COLUMNS = 10
NO_TRACK = -1
# The comma comes last, so that a decimal comma is refused and never shifts the columns.
SEPARATORS = (";", "\t", ",")

Rows = dict[int, tuple[float, float, float, float]]
"""A track's left, top, width and height, by native frame."""


class Row(Entry):
    # Through float, since NumPy saves whole numbers as 1.0e+00.
    frame: Annotated[Index, BeforeValidator(float)]
    track: Annotated[int, Field(ge=NO_TRACK), BeforeValidator(float)]
    left: Coordinate
    top: Coordinate
    width: Coordinate
    height: Coordinate
    confidence: float = 1


class Info(Entry):
    video: str
    fps: Rate | None = None
    frame_count: Count | None = None
    width: Count | None = None
    height: Count | None = None


def read(source: Path, context: Context) -> Iterator[Record]:
    files = (
        [p for p in files_beneath(source) if p.name.lower() == TRUTH]
        if source.is_dir()
        else [source]
    )
    if not files:
        raise StvgbertError(
            f"{source} holds no {TRUTH}. Name a sequence's folder or its file, unzipped."
        )
    for path in files:
        folder = path.absolute().parent
        folder = folder.parent if folder.name == "gt" else folder
        name = folder.name if path.name.lower() == TRUTH else path.stem
        info = _info(folder / INFO, name, context)
        tracks, sentences = _tracks(path, context), _sentences(folder / SENTENCES, context)
        for_added = of_their_video(sentences.values())
        for track in dict.fromkeys([*sentences, *tracks]):
            where = f"{folder / SENTENCES}, track {track}"
            carried = sentences.get(track, "")
            carried = for_added | {"sentence": carried} if isinstance(carried, str) else carried
            record = unpack(carried, track, where, **info.model_dump())
            stretches, offer = _stretches(tracks.get(track, {})), read_offer(carried, where)
            records = ReturnedTrack(record, stretches, offer, record.reviewed).records(context)
            exported_by_us = "id" in carried
            yield from records if exported_by_us else (_clipped(r, context) for r in records)


def _info(path: Path, name: str, context: Context) -> Info:
    lines = context.read_text(path).splitlines() if path.is_file() else []
    pairs = (re.sub(r"\s[;#].*", "", line).partition("=") for line in lines)
    stated = {key.strip().lower(): value.strip(' "') for key, _, value in pairs}
    facts = {fact: stated.get(key.lower()) or None for fact, key in INFO_KEYS.items()}
    return Info.parse({"video": stated.get("name") or name, **facts}, path)


def _sentences(path: Path, context: Context) -> dict[str, Any]:
    content = context.read_json(path) if path.is_file() else {}
    if not isinstance(content, dict):
        raise malformed(path, 'it must map track ids to sentences, as in {"1": "The man sits."}')
    return content


def _tracks(path: Path, context: Context) -> dict[str, Rows]:
    tracks: dict[int, Rows] = {}
    for number, line in enumerate(context.read_text(path).splitlines(), 1):
        separator = next((mark for mark in SEPARATORS if mark in line), None)
        cells = [cell.strip(' "') for cell in line.strip().rstrip(",;").split(separator)]
        if not any(cells) or re.match(r"#|frame", cells[0], re.IGNORECASE):
            continue
        where = f"{path}, line {number}"
        if len(cells) > MAX_COLUMNS:
            raise malformed(
                where, f"it has {len(cells)} columns, and MOT has {MAX_COLUMNS} at most"
            )
        row = Row.parse(dict(zip(Row.model_fields, cells, strict=False)), where)
        if row.frame == 0:
            raise StvgbertError(
                f"{where} is on frame 0, but MOT counts frames from 1. If this file counts from 0, "
                "add 1 to the frame of every row."
            )
        if row.track == NO_TRACK:
            context.note("Rows left out, since they belong to no track", where)
            continue
        if row.confidence == 0:
            context.note("Rows left out, being marked to ignore", where)
            continue
        rows = tracks.setdefault(row.track, {})
        if row.frame - 1 in rows:
            raise malformed(where, f"track {row.track} has two boxes on frame {row.frame}")
        rows[row.frame - 1] = row.left, row.top, row.width, row.height
    return {str(track): tracks[track] for track in sorted(tracks)}


def _stretches(rows: Rows) -> list[Stretch]:
    frames = np.array(sorted(rows), dtype=np.int64)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1) if rows else []
    return [
        Stretch(run, corners([rows[frame] for frame in run]), (int(run[0]), int(run[-1]) + 1))
        for run in runs
    ]


def _clipped(record: Record, context: Context) -> Record:
    """MOT boxes enclose the whole body, even far outside the picture. Ours stop at its edge."""
    if record.boxes is None or not (record.width and record.height):
        return record
    clipped = clip_boxes(record.boxes, record.width, record.height)
    # A box wholly outside may belong to another video, so it is left for `validate` to name.
    clipped = np.where(box_area(clipped)[:, None] > 0, clipped, record.boxes)
    if (clipped != record.boxes).any():
        context.note("Tracks whose boxes were clipped to the picture", record.id)
    return record.replace(boxes=clipped)


def write(records: Iterable[Record], out: Path, context: Context) -> None:
    """A folder with one sequence for each video."""
    with new_folder(out) as folder:
        for video, on_video in by_video(records).items():
            _write_sequence(on_video, folder / file_name(video), context)


def _write_sequence(records: list[Record], folder: Path, context: Context) -> None:
    tables, sentences = [np.zeros((0, 6))], {}
    for track, record in enumerate(records, 1):
        tube = tube_of(record)
        sentences[track] = {"sentence": record.sentence, **carried_fields(record, context)}
        sentences[track] |= offer_field(record, tube, with_keyframes=True)
        if tube:
            frames, tracks = np.arange(*tube.span) + 1, np.full(len(tube), track)
            tables.append(np.column_stack([frames, tracks, sizes(tube.boxes).round(DECIMALS)]))
    rows = np.concatenate(tables)
    described = context.videos.described(records[0])
    facts = {key: getattr(described, fact) for fact, key in INFO_KEYS.items()}
    info = [f"{key}={value:.10g}" for key, value in facts.items() if value]
    files = {
        "gt/labels.txt": [LABEL],
        INFO: ["[Sequence]", f"name={folder.name}", *info],
    }
    (folder / "gt").mkdir(parents=True)
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    with (folder / "gt" / TRUTH).open("w", encoding="utf-8") as file:
        np.savetxt(file, rows[rows[:, 0].argsort(kind="stable")], ROW_FORMAT)
    options = orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE
    (folder / SENTENCES).write_bytes(orjson.dumps(sentences, option=options))
