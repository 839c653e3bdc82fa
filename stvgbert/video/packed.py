"""A video's sampled frames in one file: a zip of JPEGs, each named by its native index."""

from collections.abc import Iterable
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

import cv2
import numpy as np

from stvgbert.errors import StvgbertError
from stvgbert.files import atomic
from stvgbert.store import VideoStore
from stvgbert.tube import Image, Indices
from stvgbert.video.decode import read_frames
from stvgbert.video.probe import probe
from stvgbert.video.sampling import sample_frames
from stvgbert.video.settings import FrameSettings

FORMAT_VERSION = 1


def frame_store(folder: Path, settings: FrameSettings) -> VideoStore:
    return VideoStore(folder, ".zip", FORMAT_VERSION, settings.model_dump())


def pack_frames(source: Path, target: Path, settings: FrameSettings, threads: int = 0) -> None:
    video = probe(source)
    frames = read_frames(video, sample_frames(video.times, settings.fps), settings.size, threads)
    options = [cv2.IMWRITE_JPEG_QUALITY, settings.quality]
    with atomic(target) as scratch, ZipFile(scratch, "w") as archive:
        for index, picture in frames:
            _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)
            # A bare ZipInfo has a fixed date, so the same video gives the same bytes.
            archive.writestr(ZipInfo(f"{index:08d}.jpg"), jpeg.tobytes())


class PackedFrames:
    """Random access to a packed file. `frames` holds each sample's native index."""

    def __init__(self, path: Path) -> None:
        try:
            self._archive = ZipFile(path)
        except (FileNotFoundError, BadZipFile):
            raise StvgbertError(
                f"{path} is missing or damaged. Delete it and run `stvgbert run frames`."
            ) from None
        self._entries = self._archive.infolist()
        self.frames: Indices = np.array([int(entry.filename[:-4]) for entry in self._entries])

    def __len__(self) -> int:
        return len(self.frames)

    def read(self, samples: Iterable[int]) -> Image:
        """(N, height, width, 3) for these positions among the samples."""
        jpegs = (np.frombuffer(self._archive.read(self._entries[i]), np.uint8) for i in samples)
        return np.array([cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB) for jpeg in jpegs])
