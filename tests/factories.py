"""Small videos and records for tests. Each frame shows its own number, as a row of bars."""

from fractions import Fraction

import av
import numpy as np

from stvgbert.datasets.records import ANNOTATIONS, Record, write_records

BITS = 8
CLOCK = 1000


def numbered_picture(number, size=(48, 64), shade=0):
    """Bars for the number's bits above; below, red on the left and `shade` of blue on the right."""
    height, width = size
    picture = np.zeros((height, width, 3), np.uint8)
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    picture[: height // 2] = 255 * bits[None, :, None]
    picture[height // 2 :, : width // 2, 0] = 255
    picture[height // 2 :, width // 2 :, 2] = shade
    return picture


def read_number(picture):
    """The number on an upright RGB picture, at any size."""
    height, width = picture.shape[:2]
    red, green, blue = picture[height * 3 // 4, width // 4]
    assert red > 180 and green < 80 and blue < 80, "the picture is not upright RGB"
    bars = picture[height // 4, (2 * np.arange(BITS) + 1) * width // (2 * BITS), 1] > 127
    return int(bars @ (1 << np.arange(BITS)))


def make_video(
    path,
    frames=20,
    fps=10,
    size=(48, 64),
    *,
    shade=0,
    times=None,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    container_options=None,
    rotation=0,
    mirrored=False,
    pixel_aspect=None,
):
    """A video of numbered frames. `size` is the upright (height, width); `shade` varies content.

    `times` gives each frame's start in seconds; `rotation` is the flag, counter-clockwise.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    rate = Fraction(fps).limit_denominator(1001)
    time_base = 1 / rate if times is None else Fraction(1, CLOCK)
    with av.open(str(path.resolve()), "w", options=container_options or {}) as container:
        stream = container.add_stream(codec, rate, options or {})
        stream.height, stream.width = size[::-1] if rotation % 180 else size
        stream.pix_fmt, stream.thread_count = pix_fmt, 1
        stream.codec_context.time_base = time_base
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        for number in range(frames if times is None else len(times)):
            picture = numbered_picture(number, size, shade)
            stored = np.rot90(np.fliplr(picture) if mirrored else picture, -rotation // 90)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(stored), "rgb24")
            frame.pts = number if times is None else round(times[number] * CLOCK)
            frame.time_base = time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def make_record(id="a", span=(2, 8), box=(10, 10, 30, 40), **fields):
    """A label with one box throughout. `box=None` gives a bare span, and `span=None` a query."""
    answer = {}
    if span:
        answer = {"start_frame": span[0], "end_frame": span[1]}
        if box:
            answer["boxes"] = [list(box)] * (span[1] - span[0])
    stated = {"id": id, "video": "videos/a.mp4", "sentence": "The man in red waves."}
    return Record.model_validate(stated | answer | fields)


def make_dataset(root, records):
    """A dataset folder with these records, and a different video for each name that they use."""
    for number, name in enumerate(dict.fromkeys(record.video for record in records)):
        make_video(root / name, shade=number * 37 % 256)
    write_records(root / ANNOTATIONS, records)
    return root
