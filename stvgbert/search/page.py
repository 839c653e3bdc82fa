"""The hits as one page, which holds its own pictures and styles and runs no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray

from stvgbert.search.library import Hit
from stvgbert.video.decode import Image, Size, picture_size, read_frames
from stvgbert.video.probe import VideoError, probe
from stvgbert.video.render import PREDICTIONS, draw_boxes

PICTURES_PER_HIT = 4
LONG_SIDE = 480
JPEG_QUALITY = 80
SMALL_SHARE, CLOSE_UP_SHARE, MAX_ZOOM = 0.15, 0.3, 6
"""A box under the first share of the picture's sides is enlarged towards the second."""
MIN_MARK_SHARE, MARGIN = 0.07, 3


def hits_page(folder: Path, hits: Mapping[str, Sequence[Hit]]) -> str:
    """`hits` are by sentence."""
    environment = Environment(
        loader=PackageLoader("stvgbert", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["clock"] = clock
    by_video = sorted((hit for found in hits.values() for hit in found), key=lambda hit: hit.video)
    return environment.get_template("search/templates/hits.html").render(
        folder=folder.resolve().name.encode(errors="replace").decode(),
        results=hits,
        pictures={hit: _pictures(folder, hit) for hit in by_video},
    )


def clock(seconds: float) -> str:
    """As a player shows it: 0:07.5, or 1:02:07.5."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    whole = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{whole}:{tenths / 10:04.1f}"


def _pictures(folder: Path, hit: Hit) -> list[tuple[float, str]]:
    """Frames spread over the tube, each as its time and a JPEG in base64."""
    shares = (np.arange(PICTURES_PER_HIT) + 0.5) / PICTURES_PER_HIT
    frames = np.unique(hit.tube.start_frame + (shares * len(hit.tube)).astype(int))
    found: list[tuple[float, str]] = []
    with suppress(VideoError):
        video = probe(folder / hit.video)
        size = picture_size(video, LONG_SIDE)
        for frame, picture in read_frames(video, frames, picture_size(video, MAX_ZOOM * LONG_SIDE)):
            box = hit.tube.boxes_at(frame).reshape(2, 2) / (video.width, video.height)
            # The first picture shows where in the scene the object is, and the others what it is.
            jpeg = jpeg_bytes(thumbnail(picture, box, size, MAX_ZOOM if found else 1))
            found.append((float(video.times[frame]), b64encode(jpeg).decode()))
    return found


def jpeg_bytes(picture: Image) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def thumbnail(picture: Image, box: NDArray[np.float64], size: Size, max_zoom: float) -> Image:
    """Closes in on a small box, whose two corners are given as shares of the picture's sides."""
    sides = np.array(size[::-1])
    centre, extent = box.mean(0), box[1] - box[0]
    is_small = extent.max() < SMALL_SHARE
    window = max(extent.max() / CLOSE_UP_SHARE, 1 / max_zoom) if is_small else 1
    corner = (centre - window / 2).clip(0, 1 - window)
    pixels = np.array([corner, corner + window]) * picture.shape[1::-1]
    (x1, y1), (x2, y2) = np.floor(pixels[0]).astype(int), np.ceil(pixels[1]).astype(int)
    shown = cv2.resize(picture[y1:y2, x1:x2], size[::-1], interpolation=cv2.INTER_AREA)
    middle, half = (centre - corner) / window * sides, extent / window * sides / 2
    if is_small:
        # The line would hide a small object, so it is drawn around it, and large enough to find.
        half = np.maximum(half + MARGIN, MIN_MARK_SHARE * sides.max() / 2)
    mark = np.concatenate([middle - half, middle + half])
    return draw_boxes(np.asarray(shown, np.uint8), [(mark, PREDICTIONS[0])], size)
