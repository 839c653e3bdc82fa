"""What the writers share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stvgbert.datasets.formats.context import Context, content_id
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.tube import Tube

# Characters of up to four bytes each, in file names of at most 255.
NAME_LENGTH = 56


def file_name(video: str) -> str:
    """A name of this video's own for a file or folder, which no path in it can lead astray."""
    return content_id(video)[-NAME_LENGTH:].lstrip(".")


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a folder that becomes `out` when whole. One in use may hold corrections, and stays."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise StvgbertError(f"{out} is in use. Give --out a new or empty folder.")
    with atomic(out.resolve()) as scratch:
        scratch.mkdir()
        yield scratch


def tube_of(record: Record) -> Tube | None:
    """None for a record with no box to draw: a query, a span alone, or an answer that is empty."""
    if not record.is_query and (fault := record.answer_fault()):
        raise StvgbertError(fault)
    return record.tube() if record.boxes is not None and len(record.boxes) else None


def require_facts(record: Record, names: Iterable[str], context: Context) -> dict[str, Any]:
    described = context.videos.described(record)
    facts = {name: getattr(described, name) or 0 for name in names}
    if lacking := [name for name, value in facts.items() if value <= 0]:
        raise StvgbertError(
            f"Record {record.id!r} does not state {', '.join(lacking)}, and its video "
            f"{record.video!r} was not found. Give --videos the folder that holds it."
        )
    return facts
