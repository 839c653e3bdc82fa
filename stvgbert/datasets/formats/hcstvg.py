"""HC-STVG v1 and v2: annotations, test queries and challenge submissions."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
import orjson
from pydantic import AliasChoices, Field

from stvgbert.datasets.fields import Sentence
from stvgbert.datasets.formats.context import (
    Context,
    Coordinate,
    Count,
    Entry,
    bad_entry,
    malformed,
)
from stvgbert.datasets.formats.exporting import tube_of
from stvgbert.datasets.formats.tracks import corners
from stvgbert.datasets.formats.videos import files_beneath, stem_of
from stvgbert.datasets.records import HCSTVG, HCSTVG_SECONDS, BadLine, Record, Split
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.tube import Tube

FILE_NAME = re.compile(r"(train|val|test|query)(_v[12])?\.json")
# The truth of v2's test set is private, so results are reported on its validation set.
SPLITS: dict[str, Split] = {"train": "train", "val": "test", "test": "test"}
# A submission cannot say that nothing matched; a box with no area overlaps nothing.
NO_ANSWER = Tube(0, 1, np.zeros((1, 4)))

Box = tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class Annotation(Entry):
    sentence: Sentence = Field(validation_alias=AliasChoices("caption", "English"))
    st_frame: Count
    bbox: list[Box] = Field(min_length=1)
    img_num: Count | None = None
    width: Count | None = None
    height: Count | None = None
    img_size: Annotated[list[Count], Field(min_length=2)] | None = None


class Query(Entry):
    sentence: Sentence


class Answer(Entry):
    st_frame: Count
    ed_frame: Count
    bbox: dict[int, Box]


def read(source: Path, context: Context) -> Iterator[Record | BadLine]:
    for path in _files(source) if source.is_dir() else [source]:
        entries, split = context.read_json(path), _split(path)
        if not isinstance(entries, dict):
            raise StvgbertError(f"{path} is not keyed by video name. Check the format's name.")
        for number, (name, entry) in enumerate(entries.items(), 1):
            try:
                yield _record(name, entry, split, f"{path}, entry {name!r}")
            except StvgbertError as error:
                stated = entry if isinstance(entry, dict) else {}
                sentence = stated.get("caption", stated.get("English"))
                yield bad_entry(number, error, id=name, video=name, split=split, sentence=sentence)


def _split(path: Path) -> Split | None:
    named = FILE_NAME.fullmatch(path.name.lower())
    return SPLITS.get(named[1]) if named else None


def _files(root: Path) -> list[Path]:
    files: dict[Split | None, Path] = {}
    for path in files_beneath(root):
        if FILE_NAME.fullmatch(path.name.lower()) and files.setdefault(_split(path), path) != path:
            raise StvgbertError(
                f"{files[_split(path)]} and {path} would be the same split. Keep one release of "
                f"HC-STVG in {root}."
            )
    if not files:
        raise StvgbertError(
            f"{root} holds none of train.json, test.json, train_v2.json, val_v2.json and "
            "query_v2.json. Unpack HC-STVG there."
        )
    # Queries come last, so a clip that has a label too keeps its id.
    return [files[split] for split in ("train", "test", None) if split in files]


def _record(name: str, entry: Any, split: Split | None, where: str) -> Record:
    film = PurePosixPath(name).stem.split("_", 1)[-1]
    query = Record(id=name, video=name, kind="declarative", group=film, source=HCSTVG, boxes=None)
    if isinstance(entry, str):
        return query.replace(sentence=Query.parse({"sentence": entry}, where).sentence)
    if isinstance(entry, dict) and isinstance(entry.get("bbox"), dict):
        tube = _submitted(Answer.parse(entry, where), where)
        return query.replace(
            start_frame=tube.start_frame, end_frame=tube.end_frame, boxes=tube.boxes
        )
    label = Annotation.parse(entry, where)
    height, width = label.img_size[:2] if label.img_size else (label.height, label.width)
    return query.replace(
        sentence=label.sentence,
        start_frame=label.st_frame - 1,
        end_frame=label.st_frame - 1 + len(label.bbox),
        boxes=corners(label.bbox),
        split=split,
        fps=label.img_num and label.img_num / HCSTVG_SECONDS,
        frame_count=label.img_num,
        width=width,
        height=height,
    )


def _submitted(answer: Answer, where: str) -> Tube:
    frames = range(answer.st_frame, answer.ed_frame + 1)
    if not frames or not all(frame in answer.bbox for frame in frames):
        raise malformed(where, "`bbox` needs a box on each frame from st_frame to ed_frame")
    tube = Tube(frames.start - 1, answer.ed_frame, np.array([answer.bbox[f] for f in frames]))
    return Tube.empty() if tube.span == NO_ANSWER.span and not tube.boxes.any() else tube


def write(records: Iterable[Record], out: Path, context: Context) -> None:
    """A challenge submission."""
    answers = {}
    for record in records:
        # The benchmark's own name for the clip, even if the copy here has another extension.
        own = record.source == HCSTVG and stem_of(record.id) == stem_of(record.video)
        name = record.id if own else PurePosixPath(record.video).name
        if name in answers:
            raise StvgbertError(
                f"Record {record.id!r} is the second for {name!r}, and a submission holds one "
                "answer per video name. Keep one."
            )
        if record.boxes is None and not record.absent:
            raise StvgbertError(
                f"Record {record.id!r} has no boxes. Convert the output of `stvgbert predict`."
            )
        tube = tube_of(record)
        if tube is None:
            context.note("Empty predictions, written as one frame with an empty box", record.id)
            tube = NO_ANSWER
        boxes = enumerate(tube.boxes.tolist(), tube.start_frame + 1)
        answers[name] = {
            "st_frame": tube.start_frame + 1,
            "ed_frame": tube.end_frame,
            "bbox": {str(frame): box for frame, box in boxes},
        }
    with atomic(out) as scratch:
        scratch.write_bytes(orjson.dumps(answers))
