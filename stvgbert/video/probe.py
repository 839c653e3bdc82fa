"""What a video really holds. Headers lie, so frames are counted and timed one by one."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.video.stream import VideoStream
from numpy.typing import NDArray

from stvgbert.console import say
from stvgbert.files import file_stamp
from stvgbert.tube import Indices
from stvgbert.video.colour import require_convertible
from stvgbert.video.container import (
    VideoError,
    decodable_frames,
    open_video,
    readable_packets,
    undecodable,
)
from stvgbert.video.packets import on_one_clock, survey_packets
from stvgbert.video.truncation import is_incomplete

__all__ = ["FrameTimes", "Video", "VideoError", "probe", "probe_by_decoding"]

ASSUMED_FPS = 25


class FrameTimes:
    """What follows from the times of a video's frames."""

    times: NDArray[np.float64]

    @property
    def frame_count(self) -> int:
        return len(self.times) - 1

    @property
    def fps(self) -> float:
        """The mean rate."""
        return round(self.frame_count / float(self.times[-1]), 6)


@dataclass(frozen=True, eq=False)
class Video(FrameTimes):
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
    damage: str | None = None
    """The first sign of damage, if any. The video then consists of the frames that decode."""


def probe(path: Path) -> Video:
    """Count and time the frames, without decoding them where the file's index can be trusted.

    A damaged file gives the frames that decode, with a message.
    While a file is unchanged, the same object comes back, so it can key a cache.
    """
    return _probe_once(path, file_stamp(path) if path.is_file() else "")


@lru_cache(maxsize=4)
def _probe_once(path: Path, _stamp: str) -> Video:
    video = _probe(path, decode=False)
    if video.damage:
        say(
            f"{path} is damaged ({video.damage}). Using the {video.frame_count} frames that decode."
        )
    return video


def probe_by_decoding(path: Path) -> Video:
    """Like `probe`, but decodes every frame, and refuses a damaged file.

    Tools count a damaged file's frames differently, so labels made on one cannot be trusted.
    """
    video = _probe(path, decode=True)
    if video.damage:
        raise VideoError(
            f"{path} cannot be decoded in full ({video.damage}), so labels may not match its "
            "frames. Copy or download it again, or if there is no whole copy, encode it again and "
            "label the result."
        )
    return video


def _probe(path: Path, decode: bool) -> Video:
    with open_video(path) as (container, stream):
        survey = survey_packets(container, stream)
    faults = (["it is cut short or has gaps"] if is_incomplete(path) else []) + survey.faults
    with open_video(path) as (container, stream):
        # Only times are wanted, so the pictures need no finishing.
        stream.codec_context.options = {"skip_loop_filter": "all"}
        packets = on_one_clock(readable_packets(container, stream, faults), stream)
        frames = decodable_frames(packets, stream, faults)
        first = next(frames, None)
        if first is None:
            raise undecodable(path, "it has no frames")
        require_convertible(path, first)
        pts = survey.pts
        stamps: list[int | None]
        if pts is None or decode or faults or survey.order_in_doubt:
            stamps = [first.pts]
            for frame in frames:
                require_convertible(path, frame)
                stamps.append(frame.pts)
            if pts is not None and len(stamps) != len(pts):
                faults.append(f"only {len(stamps)} of its {len(pts)} frames decode")
            if pts is not None and (faults or stamps != pts.tolist()):
                pts = None
        else:
            stamps = pts.tolist()
        turns, mirrored = _orientation(first)
        aspect = float(stream.sample_aspect_ratio or 1)
        times = _seconds(stamps, stream)
    width, height = first.width, first.height
    if turns % 2:
        width, height, aspect = height, width, 1 / aspect
    return Video(path, width, height, turns, aspect, times, pts, mirrored, next(iter(faults), None))


def _orientation(frame: av.VideoFrame) -> tuple[int, bool]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    mirrored = matrix is not None and bool(
        np.linalg.det(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]) < 0
    )
    # FFmpeg reads the angle off a mirrored matrix as its supplement.
    degrees = 180 - frame.rotation if mirrored else frame.rotation
    return round(degrees / 90) % 4, mirrored


def _seconds(stamps: list[int | None], stream: VideoStream) -> NDArray[np.float64]:
    ticks = np.sort(np.array(stamps, dtype=float))
    if len(ticks) == 1 or not ticks[-1] > ticks[0] or not stream.time_base:
        return np.arange(len(ticks) + 1) / float(stream.guessed_rate or ASSUMED_FPS)
    starts = (ticks - ticks[0]) * float(stream.time_base)
    return np.append(starts, starts[-1] * len(starts) / (len(starts) - 1))
