"""How near a candidate is to the other thing that the sentence names."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from stvgbert.systems.zero_shot.analysis import Analysis
from stvgbert.systems.zero_shot.candidates import Candidate
from stvgbert.systems.zero_shot.detector import Vectors
from stvgbert.tube import box_area, box_iou

BOXES_PER_FRAME = 3
SAME_THING_IOU = 0.6
SURE_SCORE = 0.1
"""A partner that never scores this much counts for proportionally less."""


class Company:
    """The partner's likeliest boxes on each sampled frame. It is not tracked, so this is cheap."""

    def __init__(self, analysis: Analysis, partner: Vectors) -> None:
        self.sampled = analysis.sampled
        self.boxes = np.tile([0.0, 0, 1, 1], (len(self.sampled), BOXES_PER_FRAME, 1))
        self.scores = np.zeros(self.boxes.shape[:2])
        for index, glimpse in enumerate(analysis.all_glimpses()):
            scores = expit((glimpse.vectors @ partner.T).max(1))
            best = np.argsort(-scores)[:BOXES_PER_FRAME]
            self.boxes[index, : len(best)] = glimpse.boxes[best]
            self.scores[index, : len(best)] = scores[best]
        self.scores = (self.scores / max(SURE_SCORE, np.percentile(self.scores[:, 0], 90))).clip(
            0, 1
        )

    def nearness(self, candidate: Candidate) -> NDArray[np.float64]:
        """On each of its frames: 1 when it touches a sure partner, falling to 0 with distance."""
        rows = np.searchsorted(self.sampled, candidate.frames)
        own, others = candidate.track.boxes_at(candidate.frames)[:, None], self.boxes[rows]
        gaps = np.maximum(own[..., :2] - others[..., 2:], others[..., :2] - own[..., 2:]).clip(0)
        size = np.sqrt(np.maximum(box_area(own), box_area(others)))
        closeness = np.exp(-np.linalg.norm(gaps, axis=-1) / size)
        is_another = box_iou(own, others) < SAME_THING_IOU
        return np.asarray((self.scores[rows] * closeness * is_another).max(1))
