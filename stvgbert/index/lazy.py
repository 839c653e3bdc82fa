"""An index that is not kept, and so encodes only the tracks that a sentence turns out to need."""

import threading
from collections.abc import Iterable

from stvgbert.index.entry import VideoIndex
from stvgbert.index.models import Models
from stvgbert.video.probe import Video


class LazyIndex(VideoIndex):
    def __init__(self, video: Video, models: Models) -> None:
        from stvgbert.index.indexer import track_video  # A stored entry needs none of its imports.

        self._video, self._models, self._lock = video, models, threading.Lock()
        self._tracked = track_video(video, models)
        self._tracks = list(VideoIndex.of(video, self._tracked).tracks)
        super().__init__(video.width, video.height, video.times, self._tracks)

    def unencoded(self) -> list[int]:
        tracks = enumerate(self._tracks)
        return [number for number, t in tracks if len(t.crop_frames) > len(t.embeddings)]

    def encode(self, numbers: Iterable[int]) -> None:
        from stvgbert.index.indexer import encode_tracks

        with self._lock:
            wanted = sorted(set(numbers).intersection(self.unencoded()))
            encoded = encode_tracks(self._video, [self._tracked[n] for n in wanted], self._models)
            for number, track in zip(
                wanted, VideoIndex.of(self._video, encoded).tracks, strict=True
            ):
                self._tracks[number] = track
