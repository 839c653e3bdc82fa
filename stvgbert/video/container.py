"""Opening a video file, and reading as much of it as can be read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from stvgbert.errors import StvgbertError

MAX_PIXELS = 8192 * 8192
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class VideoError(StvgbertError):
    """A video is missing, cut short or cannot be decoded."""


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Each call has its own demuxer and decoder, so threads that read share nothing."""
    if not path.is_file():
        raise VideoError(f"{path}: there is no such video file. Check the path.")
    try:
        # An absolute path is never taken for a URL, and a playlist cannot point at one.
        options = {"protocol_whitelist": "file"}
        with av.open(str(path.resolve()), "r", options=options, **LENIENT_TAGS) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, VideoStream) or stream.codec_context is None:
                raise VideoError(f"{path} holds no picture that can be decoded. Replace the file.")
            if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
                raise VideoError(f"{path} is larger than 8192 x 8192 pixels. Scale it down.")
            yield container, stream
    except av.FFmpegError as error:
        raise undecodable(path, str(error.strerror)) from None


def undecodable(path: Path, reason: str) -> VideoError:
    return VideoError(f"{path} cannot be decoded ({reason}). Copy or download it again.")


def readable_packets(
    container: InputContainer, stream: VideoStream, faults: list[str]
) -> Iterator[av.Packet]:
    """The packets that hold data. A read error ends them, and is added to `faults`."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.FFmpegError as error:
        faults.append(f"reading stops early: {error.strerror}")


def decodable_frames(
    packets: Iterable[av.Packet], stream: VideoStream, faults: list[str]
) -> Iterator[av.VideoFrame]:
    """The frames that decode, in showing order. Whatever goes wrong is added to `faults`."""
    count = 0
    for packet in chain(packets, [None]):  # None asks for the frames that the decoder holds back.
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            faults.append(f"a frame near frame {count} does not decode")
            continue
        for frame in frames:
            if frame.is_corrupt:  # Decoders paper over damage, and say so only in this flag.
                faults.append(f"frame {count} is incomplete")
            count += 1
            yield frame
