"""Spotting cut-off Matroska, WebM and AVI files, which FFmpeg reads as shorter, sound ones."""

from pathlib import Path

EBML, SEGMENT, RIFF = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"RIFF"
RIFF_UNKNOWN = 2**32 - 1


def missing_bytes(path: Path) -> int:
    """How much shorter the file is than its header says. A live recording says nothing."""
    with path.open("rb") as file:
        return max(0, _declared_size(file.read(256)) - path.stat().st_size)


def _declared_size(head: bytes) -> int:
    if head.startswith(RIFF):
        size = int.from_bytes(head[4:8], "little")
        return 0 if size == RIFF_UNKNOWN else 8 + size
    if head.startswith(EBML):
        segment = _element_end(head, 0)
        if head.startswith(SEGMENT, segment):
            return _element_end(head, segment)
    return 0


def _element_end(head: bytes, start: int) -> int:
    """Where an EBML element with a four-byte id ends; 0 if its size is unknown (RFC 8794)."""
    at = start + 4
    length = 9 - int.from_bytes(head[at : at + 1]).bit_length()
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(head[at : at + length]) & unknown
    return 0 if size == unknown else at + length + size
