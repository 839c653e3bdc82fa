"""A large library, made from a small real one without any video: its entries, perturbed."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from stvgbert.files import fingerprint
from stvgbert.index.entry import VideoIndex
from stvgbert.index.entry_file import entry_bytes, read_index
from stvgbert.index.store import IndexFolders, writing_privately
from stvgbert.index.tracks import IndexedTrack
from stvgbert.registry.library import Library, load_searcher
from stvgbert.search.library import VideoLibrary
from stvgbert.search.upkeep import IndexState
from stvgbert.vectors import unit

FPS = 25
VIDEO_SECONDS = 360
OTHER_SHARE = 0.3
"""At most this much of another track's looks is mixed into a copy."""


def build(footage: Path, index: Path, folder: Path, hours: float, distinct_hours: float) -> None:
    """Fill `folder` with the index of six-minute videos.

    Beyond `distinct_hours` the entries repeat as hard links, which spares hours of setting up.
    """
    real = Library(footage, "zero-shot", index)
    entries = [read_index(real.index.store.path(d)) for d in real.update().ready.values()]
    library, clips = open_library(folder), _copies(entries)
    stores, distinct = (library.index.store, library.upkeep.rows), _count(distinct_hours)
    for number, digest in enumerate(_digests(hours)):
        if number < distinct:
            with writing_privately(stores[0].path(digest)) as scratch:
                scratch.write_bytes(entry_bytes(_joined(clips)))
            library.upkeep.add_rows(digest)
        for store in (store for store in stores if digest not in store):
            os.link(store.path(fingerprint(number % distinct)), store.path(digest))


def open_library(folder: Path, hours: float = 0) -> VideoLibrary:
    """The first `hours` of what `build` made. Search it with `wait=False`, as it has no videos."""
    library = VideoLibrary(folder, load_searcher("zero-shot"), IndexFolders(folder))
    library.state = IndexState({digest: digest for digest in _digests(hours)})
    return library


def _count(hours: float) -> int:
    return round(3600 * hours / VIDEO_SECONDS)


def _digests(hours: float) -> list[str]:
    return [fingerprint(number) for number in range(_count(hours))]


def _copies(entries: Sequence[VideoIndex]) -> Iterator[list[IndexedTrack]]:
    """The tracks of one real clip after another, without end, each time a little different."""
    random = np.random.default_rng(0)
    donors = [track for entry in entries for track in entry.tracks if len(track.embeddings)]
    for turn in count():
        pace, is_mirrored = random.uniform(0.8, 1.25), random.random() < 0.5
        yield [
            _perturbed(track, donors[random.integers(len(donors))], pace, is_mirrored, random)
            for track in entries[turn % len(entries)].tracks
        ]


def _perturbed(
    track: IndexedTrack,
    donor: IndexedTrack,
    pace: float,
    is_mirrored: bool,
    random: np.random.Generator,
) -> IndexedTrack:
    def mixed(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        share = random.uniform(0, OTHER_SHARE)
        return (1 - share) * own + share * other

    def noisy(vectors: np.ndarray) -> np.ndarray:
        return vectors + random.normal(0, 0.1 * np.median(np.abs(vectors)), vectors.shape)

    looks = track.embeddings
    return replace(
        track,
        seconds=track.seconds * pace,
        vector=noisy(mixed(track.vector, donor.vector)),
        colours=mixed(track.colours, donor.colours),
        embeddings=unit(noisy(mixed(looks, donor.embeddings[0]))) if len(looks) else looks,
        boxes=np.abs([1, 0, 1, 0] - track.boxes[:, [2, 1, 0, 3]]) if is_mirrored else track.boxes,
        path=track.path * [-1 if is_mirrored else 1, 1, 1],
    )


def _joined(clips: Iterator[list[IndexedTrack]]) -> VideoIndex:
    """Clips one after another, as one video."""
    tracks: list[IndexedTrack] = []
    end = 0
    while end < VIDEO_SECONDS * FPS:
        start = end
        for track in next(clips):
            frames = start + np.round(FPS * track.seconds).astype(int)
            frames = np.maximum.accumulate(frames - np.arange(len(frames))) + np.arange(len(frames))
            crops = np.interp(track.crop_frames, track.frames, frames).astype(int)
            span = int(frames[0]), int(frames[-1]) + 1
            tracks.append(replace(track, span=span, frames=frames, crop_frames=crops))
            end = max(end, span[1])
    return VideoIndex(1280, 720, np.arange(end + 1) / FPS, tracks)
