"""What a video really holds. Headers lie, so frames are counted and timed one by one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from stvgbert.files import file_stamp
from stvgbert.tube import Indices
from stvgbert.video.container import VideoError, damaged, open_video
from stvgbert.video.truncation import is_incomplete

__all__ = ["Video", "VideoError", "probe", "probe_by_decoding"]

ASSUMED_FPS = 25
# In these, one packet is one frame and carries the time at which that frame is shown.
INDEXED_CODECS = {"h264", "hevc"}
INDEXED_CONTAINERS = {"mov", "matroska"}


@dataclass(frozen=True, eq=False)
class Video:
    path: Path
    width: int
    height: int
    """Both after rotation."""
    quarter_turns: int
    """Counter-clockwise, from the stored picture to the one shown."""
    pixel_aspect: float
    """A shown pixel's width over its height."""
    times: NDArray[np.float64] = field(repr=False)
    """Each frame's start in seconds from the first frame's, then the end of the last one."""
    pts: Indices | None = field(repr=False)
    """Each frame's packet timestamp, where packets can be skipped without losing count."""
    mirrored: bool = False
    """Left to right, after the turns."""

    @property
    def frame_count(self) -> int:
        return len(self.times) - 1

    @property
    def fps(self) -> float:
        """The mean rate."""
        return round(self.frame_count / float(self.times[-1]), 6)


def probe(path: Path) -> Video:
    """Count and time the frames, without decoding them where the file's index can be trusted.

    While a file is unchanged, the same object comes back, so it can key a cache.
    """
    return _probe_once(path, file_stamp(path) if path.is_file() else "")


@lru_cache(maxsize=4)
def _probe_once(path: Path, _stamp: str) -> Video:
    return _probe(path, decode=False)


def probe_by_decoding(path: Path) -> Video:
    """Like `probe`, and proves that every frame decodes."""
    return _probe(path, decode=True)


def _probe(path: Path, decode: bool) -> Video:
    with open_video(path) as (container, stream):
        if is_incomplete(path):
            raise damaged(path, "it is cut short or has gaps")
        pts = _packet_index(path, container, stream)
    with open_video(path) as (container, stream):
        # Only times are wanted, so the pictures need no finishing.
        stream.codec_context.options = {"skip_loop_filter": "all"}
        frames = container.decode(stream)
        if decode:
            frames = _intact(path, frames)
        first = next(frames, None)
        if first is None:
            raise damaged(path, "it has no frames")
        stamps: list[int | None]
        if decode or pts is None:
            stamps = [first.pts, *(frame.pts for frame in frames)]
            if pts is not None and len(stamps) != len(pts):
                raise damaged(path, f"only {len(stamps)} of its {len(pts)} frames decode")
        else:
            stamps = pts.tolist()
        turns, mirrored = _orientation(first)
        aspect = float(stream.sample_aspect_ratio or 1)
        times = _seconds(stamps, stream)
    if turns % 2:
        return Video(path, first.height, first.width, turns, 1 / aspect, times, pts, mirrored)
    return Video(path, first.width, first.height, turns, aspect, times, pts, mirrored)


def _intact(path: Path, frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Decoders paper over damage, and say so only in a flag."""
    for index, frame in enumerate(frames):
        if frame.is_corrupt:
            raise damaged(path, f"frame {index} is damaged")
        yield frame


def _orientation(frame: av.VideoFrame) -> tuple[int, bool]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    mirrored = matrix is not None and bool(
        np.linalg.det(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]) < 0
    )
    # FFmpeg reads the angle off a mirrored matrix as its supplement.
    degrees = 180 - frame.rotation if mirrored else frame.rotation
    return round(degrees / 90) % 4, mirrored


def _packet_index(path: Path, container: InputContainer, stream: VideoStream) -> Indices | None:
    """The frames' timestamps in showing order, or None if only decoding can tell."""
    shown, stored, opens_on_keyframe = [], 0, False
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise damaged(path, "it is cut short or damaged")
        if packet.size:
            opens_on_keyframe |= stored == 0 and packet.is_keyframe
            stored += 1
            if not packet.is_discard:
                shown.append(packet.pts)
    family = container.format.name.split(",")[0]
    if family == "mov" and stored < len(stream.index_entries):
        raise damaged(path, f"it is cut short after {stored} of {stream.frames} frames")
    if (
        family not in INDEXED_CONTAINERS
        or stream.codec_context.name not in INDEXED_CODECS
        or stream.codec_context.field_order > 1  # Interlaced: a packet may be half a frame.
        or not opens_on_keyframe
        or not shown
        or None in shown
    ):
        return None
    pts = np.unique(np.array(shown, dtype=np.int64))
    # Frames shown before the first one stored may refer to pictures that the file lacks.
    return pts if len(pts) == len(shown) and pts[0] == shown[0] else None


def _seconds(stamps: list[int | None], stream: VideoStream) -> NDArray[np.float64]:
    ticks = np.sort(np.array(stamps, dtype=float))
    if len(ticks) == 1 or not ticks[-1] > ticks[0] or not stream.time_base:
        return np.arange(len(ticks) + 1) / float(stream.guessed_rate or ASSUMED_FPS)
    starts = (ticks - ticks[0]) * float(stream.time_base)
    return np.append(starts, starts[-1] * len(starts) / (len(starts) - 1))
