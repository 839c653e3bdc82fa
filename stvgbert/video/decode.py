"""Streaming chosen frames out of a video."""

from collections.abc import Iterator

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import ArrayLike

from stvgbert.tube import Image, Indices
from stvgbert.video.container import damaged, open_video
from stvgbert.video.probe import Video

Size = tuple[int, int]
"""Height, width."""


def read_frames(
    video: Video, frames: ArrayLike | None = None, size: Size | None = None, threads: int = 0
) -> Iterator[tuple[int, Image]]:
    """Yield (native index, upright RGB picture) for increasing `frames`, or for every frame.

    `size` stretches each picture. `threads` is the decoder's, 0 meaning one per core.
    """
    wanted = np.arange(video.frame_count) if frames is None else np.asarray(frames, dtype=np.int64)
    height, width = size or (video.height, video.width)
    if video.quarter_turns % 2:
        height, width = width, height
    scaler = VideoReformatter()
    for index, frame in _decode(video, wanted, threads):
        picture = scaler.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=1)
        upright = np.rot90(picture.to_ndarray(), video.quarter_turns)
        yield index, np.ascontiguousarray(upright[:, ::-1] if video.mirrored else upright, np.uint8)


def _decode(video: Video, wanted: Indices, threads: int) -> Iterator[tuple[int, av.VideoFrame]]:
    if not len(wanted):
        return
    left = set(wanted.tolist())
    with open_video(video.path) as (container, stream):
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
        if video.pts is None:
            decoded: Iterator[tuple[int, av.VideoFrame]] = enumerate(container.decode(stream))
        else:
            decoded = _decode_sparsely(container, stream, video.pts, wanted)
        for index, frame in decoded:
            if index in left:
                left.remove(index)
                yield index, frame
                if not left:
                    return
    raise damaged(video.path, f"frame {min(left)} is missing")


def _decode_sparsely(
    container: av.container.InputContainer, stream: av.VideoStream, pts: Indices, wanted: Indices
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Decode only the wanted frames and those that others are predicted from."""
    index_of = dict(zip(pts[wanted].tolist(), wanted.tolist(), strict=True))
    first = int(pts[wanted[0]])
    waiting: list[av.Packet] = []
    reached = False
    for packet in container.demux(stream):
        # Nothing before the last keyframe ahead of the first wanted frame is needed.
        if not reached and packet.is_keyframe and packet.pts is not None and packet.pts <= first:
            waiting.clear()
        waiting.append(packet)
        reached |= packet.pts in index_of or not packet.size
        if reached:
            for ready in waiting:
                needed = ready.pts in index_of or not ready.size
                stream.codec_context.skip_frame = "DEFAULT" if needed else "NONREF"
                for frame in stream.decode(ready):
                    if frame.pts in index_of:
                        yield index_of[frame.pts], frame
            waiting.clear()
