"""Adding, changing and removing single labels in a dataset's annotations, with undo.

Every other line keeps its bytes, whether or not it is a record.
"""

import codecs
import hashlib
import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import orjson

from stvgbert.datasets.contradictions import measure_denials
from stvgbert.datasets.records import PREDICTION_FIELDS, REVIEW_FIELDS, TUBE_FIELDS, Record
from stvgbert.errors import StvgbertError
from stvgbert.files import file_stamp
from stvgbert.web.shared_file import read_shared, rewrite

UNDOABLE = 1000
ANSWER_FIELDS = {*TUBE_FIELDS, *PREDICTION_FIELDS, *REVIEW_FIELDS}


class Conflict(StvgbertError):
    """The file is not as the client believes, or the change would contradict another label."""


@dataclass(frozen=True)
class Line:
    text: bytes
    """With its ending."""

    @cached_property
    def fields(self) -> dict[str, Any]:
        with suppress(orjson.JSONDecodeError):
            if isinstance(fields := orjson.loads(self.text), dict):
                # The boxes are by far the largest part, and the record has them too.
                return fields | {"boxes": None}
        return {}

    @cached_property
    def record(self) -> Record | None:
        with suppress(ValueError):
            return Record.model_validate(orjson.loads(self.text))
        return None

    @property
    def is_verdict(self) -> bool:
        """Whether it is a person's word: a label or a rejected tube."""
        return bool(self.record and (self.record.is_label or self.record.rejected))

    @cached_property
    def revision(self) -> str:
        return hashlib.sha256(self.text.strip()).hexdigest()[:16]


@dataclass(frozen=True)
class Change:
    id: str
    """The label's."""
    place: int
    before: Line | None
    after: Line | None


class LabelFile:
    """For one thread at a time. `lock` keeps out the other servers of the same folder."""

    def __init__(self, path: Path, lock: Callable[[], AbstractContextManager[Any]]) -> None:
        self.path, self._lock = path, lock
        self._parsed: dict[bytes, Line] = {}
        self._read: tuple[str | None, list[Line]] = None, []
        self._changes: dict[str, Change] = {}

    def lines(self) -> list[Line]:
        """The page asks every few seconds, so an unchanged file is not read again."""
        stamp = file_stamp(self.path) if self.path.exists() else ""
        if stamp != self._read[0]:
            self._read = stamp, self._split(read_shared(self.path))
        return self._read[1]

    def put(self, label: Record, revision: str | None) -> tuple[Line, str]:
        """Add the label, or change the one that has this `revision`. Returns a key for `undo`."""

        def plan(lines: list[Line]) -> Change:
            place, old = self._find(lines, label.id)
            # Hits that `search` appended have the ids that the same hits have here.
            is_offer = old and old.record and not old.is_verdict and _same_query(old.record, label)
            if revision or not is_offer:
                self._require_revision(label.id, old, revision)
            return Change(label.id, place, old, Line(_merged(old, label)))

        change, key = self._apply(plan)
        assert change.after
        return change.after, key

    def remove(self, id: str, revision: str) -> str:
        def plan(lines: list[Line]) -> Change:
            place, old = self._find(lines, id)
            self._require_revision(id, old, revision)
            return Change(id, place, old, None)

        return self._apply(plan)[1]

    def undo(self, key: str) -> tuple[Line | None, str]:
        """Put back the line that a change replaced. The key that is returned would redo it."""
        if not (done := self._changes.get(key)):
            raise Conflict("That change is undone already, or was made before the server started.")

        def plan(lines: list[Line]) -> Change:
            place, now = self._find(lines, done.id)
            self._require_revision(done.id, now, done.after.revision if done.after else None)
            return Change(done.id, place if now else min(place, done.place), now, done.before)

        change, redo = self._apply(plan)
        del self._changes[key]
        return change.after, redo

    def _apply(self, plan: Callable[[list[Line]], Change]) -> tuple[Change, str]:
        planned = []

        def changed(content: bytes) -> bytes:
            lines = self._split(content)
            planned.append(change := plan(lines))
            end = change.place + bool(change.before)
            self._require_agreement(change.after, lines[: change.place] + lines[end:])
            lines[change.place : end] = [change.after] if change.after else []
            texts = [line.text for line in lines]
            # The file's last line may have had no ending.
            texts[:-1] = (text if text.endswith(b"\n") else text + b"\n" for text in texts[:-1])
            mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
            return mark + b"".join(texts)

        with self._lock():
            rewrite(self.path, changed)
        self._read = None, []
        self._changes[key := secrets.token_hex(8)] = planned[-1]
        if len(self._changes) > UNDOABLE + 1:
            del self._changes[next(iter(self._changes))]
        return planned[-1], key

    def _split(self, content: bytes) -> list[Line]:
        """A line is parsed only once, however often the file changes around it."""
        *whole, last = content.removeprefix(codecs.BOM_UTF8).split(b"\n")
        texts = [text + b"\n" for text in whole] + ([last] if last else [])
        self._parsed = {text: self._parsed.get(text) or Line(text) for text in texts}
        return [self._parsed[text] for text in texts]

    def _find(self, lines: list[Line], id: str) -> tuple[int, Line | None]:
        """The line with this id and its place, or else the place after the last line."""
        found = [(n, line) for n, line in enumerate(lines) if str(line.fields.get("id", "")) == id]
        if len(found) > 1:
            numbers = " and ".join(str(place + 1) for place, _ in found)
            raise Conflict(f"{self.path}: lines {numbers} have the id {id!r}. Keep one of them.")
        return found[0] if found else (len(lines), None)

    def _require_revision(self, id: str, line: Line | None, revision: str | None) -> None:
        if (line.revision if line else None) != revision:
            fault = "was changed or removed elsewhere" if revision else "exists already"
            raise Conflict(f"{self.path}: record {id!r} {fault}. Look at it again first.")

    def _require_agreement(self, new: Line | None, others: list[Line]) -> None:
        """`validate` would set aside an absent label beside a tube for the same sentence."""
        label = new.record if new else None
        for other in (line.record for line in others):
            if label and other and other.absent != label.absent and measure_denials([label, other]):
                says = "nothing in this video fits" if other.absent else "it is in this video"
                raise Conflict(
                    f"Label {other.id!r} says that {says}. Change or remove that label first."
                )


def _merged(old: Line | None, label: Record) -> bytes:
    """The label's line. What else the old line said, such as its split, keeps its very bytes."""
    stated = msgspec.json.decode(label.to_json(), type=dict[str, msgspec.Raw])
    earlier = msgspec.json.decode(old.text, type=dict[str, msgspec.Raw]) if old else {}
    kept = {name: value for name, value in earlier.items() if name not in ANSWER_FIELDS}
    ending = b"\r\n" if old and old.text.endswith(b"\r\n") else b"\n"
    return msgspec.json.encode(kept | stated) + ending


def _same_query(one: Record, other: Record) -> bool:
    return (one.video, one.sentence) == (other.video, other.sentence)
