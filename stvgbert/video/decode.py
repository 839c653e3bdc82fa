"""Streaming chosen frames out of a video."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, suppress

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter
from numpy.typing import ArrayLike

from stvgbert.tube import Image, Indices
from stvgbert.video.colour import to_rgb
from stvgbert.video.container import decodable_frames, open_video, readable_packets, undecodable
from stvgbert.video.probe import Video

Size = tuple[int, int]
"""Height, width."""
Scalers = dict[Size | None, VideoReformatter]
"""One for each size, since setting one up is slow."""
NumberedFrames = Generator[tuple[int, av.VideoFrame], None, None]
MIN_SKIPPED_PACKETS = 16
"""Starting afresh empties the decoder's threads, which costs more than decoding a few frames."""


class Frame:
    """A decoded frame. Scaling costs as much as decoding, so it waits until a size is asked for."""

    def __init__(self, video: Video, decoded: av.VideoFrame, scalers: Scalers) -> None:
        self._video, self._decoded, self._scalers = video, decoded, scalers

    def picture(self, size: Size | None = None) -> Image:
        """Upright and RGB, stretched to `size` if that is given."""
        video = self._video
        height, width = size or (video.height, video.width)
        if video.quarter_turns % 2:
            height, width = width, height
        rgb = to_rgb(self._decoded, width, height, self._scalers[size])
        upright = np.rot90(rgb, video.quarter_turns)
        return np.ascontiguousarray(upright[:, ::-1] if video.mirrored else upright, np.uint8)


def decode_frames(
    video: Video, frames: ArrayLike | None = None, threads: int = 0
) -> Iterator[tuple[int, Frame]]:
    """Yield (native index, frame) for increasing `frames`, or for every frame.

    `threads` is the decoder's, 0 meaning one per core.
    """
    wanted = np.arange(video.frame_count) if frames is None else np.asarray(frames, dtype=np.int64)
    scalers: Scalers = defaultdict(VideoReformatter)
    for index, decoded in _decode(video, wanted, threads):
        yield index, Frame(video, decoded, scalers)


def read_frames(
    video: Video, frames: ArrayLike | None = None, size: Size | None = None, threads: int = 0
) -> Iterator[tuple[int, Image]]:
    """Like `decode_frames`, with each frame's picture at `size`."""
    return ((index, frame.picture(size)) for index, frame in decode_frames(video, frames, threads))


def picture_size(video: Video, side: int) -> Size:
    """In the shape that the video is shown in, and no longer than `side`."""
    shown = np.array([video.height, video.width * video.pixel_aspect])
    height, width = (shown * min(1, side / shown.max())).round().clip(2).astype(int).tolist()
    return height, width


def _decode(video: Video, wanted: Indices, threads: int) -> NumberedFrames:
    """Skip what the index allows. If that does not give the right frames, decode from the start."""
    left = sorted(set(wanted.tolist()), reverse=True)
    if left and video.pts is not None:
        with closing(_decode_sparsely(video, video.pts, wanted, threads)) as decoded:
            for index, frame in decoded:
                if index != left[-1]:
                    break
                yield left.pop(), frame
                if not left:
                    return
    if left:
        with closing(_decode_from_start(video, threads)) as decoded:
            for index, frame in decoded:
                if index == left[-1]:
                    yield left.pop(), frame
                    if not left:
                        return
        raise undecodable(video.path, f"frame {left[-1]} is missing")


def _decode_from_start(video: Video, threads: int) -> NumberedFrames:
    with open_video(video.path) as (container, stream):
        if video.damage:
            # Several threads would each patch up the damage as their timing happens to allow.
            stream.codec_context.thread_count = 1
            frames = decodable_frames(readable_packets(container, stream, []), stream, [])
        else:
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
            frames = container.decode(stream)
        for index, frame in enumerate(frames):
            if video.pts is not None and frame.pts not in video.pts[index : index + 1]:
                raise undecodable(video.path, f"frame {index} is missing or out of order")
            yield index, frame


def _decode_sparsely(video: Video, pts: Indices, wanted: Indices, threads: int) -> NumberedFrames:
    """Decode only the wanted frames and those that others are predicted from.

    Ends early if a keyframe that it starts from is no whole picture. Streams with intra refresh
    flag frames as keyframes from which the picture only builds up gradually.
    """
    index_of = dict(zip(pts[wanted].tolist(), wanted.tolist(), strict=True))
    with open_video(video.path) as (container, stream), suppress(av.FFmpegError):
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
        is_whole, start = False, None
        for packet, is_start in _needed_packets(container.demux(stream), set(index_of)):
            if is_start:
                # The file's first frames are right by definition, and an edit list may hide them.
                is_whole, start = packet.pts is None or packet.pts <= pts[0], packet.pts
                stream.codec_context.flush_buffers()
            needed = packet.pts in index_of or packet.is_keyframe or not packet.size
            stream.codec_context.skip_frame = "DEFAULT" if needed else "NONREF"
            for frame in stream.decode(packet):
                is_whole |= frame.pts == start and frame.pict_type == PictureType.I
                if frame.pts in index_of:
                    if not is_whole:
                        return
                    yield index_of[frame.pts], frame


def _needed_packets(
    packets: Iterator[av.Packet], wanted_pts: set[int]
) -> Iterator[tuple[av.Packet, bool]]:
    """The packets that lead up to wanted frames, and whether decoding starts afresh at each.

    Before a fresh start comes an empty packet, which asks for the frames that are held back.
    """
    ahead = sorted(wanted_pts, reverse=True)
    held: list[av.Packet] = []
    is_start = True
    for packet in packets:
        if packet.is_keyframe and packet.pts is not None and packet.pts <= ahead[-1]:
            if not is_start and len(held) >= MIN_SKIPPED_PACKETS:
                yield av.Packet(), False
                is_start = True
            if is_start:
                held.clear()
        held.append(packet)
        if packet.pts in wanted_pts:
            yield from ((kept, is_start and kept is held[0]) for kept in held)
            held, is_start = [], False
            wanted_pts.remove(packet.pts)
            while ahead and ahead[-1] not in wanted_pts:
                ahead.pop()
            if not ahead:
                break
    yield from ((packet, False) for packet in packets)
