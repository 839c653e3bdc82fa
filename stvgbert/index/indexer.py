"""Analysing one video: its tracks, and then the embeddings of their crops."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stvgbert.console import progress
from stvgbert.index.categories import PEOPLE, THINGS
from stvgbert.index.detections import FrameDetections, select_detections
from stvgbert.index.entry import VideoIndex
from stvgbert.index.models import Models
from stvgbert.index.tracking.keyframes import find_keyframes
from stvgbert.index.tracking.scenes import find_tracks
from stvgbert.index.tracks import IndexedTrack
from stvgbert.tube import Image
from stvgbert.video.decode import picture_size, read_frames
from stvgbert.video.probe import Video

CROP_PICTURE_SIDE = 1920
CROPS_IN_MEMORY = 64


def index_video(video: Video, models: Models, quiet: bool = False) -> VideoIndex:
    tracks = track_video(video, models, quiet)
    return VideoIndex.of(video, encode_tracks(video, tracks, models, quiet))


def track_video(video: Video, models: Models, quiet: bool = False) -> list[IndexedTrack]:
    """Every person and thing, with its crops chosen but not encoded."""
    settings, categories = models.settings, models.nouns(*PEOPLE, *THINGS, keep=True)

    def detect(picture: Image) -> FrameDetections:
        boxes, vectors = models.detector.detect(picture)
        logits = vectors @ categories.T
        return select_detections(picture, boxes, vectors, logits, settings.boxes_per_frame)

    keyframes = find_keyframes(video, detect, settings.fps, quiet)
    return find_tracks(video, keyframes, settings.crops_per_second)


def encode_tracks(
    video: Video, tracks: Sequence[IndexedTrack], models: Models, quiet: bool = False
) -> list[IndexedTrack]:
    """The same tracks with their embeddings, from one more pass over the frames that they need."""
    wanted: dict[int, list[tuple[int, np.ndarray]]] = {}
    for number, track in enumerate(tracks):
        for frame, box in zip(track.crop_frames.tolist(), track.crop_boxes, strict=True):
            wanted.setdefault(frame, []).append((number, box))
    size = picture_size(video, CROP_PICTURE_SIDE)
    pictures = read_frames(video, sorted(wanted), size)
    if not quiet:
        pictures = progress(pictures, f"Encoding {video.path.name}", len(wanted))
    embeddings: list[list[np.ndarray]] = [[] for _ in tracks]
    owners: list[int] = []
    crops: list[Image] = []
    last = max(wanted, default=0)
    for frame, picture in pictures:
        for number, box in wanted[frame]:
            x1, y1, x2, y2 = (box * np.tile(size[::-1], 2)).astype(int)
            owners.append(number)
            crops.append(picture[y1 : y2 + 1, x1 : x2 + 1].copy())
        if len(crops) >= CROPS_IN_MEMORY or frame == last:
            for number, embedding in zip(owners, models.encoder.embed_crops(crops), strict=True):
                embeddings[number].append(embedding)
            owners, crops = [], []
    return [
        replace(track, embeddings=np.array(found)) if found else track
        for track, found in zip(tracks, embeddings, strict=True)
    ]
