"""The one costly pass over a video, which knows nothing of any sentence."""

import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from stvgbert.console import progress
from stvgbert.proposals.camera import CameraMotion
from stvgbert.proposals.proposer import picture_size
from stvgbert.proposals.scenes import SceneReader
from stvgbert.systems.zero_shot.detector import OpenDetector, Vectors
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.tube import Boxes, Image, Indices, Span
from stvgbert.video.probe import Video
from stvgbert.video.sampling import sample_frames

PICTURE_SIDE = 768
MIN_BOX_SIDE = 2
JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 85)


class Glimpse(NamedTuple):
    """What is kept of one sampled frame."""

    frame: int
    boxes: Boxes
    vectors: Vectors
    camera: NDArray[np.float64]
    """(2, 3), from the last sample's pixels to this one's."""
    jpeg: NDArray[np.uint8]

    def picture(self) -> Image:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR_RGB), dtype=np.uint8)


@dataclass(frozen=True, eq=False)
class Scene:
    span: Span
    sampled: Indices
    offset: int
    """Of its first glimpse in the file."""


class Analysis:
    """Glimpses wait in a temporary file, so memory does not grow with the video's length.

    Boxes are in the pixels of pictures of `size`.
    """

    def __init__(
        self, video: Video, detector: OpenDetector, objects: Vectors, settings: ZeroShotSettings
    ) -> None:
        self.video = video
        self.size = picture_size(video, PICTURE_SIDE)
        # With the last frame, no box is ever held still while its object moves on.
        self.sampled = np.union1d(sample_frames(video.times, settings.fps), video.frame_count - 1)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

        reader = SceneReader(video, self.sampled, self.size)
        samples = progress(reader, f"Looking at {video.path.name}", len(self.sampled))
        camera, scene = CameraMotion(), -1
        beginnings = []
        for index, (frame, number, picture) in enumerate(samples):
            motion = camera(picture)
            # A flash or a coarse keyframe passes for a cut, but the camera is followed across it.
            if number != scene and motion is None:
                beginnings.append((reader.span(number)[0], index, self._file.tell()))
            scene = number
            boxes, vectors = detector.look(picture)
            # In torch: NumPy's threads would go on spinning, on the cores that the detector needs.
            logits = torch.from_numpy(vectors) @ torch.from_numpy(objects).T
            kept = _likeliest(boxes, logits.numpy(), settings.boxes_per_frame)
            self._write(frame, boxes[kept], vectors[kept], motion, picture)
        marks = pairwise([*beginnings, (video.frame_count, len(self.sampled), 0)])
        self.scenes = [
            Scene((start, end), self.sampled[first:stop], offset)
            for (start, first, offset), (end, stop, _) in marks
        ]

    def _write(
        self,
        frame: int,
        boxes: Boxes,
        vectors: Vectors,
        camera: NDArray[np.float64] | None,
        picture: Image,
    ) -> None:
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), JPEG_OPTIONS)[1]
        motion = np.eye(2, 3) if camera is None else camera
        for part in (frame, boxes, vectors.astype(np.float16), motion, jpeg):
            np.save(self._file, part)

    def in_video_pixels(self, boxes: Boxes) -> Boxes:
        return boxes * np.tile(np.divide([self.video.width, self.video.height], self.size[::-1]), 2)

    def all_glimpses(self) -> Iterator[Glimpse]:
        return (glimpse for scene in self.scenes for glimpse in self.glimpses(scene))

    def glimpses(self, scene: Scene) -> Iterator[Glimpse]:
        offset = scene.offset
        for _ in scene.sampled:
            self._file.seek(offset)
            frame, boxes, vectors, camera, jpeg = (np.load(self._file) for _ in Glimpse._fields)
            offset = self._file.tell()
            yield Glimpse(int(frame), boxes, vectors.astype(np.float32), camera, jpeg)


def _likeliest(boxes: Boxes, logits: NDArray[np.float32], count: int) -> Indices:
    order = np.argsort(-logits.max(1))
    return order[(boxes[order, 2:] - boxes[order, :2]).min(1) >= MIN_BOX_SIDE][:count]
