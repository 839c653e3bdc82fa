"""Recognising a video's pictures, whichever container holds them."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from stvgbert.files import DIGEST_LENGTH
from stvgbert.video.container import open_video

START_CODE = b"\0\0\1"
LENGTH_SIZE_OFFSET = {"h264": 4, "hevc": 21}
"""Where the codec's configuration record states the size of a unit's length (ISO 14496-15)."""


def stream_digest(path: Path) -> str:
    """A digest of the compressed pictures, without the container's timestamps, tags or sound.

    Unlike decoded pixels, these are the same on every machine, and they include the frames that an
    edit list hides, which another container would show.
    """
    digest = hashlib.sha256()
    with open_video(path) as (container, stream):
        codec, configuration = stream.codec_context.name, stream.codec_context.extradata or b""
        for packet in container.demux(stream):
            if codec in LENGTH_SIZE_OFFSET:
                for unit in _units(bytes(packet), codec, configuration):
                    if unit and _is_slice(unit, codec):
                        digest.update(unit.rstrip(b"\0"))  # Zeros after a unit are padding.
            else:
                digest.update(bytes(packet))
    return digest.hexdigest()[:DIGEST_LENGTH]


def _units(packet: bytes, codec: str, configuration: bytes) -> Iterator[bytes]:
    """A packet's NAL units. MPEG-TS puts a start code before each, and MP4 its length."""
    offset = LENGTH_SIZE_OFFSET[codec]
    if len(configuration) <= offset or configuration.startswith((START_CODE, b"\0" + START_CODE)):
        yield from packet.split(START_CODE)[1:]
        return
    length_size, end = (configuration[offset] & 3) + 1, 0
    while end < len(packet):
        start = end + length_size
        end = start + int.from_bytes(packet[end:start])
        yield packet[start:end]


def _is_slice(unit: bytes, codec: str) -> bool:
    """Whether a unit holds picture data. Containers add, move and drop the other kinds."""
    return 1 <= unit[0] & 31 <= 5 if codec == "h264" else unit[0] >> 1 < 32
