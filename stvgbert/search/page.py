"""The hits as one page, which holds its own pictures and styles and runs no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from stvgbert.search.library import Hit
from stvgbert.video.decode import picture_size, read_frames
from stvgbert.video.probe import VideoError, probe
from stvgbert.video.render import PREDICTIONS, draw_boxes

PICTURES_PER_HIT = 4
LONG_SIDE = 480
JPEG_QUALITY = 80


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
    found = []
    with suppress(VideoError):
        video = probe(folder / hit.video)
        for frame, picture in read_frames(video, frames, picture_size(video, LONG_SIDE)):
            boxes = [(hit.tube.boxes_at(frame), PREDICTIONS[0])]
            bgr = draw_boxes(picture, boxes, (video.height, video.width))[..., ::-1]
            jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
            found.append((float(video.times[frame]), b64encode(jpeg.tobytes()).decode()))
    return found
