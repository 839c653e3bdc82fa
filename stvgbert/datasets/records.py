"""The tube record, and the JSON Lines files that hold it."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from stvgbert.datasets.fields import BoxList, Sentence, Whole, as_word
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.limits import MAX_JSON_DEPTH, MAX_RECORD_BYTES
from stvgbert.settings import explain
from stvgbert.tube import Span, Tube

ANNOTATIONS = "annotations.jsonl"
HCSTVG_SECONDS = 20
HCSTVG = "hcstvg"
"""The `source` whose `frame_count` is the annotators' own, on which one protocol depends."""
HOW_FRAMES_COUNT = "Count frames from 0, and make end_frame the first one after the span."
HOW_TO_SAY_ABSENT = 'If nothing fits the sentence, write "absent": true and no frames or boxes.'
HOW_TO_SAY_REVIEWED = 'Once you have checked or corrected one, change it to "reviewed": true.'
TOO_DEEP = f"lists and objects may be nested {MAX_JSON_DEPTH} deep at most"
ABSENT_WITH_TUBE = (
    "is marked absent, but has frames or boxes. Remove absent if the target is there, and "
    "otherwise remove start_frame, end_frame and boxes."
)
TUBE_FIELDS = ("start_frame", "end_frame", "boxes")
PREDICTION_FIELDS = ("score", "model", "start_seconds", "end_seconds")
REVIEW_FIELDS = ("absent", "rejected", "reviewed")

Split = Literal["train", "val", "test"]
Kind = Literal["declarative", "interrogative"]


class Record(BaseModel):
    """A label, a prediction or a query. Only types are checked here; `validate` checks sense."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str
    video: str = ""
    sentence: Sentence = ""
    start_frame: Whole | None = None
    end_frame: Whole | None = None
    absent: bool | None = None
    """True for truth which says that nothing in the video, or its segment, fits the sentence."""
    rejected: bool | None = None
    """True where a person says that this tube is not what the sentence means. Another may be."""
    reviewed: bool | None = None
    """False on a prediction, until a person has checked it. A label need not state it."""
    split: Annotated[Split | None, BeforeValidator(as_word)] = None
    kind: Annotated[Kind | None, BeforeValidator(as_word)] = None
    segment: tuple[Whole, Whole] | None = None
    group: str | None = None
    fps: float | None = None
    frame_count: Whole | None = None
    width: Whole | None = None
    height: Whole | None = None
    source: str | None = None
    score: float | None = None
    model: str | None = None
    """The model that gave this prediction."""
    start_seconds: float | None = None
    end_seconds: float | None = None
    boxes: BoxList | None = Field(default=None, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.to_json() == other.to_json()

    @property
    def span(self) -> Span | None:
        """None for a query, which has no answer yet, and for absent truth."""
        if self.start_frame is None or self.end_frame is None:
            return None
        return self.start_frame, self.end_frame

    @property
    def is_query(self) -> bool:
        """Whether it holds no part of an answer. Absent truth is an answer."""
        return not (self.absent or self.rejected) and self._has_no_tube

    @property
    def is_unreviewed(self) -> bool:
        """Whether it is a prediction that nobody has checked. Only people mark absent or reject."""
        return self.reviewed is False and not (self.is_query or self.absent or self.rejected)

    @property
    def is_label(self) -> bool:
        """Whether it is truth: a span, a tube or absent, which a person gave or checked."""
        return bool(self.absent) or not (self.is_query or self.is_unreviewed or self.rejected)

    @property
    def confidence(self) -> float:
        """How far training trusts it: a label fully, and a teacher's answer by its score."""
        return min(max(self.score or 0.0, 0.0), 1.0) if self.is_unreviewed else 1.0

    @property
    def _has_no_tube(self) -> bool:
        return self.start_frame is None and self.end_frame is None and self.boxes is None

    def answer_fault(self) -> str | None:
        """Why this record is not a span, a tube, the empty answer or absent truth, if it is not."""
        if self.absent:
            return None if self._has_no_tube else f"Record {self.id!r} {ABSENT_WITH_TUBE}"
        start, end = self.start_frame, self.end_frame
        if start is None or end is None:
            return f"Record {self.id!r} has no span. Give start_frame and end_frame."
        if not (0 <= start < end or start == end == 0):
            fault = "are no span"
        elif self.boxes is not None and len(self.boxes) != end - start:
            fault = f"need one box each, but there are {len(self.boxes)}"
        else:
            return None
        return f"Record {self.id!r}: frames [{start}, {end}) {fault}. {HOW_FRAMES_COUNT}"

    def tube(self) -> Tube:
        if self.span is None or self.boxes is None:
            raise StvgbertError(f"Record {self.id!r} needs start_frame, end_frame and boxes.")
        if fault := self.answer_fault():
            raise StvgbertError(fault)
        return Tube(*self.span, self.boxes, self.score or 0.0)

    def replace(self, **fields: Any) -> Self:
        """A copy with other values, which are trusted to have the right types."""
        return self.model_copy(update=fields)

    def unanswered(self) -> Self:
        """This record as a query: all that a system may see of it."""
        return self.replace(**dict.fromkeys(TUBE_FIELDS + PREDICTION_FIELDS + REVIEW_FIELDS))

    def answered(self, tube: Tube) -> Self:
        """This record as an unreviewed prediction of `tube`, whatever answer it held."""
        return self.replace(absent=None, rejected=None, **tube.answer())

    def to_json(self) -> bytes:
        stated = {name: value for name, value in self.__dict__.items() if value is not None}
        return orjson.dumps(stated, option=orjson.OPT_SERIALIZE_NUMPY)


class UnreadableRecord(StvgbertError):
    """A line of a file is no record. The message names that file."""


@dataclass(frozen=True)
class BadLine:
    """A line that is no record. `fields` holds whatever could be read of it."""

    number: int
    reason: str
    fields: dict[str, Any]
    file: str | None = None
    """The name of the file whose line this is. Without one, `reason` gives place and remedy."""


def scan_records(path: Path) -> Iterator[Record | BadLine]:
    """Every line of a file in order, going on past bad ones."""
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_BYTES), b""), 1):
            if len(line) == MAX_RECORD_BYTES:
                raise UnreadableRecord(
                    f"{path}, line {number}: a record may take {MAX_RECORD_BYTES >> 20} MiB at "
                    "most. Write one JSON object per line."
                )
            if line := line.removeprefix(codecs.BOM_UTF8).strip():
                yield _parse(line, number, path)


def _parse(line: bytes, number: int, path: Path) -> Record | BadLine:
    try:
        fields = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        reason = f"not one JSON object in UTF-8 ({error.msg}); write one record per line"
        return BadLine(number, reason, {}, path.name)
    if not isinstance(fields, dict):
        return BadLine(number, "not a JSON object; write one record per line", {}, path.name)
    try:
        return Record.model_validate(fields)
    except ValidationError as error:
        if is_too_deep(fields):
            return BadLine(number, TOO_DEEP, {}, path.name)
        return BadLine(number, explain(error), fields, path.name)


def is_too_deep(value: Any) -> bool:
    """Whether parsed JSON is nested so deep that even printing it could overflow the stack."""
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        return True
    return False


def iter_records(path: Path) -> Iterator[Record]:
    """Every record of a file, stopping with an error at the first bad line."""
    for item in scan_records(path):
        if isinstance(item, BadLine):
            name = f" (record {item.fields['id']!r})" if "id" in item.fields else ""
            raise UnreadableRecord(
                f"{path}, line {item.number}{name}: {item.reason}. Correct or remove that line."
            )
        yield item


def wording(sentence: str) -> list[str]:
    """Sentences that differ only in case, spaces or the mark at their end are the same."""
    return sentence.casefold().rstrip(".!? ").split()


def read_records(path: Path) -> list[Record]:
    return list(iter_records(path))


def records_on_lines(path: Path, numbers: Sequence[int]) -> list[Record]:
    """The records at these positions, counted from 1, of a file that is known to be sound."""
    with path.open("rb") as file:
        lines = enumerate((line for line in file if not line.isspace()), 1)
        found = {number: line for number, line in lines if number in numbers}
    return [Record.model_validate(orjson.loads(found[number])) for number in numbers]


def write_records(path: Path, records: Iterable[Record]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.writelines(record.to_json() + b"\n" for record in records)
