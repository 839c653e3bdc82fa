"""Opening a video file, and the error for one that cannot be used."""

from collections.abc import Iterator
from contextlib import contextmanager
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
        raise damaged(path, str(error.strerror)) from None


def damaged(path: Path, reason: str) -> VideoError:
    return VideoError(f"{path} cannot be decoded ({reason}). Copy or download it again.")
