"""Reading a video a few frames at a time, as the page plays it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from stvgbert.tube import Image
from stvgbert.video.decode import Frame, Size, decode_frames
from stvgbert.video.probe import Video

DECODERS_KEPT = 3
NEAR_FRAMES = 120
"""In a video that allows it, jumping further than this is quicker than decoding on."""


@dataclass(eq=False)
class _Decoder:
    video: Video
    next_frame: int
    frames: Iterator[tuple[int, Frame]]

    def leads_to(self, video: Video, frame: int) -> bool:
        gap = frame - self.next_frame
        return video is self.video and gap >= 0 and (gap <= NEAR_FRAMES or video.pts is None)


class Playback:
    """Keeps decoders open between requests, since most formats can only be read from their start.

    For one thread at a time.
    """

    def __init__(self) -> None:
        self._decoders: deque[_Decoder] = deque(maxlen=DECODERS_KEPT)

    def pictures(self, video: Video, start: int, count: int, size: Size) -> Iterator[Image]:
        usable = [one for one in self._decoders if one.leads_to(video, start)]
        if usable:
            self._decoders.remove(decoder := max(usable, key=lambda one: one.next_frame))
        else:
            rest = np.arange(start, video.frame_count)
            decoder = _Decoder(video, start, decode_frames(video, rest))
        skipped = start - decoder.next_frame
        for _, frame in islice(decoder.frames, skipped, skipped + count):
            yield frame.picture(size)
        decoder.next_frame = start + count
        if decoder.next_frame < video.frame_count:
            self._decoders.append(decoder)
