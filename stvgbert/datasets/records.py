"""The tube record, and the JSON Lines files that hold it."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import orjson
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.settings import explain
from stvgbert.tube import Boxes, Span, Tube

ANNOTATIONS = "annotations.jsonl"
MAX_RECORD_BYTES = 64 * 2**20
MAX_FRAME = 10**8

Split = Literal["train", "val", "test"]
Kind = Literal["declarative", "interrogative"]
Frame = Annotated[int, Field(ge=-MAX_FRAME, le=MAX_FRAME)]


def _as_boxes(value: Any) -> Boxes:
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value, dtype=float).reshape(-1, 4)
    try:
        if isinstance(value, list) and set(map(len, value)) <= {4}:
            return np.fromiter(chain.from_iterable(value), float, 4 * len(value)).reshape(-1, 4)
    except (TypeError, ValueError):
        pass
    raise ValueError("must be a list of [x1, y1, x2, y2] numbers")


class Record(BaseModel):
    """A label, a prediction or a query. Only types are checked here; `validate` checks sense."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str
    video: str = ""
    sentence: str = ""
    start_frame: Frame | None = None
    end_frame: Frame | None = None
    split: Split | None = None
    kind: Kind | None = None
    segment: tuple[Frame, Frame] | None = None
    group: str | None = None
    fps: float | None = None
    frame_count: Frame | None = None
    width: int | None = None
    height: int | None = None
    source: str | None = None
    score: float | None = None
    start_seconds: float | None = None
    end_seconds: float | None = None
    boxes: Annotated[Boxes, PlainValidator(_as_boxes)] | None = Field(None, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.to_json() == other.to_json()

    @property
    def span(self) -> Span | None:
        """None for a query, which has no answer yet."""
        if self.start_frame is None or self.end_frame is None:
            return None
        return self.start_frame, self.end_frame

    def tube(self) -> Tube:
        if self.span is None or self.boxes is None:
            raise StvgbertError(f"Record {self.id!r} needs start_frame, end_frame and boxes.")
        try:
            return Tube(*self.span, self.boxes, self.score or 0.0)
        except ValueError as error:
            raise StvgbertError(f"Record {self.id!r}: {error}. end_frame is exclusive.") from None

    def replace(self, **fields: Any) -> Self:
        """A copy with other values, which are trusted to have the right types."""
        return self.model_copy(update=fields)

    def unanswered(self) -> Self:
        """This record as a query: all that a system may see of it."""
        answer = ("start_frame", "end_frame", "boxes", "score", "start_seconds", "end_seconds")
        return self.replace(**dict.fromkeys(answer))

    def answered(self, tube: Tube) -> Self:
        """This record with `tube` in place of whatever answer it held."""
        return self.replace(
            start_frame=tube.start_frame,
            end_frame=tube.end_frame,
            boxes=np.ascontiguousarray(tube.boxes.round(2)),
            score=round(tube.score, 4),
            start_seconds=round(tube.start_seconds, 3),
            end_seconds=round(tube.end_seconds, 3),
        )

    def to_json(self) -> bytes:
        stated = {name: value for name, value in self.__dict__.items() if value is not None}
        return orjson.dumps(stated, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass(frozen=True)
class BadLine:
    """A line that is no record. `fields` holds whatever could be read of it."""

    number: int
    reason: str
    fields: dict[str, Any]


def scan_records(path: Path) -> Iterator[Record | BadLine]:
    """Every line of a file in order, going on past bad ones."""
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_BYTES), b""), 1):
            if len(line) == MAX_RECORD_BYTES:
                raise StvgbertError(
                    f"{path}, line {number}: a record may take {MAX_RECORD_BYTES >> 20} MiB at "
                    "most. Write one JSON object per line."
                )
            if line := line.removeprefix(codecs.BOM_UTF8).strip():
                yield _parse(line, number)


def _parse(line: bytes, number: int) -> Record | BadLine:
    try:
        fields = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        return BadLine(number, f"not one JSON object in UTF-8 ({error.msg})", {})
    if not isinstance(fields, dict):
        return BadLine(number, "not a JSON object; write one record per line", {})
    try:
        return Record.model_validate(fields)
    except ValidationError as error:
        return BadLine(number, explain(error), fields)


def iter_records(path: Path) -> Iterator[Record]:
    """Every record of a file, stopping with an error at the first bad line."""
    for item in scan_records(path):
        if isinstance(item, BadLine):
            name = f" (record {item.fields['id']!r})" if "id" in item.fields else ""
            raise StvgbertError(
                f"{path}, line {item.number}{name}: {item.reason}. Correct or remove that line."
            )
        yield item


def read_records(path: Path) -> list[Record]:
    return list(iter_records(path))


def write_records(path: Path, records: Iterable[Record]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.writelines(record.to_json() + b"\n" for record in records)
