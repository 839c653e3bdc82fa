"""Spotting unfinished Matroska, WebM and AVI files, which FFmpeg reads as shorter, sound ones."""

from pathlib import Path
from typing import BinaryIO

RIFF, RIFF_UNKNOWN_SIZE = b"RIFF", 2**32 - 1
EBML, SEGMENT, CLUSTER = map(bytes.fromhex, ("1a45dfa3", "18538067", "1f43b675"))


def is_incomplete(path: Path) -> bool:
    """Whether the file lacks what its own structure promises. A live recording promises nothing."""
    length = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8)
        if head.startswith(RIFF):
            return length < 8 + int.from_bytes(head[4:], "little") < 8 + RIFF_UNKNOWN_SIZE
        return head.startswith(EBML) and _matroska_is_incomplete(file, length)


def _matroska_is_incomplete(file: BinaryIO, length: int) -> bool:
    """Hop from block to block. A download that reserved its space has zeros for some."""
    _, _, at = _element(file, 0)
    name, start, segment_end = _element(file, at or 0)
    if name != SEGMENT or segment_end is None:
        return False
    if segment_end > length:
        return True
    at = start
    while at is not None and at < segment_end:
        name, start, end = _element(file, at)
        if not name:
            return True
        at = start if name == CLUSTER else end
    return False


def _element(file: BinaryIO, at: int) -> tuple[bytes, int, int | None]:
    """An EBML element's id (empty if invalid), and where its content starts and ends (RFC 8794)."""
    file.seek(at)
    name, size = _variable_integer(file), _variable_integer(file)
    unknown = (1 << 7 * len(size)) - 1
    content = int.from_bytes(size) & unknown
    return name, file.tell(), None if content == unknown else file.tell() + content


def _variable_integer(file: BinaryIO) -> bytes:
    """The zero bits that lead its first byte count the bytes that follow."""
    first = file.read(1).strip(b"\0")
    return first and first + file.read(8 - first[0].bit_length())
