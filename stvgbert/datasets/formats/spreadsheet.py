"""Queries from a spreadsheet's CSV."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from stvgbert.datasets.fields import Sentence
from stvgbert.datasets.formats.context import Context, Entry, bad_entry, content_id, malformed
from stvgbert.datasets.records import BadLine, Kind, Record, Split
from stvgbert.errors import StvgbertError
from stvgbert.limits import MAX_SENTENCE_LENGTH

DELIMITERS = ",;\t|"
REQUIRED = ("video", "sentence")


class Query(Entry):
    video: str
    sentence: Sentence
    id: str | None = None
    split: Split | None = None
    kind: Kind | None = None
    group: str | None = None


def read(source: Path, context: Context) -> Iterator[Record | BadLine]:
    header, rows = _table(source, context.read_text(source))
    for name in header:
        if name in Query.model_fields and header.count(name) > 1:
            raise malformed(source, f"two columns are headed `{name}`")
        if name and name not in Query.model_fields:
            context.note("Columns that were not read", name)
    first_lines: dict[str, int] = {}
    for number, cells in rows:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        where = f"{source}, line {number}"
        try:
            query = _query(header, cells, where)
            if query.id and first_lines.setdefault(query.id, number) != number:
                raise malformed(where, f"line {first_lines[query.id]} has the id {query.id!r} too")
        except StvgbertError as error:
            yield bad_entry(number, error)
            continue
        video = query.video.replace("\\", "/")
        named = {"video": video, "id": query.id or content_id(video, query.sentence)}
        yield Record.model_validate(query.model_dump() | named)


def _query(header: list[str], cells: list[str], where: str) -> Query:
    if any(cells[len(header) :]):
        raise malformed(where, "it has more cells than the header; a comma in text needs quotes")
    stated = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
    stated |= {name: stated[name].lower() for name in ("split", "kind") if name in stated}
    return Query.parse(stated, where)


def _table(source: Path, text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header, and the numbered rows below it. The delimiter is the one that finds a header."""
    lines = io.StringIO(text, newline="").readlines()
    for skipped, line in enumerate(lines):
        for delimiter in DELIMITERS:
            header = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
            if all(name in header for name in REQUIRED):
                rows = _rows(source, lines[skipped:], delimiter, skipped)
                return [cell.lower() for cell in next(rows)[1]], rows
    raise StvgbertError(f"{source} needs a header row with the columns `video` and `sentence`.")


def _rows(
    source: Path, lines: list[str], delimiter: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a quote left open would take the rest of the file for one sentence.
    trimmed = (line.rstrip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        fault = f"its quotes do not pair up ({error})"
        if "field limit" in str(error):
            fault += f", or a cell is far over the {MAX_SENTENCE_LENGTH:,} characters of a sentence"
        raise malformed(f"{source}, line {number}", fault) from None
