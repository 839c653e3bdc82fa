"""What every reader and writer shares: guarded reading, the videos, and notes for the user."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import Annotated, Any, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stvgbert.console import say
from stvgbert.datasets.formats.videos import Videos, stem_of
from stvgbert.datasets.records import TOO_DEEP, BadLine, Record, is_too_deep
from stvgbert.errors import StvgbertError
from stvgbert.files import fingerprint, refuse_overwriting
from stvgbert.limits import MAX_FILE_BYTES, MAX_FRAME
from stvgbert.settings import explain

ZIP_SIGNATURE = b"PK\x03\x04"
NAMES_SHOWN = 5
FAULT_LENGTH = 300

Index = Annotated[int, Field(ge=0, le=MAX_FRAME)]
Count = Annotated[int, Field(ge=1, le=MAX_FRAME)]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Rate = Annotated[float, Field(ge=1e-3, le=1e4)]


class Entry(BaseModel):
    """A part of someone else's file. Keys that we have no use for are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Any, where: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise malformed(where, explain(error)[:FAULT_LENGTH]) from None


def malformed(where: object, fault: str) -> StvgbertError:
    return StvgbertError(f"{where}: {fault}. Correct or remove it.")


def check_size(where: object, size: int, remedy: str = "Split it up.") -> None:
    if size > MAX_FILE_BYTES:
        raise StvgbertError(f"{where} is larger than {MAX_FILE_BYTES >> 20} MiB. {remedy}")


@dataclass
class Context:
    videos: Videos
    output: Path | None = None
    """No file that is read may be this one."""
    _notes: dict[str, list[str]] = field(default_factory=dict)

    def open(self, path: Path) -> BufferedReader:
        if self.output:
            refuse_overwriting(self.output, [path])
        return path.open("rb")

    def read_bytes(self, path: Path) -> bytes:
        with self.open(path) as file:
            check_size(path, path.stat().st_size)
            return file.read().removeprefix(codecs.BOM_UTF8)

    def read_text(self, path: Path) -> str:
        content = self.read_bytes(path)
        if content.startswith(ZIP_SIGNATURE):
            raise StvgbertError(
                f"{path} is a zip archive, not text. Unzip it, or save a workbook as CSV."
            )
        try:
            return content.decode()
        except UnicodeDecodeError:
            raise StvgbertError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

    def read_json(self, path: Path) -> Any:
        try:
            content = orjson.loads(self.read_bytes(path))
        except orjson.JSONDecodeError as error:
            raise StvgbertError(
                f"{path} is not valid JSON in UTF-8 ({error}). Repair or replace it."
            ) from None
        if is_too_deep(content):
            raise StvgbertError(f"{path}: {TOO_DEEP}. Repair or replace it.")
        return content

    def note(self, what: str, name: str) -> None:
        """Count `name` among the things of which `what` is to be said."""
        self._notes.setdefault(what, []).append(name)

    def report(self) -> None:
        for what, names in self._notes.items():
            more = ", ..." if len(names) > NAMES_SHOWN else ""
            say(f"{what}: {len(names)} ({', '.join(names[:NAMES_SHOWN])}{more})")


def content_id(video: str, *content: object) -> str:
    """An id that depends on nothing else in the file, so that it outlives additions."""
    return f"{stem_of(video)}-{fingerprint([video, *content])[:8]}"


def with_unique_ids(items: Iterable[Record | BadLine]) -> Iterator[Record | BadLine]:
    """Number the repeats of an id: `a`, `a-2`, `a-3`."""
    repeats: dict[str, int] = {}
    for item in items:
        if isinstance(item, Record):
            name = item.id
            while name in repeats:
                repeats[item.id] += 1
                name = f"{item.id}-{repeats[item.id]}"
            repeats[name] = 1
            item = item if name == item.id else item.replace(id=name)
        yield item


def bad_entry(number: int, error: StvgbertError, **known: Any) -> BadLine:
    fields = {name: value for name, value in known.items() if isinstance(value, str)}
    return BadLine(number, str(error).removesuffix("."), fields)


def located(
    items: Iterable[Record | BadLine], videos: Videos, folder: Path
) -> Iterator[Record | BadLine]:
    """`items` with `video` paths that lead from `folder`."""
    folder, paths = folder.resolve(), dict[str, str]()
    for number, item in enumerate(items, 1):
        if isinstance(item, Record):
            try:
                if item.video not in paths:
                    paths[item.video] = videos.path_from(folder, item.video)
                item = item.replace(video=paths[item.video])
            except StvgbertError as error:
                item = bad_entry(number, error, **item.__dict__)
        yield item
