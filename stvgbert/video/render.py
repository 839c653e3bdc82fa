"""Drawing tubes on their video, above each sentence and its timeline."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from stvgbert.errors import StvgbertError
from stvgbert.files import refuse_overwriting
from stvgbert.tube import Image, Span, Tube, clip_boxes
from stvgbert.video.decode import Size, read_frames
from stvgbert.video.encode import write_video
from stvgbert.video.lettering import letter
from stvgbert.video.probe import Video

Colour = tuple[int, int, int]
Style = Literal["truth", "prediction"]

TRUTH: Colour = (0, 220, 130)
PREDICTIONS: tuple[Colour, ...] = (
    (255, 150, 0),
    (80, 180, 255),
    (255, 100, 220),
    (255, 235, 60),
    (170, 140, 255),
    (255, 80, 70),
)
PANEL: Colour = (24, 24, 28)
RAIL: Colour = (70, 70, 78)
WHITE: Colour = (255, 255, 255)
MIN_LONG_SIDE, MAX_LONG_SIDE = 480, 1920
MIN_WIDTH = 240


@dataclass(frozen=True)
class Overlay:
    sentence: str
    tube: Tube | Span
    """A bare span has no boxes, and shows only on the timeline."""
    style: Style = "prediction"

    @property
    def span(self) -> Span:
        return self.tube.span if isinstance(self.tube, Tube) else self.tube


def render(
    video: Video, out: Path, overlays: Sequence[Overlay], segment: Span | None = None
) -> None:
    """Write an H.264 MP4 with the video's own frames at their own times, one frame at a time.

    With a `segment`, only its frames are decoded and written, and the timeline spans just those.
    """
    refuse_overwriting(out, [video.path])
    start, end = segment or (0, video.frame_count)
    frames = range(max(start, 0), min(end, video.frame_count))
    if not frames:
        raise StvgbertError(
            f"The segment [{start}, {end}) holds none of the {video.frame_count} frames of "
            f"{video.path}. Correct or remove `segment`."
        )
    times = video.times[frames] - video.times[frames.start]
    write_video(out, _pictures(video, frames, overlays), video.fps, times.tolist())


def draw_boxes(picture: Image, boxes: Iterable[tuple[ArrayLike, Colour]], video: Size) -> Image:
    """A copy of `picture`, at any size, with boxes given in pixels of a `video` of that size."""
    drawn = picture.copy()
    height, width = picture.shape[:2]
    scale = np.array([width / video[1], height / video[0]] * 2)
    thickness = max(2, round(max(height, width) / 400))
    for box, colour in boxes:
        visible = clip_boxes(np.multiply(box, scale), width - 1, height - 1)
        x1, y1, x2, y2 = visible.round().astype(int).tolist()
        # A dark rim keeps the box visible on a background of its own colour.
        cv2.rectangle(drawn, (x1, y1), (x2, y2), PANEL, thickness + 2)
        cv2.rectangle(drawn, (x1, y1), (x2, y2), colour, thickness)
    return drawn


def display_size(video: Video) -> Size:
    """In square pixels, with even sides, large enough to read and small enough for any browser."""
    height, width = video.height, video.width * video.pixel_aspect
    longest = max(height, width)
    scale = min(max(longest, MIN_LONG_SIDE), MAX_LONG_SIDE) / longest
    return max(2, 2 * round(height * scale / 2)), max(2, 2 * round(width * scale / 2))


def _pictures(video: Video, frames: range, overlays: Sequence[Overlay]) -> Iterator[Image]:
    height, width = display_size(video)
    palette = cycle(PREDICTIONS)
    coloured = [(one, TRUTH if one.style == "truth" else next(palette)) for one in overlays]
    panel = _Panel(video, frames, max(width, MIN_WIDTH), coloured)
    tubes = [(one.tube, colour) for one, colour in coloured if isinstance(one.tube, Tube)]
    for index, picture in read_frames(video, frames, (height, width)):
        boxes = [
            (tube.boxes_at(index), colour)
            for tube, colour in tubes
            if tube.start_frame <= index < tube.end_frame
        ]
        drawn = draw_boxes(picture, boxes, (video.height, video.width))
        if width < MIN_WIDTH:
            drawn = np.pad(drawn, ((0, 0), (0, MIN_WIDTH - width), (0, 0)))
        yield np.vstack([drawn, panel.at(index)])


class _Panel:
    """Each sentence, and under it a lane for each of its answers. Lanes run in seconds."""

    def __init__(
        self, video: Video, frames: range, width: int, coloured: list[tuple[Overlay, Colour]]
    ) -> None:
        self._width, self._size = width, max(12, round(width / 45))
        self._margin = self._size // 2
        left, right = self._margin + 6 * self._size, width - self._margin
        shown_seconds = video.times[[frames.start, frames.stop]]
        self._columns = np.rint(np.interp(video.times, shown_seconds, [left, right])).astype(int)
        self._lanes: list[slice] = []
        strips = [self._blank(self._margin)]
        for sentence in dict.fromkeys(overlay.sentence for overlay, _ in coloured):
            strips.append(self._text(sentence, WHITE))
            for overlay, colour in coloured:
                if overlay.sentence == sentence:
                    top = sum(map(len, strips))
                    strips.append(self._lane(overlay, colour))
                    self._lanes.append(slice(top, top + len(strips[-1])))
            strips.append(self._blank(self._margin))
        self._picture = np.vstack(strips)

    def at(self, frame: int) -> Image:
        """The panel with its playhead on `frame`."""
        picture, column = self._picture.copy(), self._columns[frame]
        half = max(1, self._size // 12)
        for rows in self._lanes:
            picture[rows, column - half : column + half] = WHITE
        return picture

    def _blank(self, height: int) -> Image:
        return np.full((height, self._width, 3), PANEL, np.uint8)

    def _text(self, text: str, colour: Colour) -> Image:
        ink = letter(text, self._width - 2 * self._margin, self._size)
        strip = self._blank(len(ink))
        strip[:, self._margin : -self._margin] = ink * colour + (1 - ink) * PANEL
        return strip

    def _lane(self, overlay: Overlay, colour: Colour) -> Image:
        start, end = overlay.span
        strip = self._text(overlay.style if start < end else "no match", colour)
        rail = strip[len(strip) // 4 : -len(strip) // 4]
        rail[:, self._columns[0] : self._columns[-1]] = RAIL
        if start < end:
            left, right = self._columns.take([start, end], mode="clip")
            rail[:, left : max(right, left + 2)] = colour
        return strip
