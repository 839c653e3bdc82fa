"""Writing H.264 files that browsers play."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from stvgbert.files import atomic
from stvgbert.tube import Image

CLOCK = 90_000
BT601 = 6
"""FFmpeg's code for the colours that it converts to. Unless told, browsers guess by size."""


def write_video(
    path: Path,
    pictures: Iterable[Image],
    fps: Fraction | float,
    times: Sequence[float] | None = None,
    threads: int = 0,
) -> None:
    """Encode `pictures` as MP4, evenly at `fps` or at their own `times` in seconds."""
    with (
        atomic(path) as scratch,
        av.open(str(scratch.resolve()), "w", "mp4", options={"movflags": "faststart"}) as container,
    ):
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "superfast", "crf": "23"})
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.thread_count = "yuv420p", threads
        stream.time_base = encoder.time_base = Fraction(1, CLOCK)
        encoder.colorspace = BT601
        converter, pts = VideoReformatter(), -1
        for index, picture in enumerate(pictures):
            height, width = picture.shape[:2]
            if height % 2 or width % 2:  # 4:2:0 colour needs even sides.
                picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            if index == 0:
                encoder.height, encoder.width = picture.shape[:2]
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(picture), "rgb24")
            frame = converter.reformat(frame, format="yuv420p", threads=1)
            pts = max(pts + 1, round(CLOCK * (index / rate if times is None else times[index])))
            frame.pts, frame.time_base = pts, encoder.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
