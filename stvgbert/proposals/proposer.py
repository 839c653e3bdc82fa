"""From a raw video to tube proposals, in one pass (MGTV, section 2.2)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import IO

import numpy as np

from stvgbert.console import progress
from stvgbert.proposals.appearance import load_appearance
from stvgbert.proposals.box_features import BoxFeatures
from stvgbert.proposals.camera import CameraMotion
from stvgbert.proposals.cleanup import clean
from stvgbert.proposals.colours import colour_shares
from stvgbert.proposals.detectors.background import BackgroundDetector
from stvgbert.proposals.detectors.detection import Detections, Detector
from stvgbert.proposals.detectors.pretrained import PretrainedDetector
from stvgbert.proposals.scenes import Sample, SceneReader
from stvgbert.proposals.settings import BACKGROUND, ProposalSettings
from stvgbert.proposals.store import Proposal, row_type, write_index
from stvgbert.proposals.tracker import Tracker
from stvgbert.tube import Span
from stvgbert.video.decode import picture_size
from stvgbert.video.probe import Video
from stvgbert.video.sampling import sample_frames


class Proposer:
    """Holds the models, and nothing of any video, so several threads may share it."""

    def __init__(self, settings: ProposalSettings) -> None:
        self.settings = settings
        self.fixed_camera = settings.detector == BACKGROUND
        self.detector: Detector = (
            BackgroundDetector() if self.fixed_camera else PretrainedDetector(settings)
        )
        self.appearance = load_appearance(settings.reid)
        self.features = BoxFeatures(settings.features)

    def write(
        self,
        video: Video,
        file: IO[bytes],
        bounds: Span | None = None,
        threads: int = 0,
        quiet: bool = False,
    ) -> None:
        """Fill an empty `file` for `Proposals` to read, from the frames in `bounds` or all."""
        first, end = bounds or (0, video.frame_count)
        sampled = first + sample_frames(
            video.times[first : end + 1] - video.times[first], self.settings.fps
        )
        height, width = picture_size(video, self.settings.picture_side)
        to_video = np.array([video.width / width, video.height / height] * 2)
        reader = SceneReader(video, sampled, (height, width), bounds, threads)
        tracker = Tracker(self.settings.tracking)
        proposals = []
        shown = (
            reader if quiet else progress(reader, f"Tracking in {video.path.name}", len(sampled))
        )
        for number, samples in groupby(shown, lambda sample: sample.scene):
            self._follow(video, samples, tracker, file)
            scene = reader.span(number)
            proposals += [
                Proposal(
                    replace(track, boxes=track.boxes * to_video), track.span(sampled, scene), scene
                )
                for track in clean(tracker.finish(), self.settings.tracking)
            ]
        write_index(file, proposals, (video.width, video.height), self.features.width)

    def _follow(
        self, video: Video, scene: Iterator[Sample], tracker: Tracker, file: IO[bytes]
    ) -> None:
        camera = CameraMotion()
        for samples in _batches(scene, self.detector.pictures_at_once):
            found = self.detector([sample.picture for sample in samples])
            file.write(self._rows(samples, found))
            for (frame, _, picture, _), (boxes, scores) in zip(samples, found, strict=True):
                looks = self.appearance(picture, boxes) if len(boxes) else np.zeros((0, 1))
                motion = None if self.fixed_camera else camera(picture)
                tracker.update(frame, float(video.times[frame]), boxes, scores, looks, motion)

    def _rows(self, samples: list[Sample], found: list[Detections]) -> bytes:
        pictures, boxes = [s.picture for s in samples], [detections.boxes for detections in found]
        rows = np.empty(sum(map(len, boxes)), row_type(self.features.width))
        rows["features"] = self.features(pictures, boxes)
        rows["colours"] = np.concatenate(list(map(colour_shares, pictures, boxes)))
        return rows.tobytes()


def _batches(samples: Iterator[Sample], size: int) -> Iterator[list[Sample]]:
    """Runs of `size`. A short rest joins the last run, as a background needs many pictures."""
    batch = list(islice(samples, size))
    while batch:
        ahead = list(islice(samples, size // 2 + 1))
        if len(ahead) <= size // 2:
            yield batch + ahead
            return
        yield batch
        batch = ahead + list(islice(samples, size - len(ahead)))
