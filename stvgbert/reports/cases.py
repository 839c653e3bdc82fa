"""The best and worst answers, as pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import Record
from stvgbert.evaluation.metrics import SentenceScore
from stvgbert.files import file_digest
from stvgbert.video.decode import read_frames
from stvgbert.video.probe import probe
from stvgbert.video.render import PREDICTIONS, TRUTH, display_size, draw_boxes

PREDICTED = PREDICTIONS[0]
CASES_PER_END = 3
PICTURES_PER_CASE = 4
LONG_SIDE = 400
JPEG_QUALITY = 80


@dataclass(frozen=True)
class Case:
    truth: Record
    prediction: Record
    score: SentenceScore

    def frames(self) -> list[int]:
        """Spread evenly over the frames of either span, with both spans among them."""
        assert self.truth.span and self.prediction.span
        spans = np.arange(*self.truth.span), np.arange(*self.prediction.span)
        shared = np.intersect1d(*spans)
        parts = [np.union1d(*spans)] if len(shared) else [span for span in spans if len(span)]
        count = PICTURES_PER_CASE // len(parts)
        shares = (np.arange(count) + 0.5) / count
        frames = np.concatenate([part[(shares * len(part)).astype(int)] for part in parts])
        if len(shared) and not np.isin(frames, shared).any():
            middle = shared[len(shared) // 2]
            frames[np.abs(frames - middle).argmin()] = middle
        return np.unique(frames).tolist()


def best_and_worst(
    truth: Sequence[Record], scores: Sequence[SentenceScore]
) -> dict[str, list[int]]:
    """Positions in `truth`, ranked by vIoU and then tIoU. No sentence is in both lists.

    Sentences without boxes count only if no sentence has any.
    """
    boxed = [at for at, score in enumerate(scores) if score.viou is not None]
    ranked = sorted(boxed or range(len(scores)), key=lambda at: (scores[at].viou, scores[at].tiou))
    half = len(ranked) // 2
    ends = {"best": ranked[half:][::-1], "worst": ranked[:half]}
    return {end: _first_few(positions, truth) for end, positions in ends.items()}


def pictures(case: Case, dataset: Dataset) -> dict[int, bytes]:
    """JPEGs by frame, with both boxes drawn. Empty if the video that was scored is gone."""
    path = dataset.root / case.truth.video
    if not path.is_file() or file_digest(path) != dataset.videos[case.truth.video].digest:
        return {}
    video = probe(path)
    size = np.array(display_size(video))
    height, width = np.ceil(size * LONG_SIDE / size.max()).astype(int).tolist()
    coloured = ((case.truth, TRUTH), (case.prediction, PREDICTED))
    tubes = [(record.tube(), colour) for record, colour in coloured if record.boxes is not None]
    drawn = {}
    for frame, picture in read_frames(video, case.frames(), (height, width)):
        boxes = [(tube.boxes_at(frame), c) for tube, c in tubes if frame in range(*tube.span)]
        bgr = draw_boxes(picture, boxes, (video.height, video.width))[..., ::-1]
        drawn[frame] = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return {frame: encoded.tobytes() for frame, encoded in drawn.items()}


def _first_few(ranked: Sequence[int], truth: Sequence[Record]) -> list[int]:
    """One for each video, so that a single hard video does not fill the list."""
    by_video: dict[str, int] = {}
    for at in ranked:
        by_video.setdefault(truth[at].video, at)
    return list(by_video.values())[:CASES_PER_END]
