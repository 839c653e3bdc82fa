"""From the detector's box for every patch to one box for every person and thing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from stvgbert.index.categories import PEOPLE
from stvgbert.proposals.appearance import histograms
from stvgbert.proposals.colours import REGIONS, region_shares
from stvgbert.tube import Boxes, Image, Indices, box_iou, intersection_over_area
from stvgbert.vectors import Vectors, unit

MIN_BOX_SIDE = 2
MIN_SCORE = 0.03
MIN_SHARE_OF_BEST = 0.1
"""Of the best score in the frame, among people or among things."""
CONFIDENT_SCORE = 0.15
CROWD = 3
NMS_IOU = 0.45
PART_INSIDE, PART_SCORE = 0.8, 0.6
"""A box this far inside another of its category, with under this share of its score, is a part."""
HISTOGRAM_SHARE = 0.35
"""Of an appearance vector. The detector's own vector is the rest."""


@dataclass(frozen=True, eq=False)
class FrameDetections:
    boxes: Boxes
    scores: NDArray[np.float64]
    is_person: NDArray[np.bool_]
    visibility: NDArray[np.float64]
    """The share of each box that no confident neighbour of its own sort covers."""
    vectors: Vectors
    """The detector's."""
    appearance: Vectors
    """Unit vectors by which the tracker tells one object from another."""
    colours: NDArray[np.float32]
    """(N, regions, colours): the share of each basic colour in each part of a box."""

    def __len__(self) -> int:
        return len(self.boxes)

    def is_crowded(self) -> bool:
        """Whether several confident people are at least a third as tall as the tallest."""
        scores = self.scores * self.is_person
        confident = scores >= max(CONFIDENT_SCORE, scores.max(initial=0) / 3)
        heights = (self.boxes[:, 3] - self.boxes[:, 1])[confident]
        return bool((heights >= heights.max(initial=0) / 3).sum() >= CROWD)


def select_detections(
    picture: Image, boxes: Boxes, vectors: Vectors, logits: NDArray[Any], limit: int
) -> FrameDetections:
    """At most `limit` boxes. `logits` (N, categories) has the columns for PEOPLE first."""
    person, thing = (expit(part.max(1)) for part in np.split(logits, [len(PEOPLE)], axis=1))
    is_person = person >= thing / 2
    scores = np.where(is_person, person, thing).astype(float)
    scores *= (boxes[:, 2:] - boxes[:, :2]).min(1) >= MIN_BOX_SIDE
    categories = np.where(is_person, 0, logits.argmax(1))
    people, things = (
        _suppress(boxes, scores * sort, categories) for sort in (is_person, ~is_person)
    )
    # Neither a crowd nor a cluttered room may take all the places.
    things = things[: max(limit // 3, limit - len(people))]
    kept = np.concatenate([people[: limit - len(things)], things])

    boxes, scores, vectors, is_person = boxes[kept], scores[kept], vectors[kept], is_person[kept]
    rivals = (is_person[:, None] == is_person) & (scores > scores[:, None] / 2)
    np.fill_diagonal(rivals, False)
    covered = (intersection_over_area(boxes[:, None], boxes) * rivals).max(1, initial=0)
    colours = np.stack([region_shares(picture, boxes, part) for part in REGIONS.values()], axis=1)
    appearance = _appearance(picture, boxes, vectors)
    return FrameDetections(boxes, scores, is_person, 1 - covered, vectors, appearance, colours)


def _suppress(boxes: Boxes, scores: NDArray[np.float64], categories: Indices) -> Indices:
    """Non-maximum suppression, of an object's parts as well as its copies. Best first."""
    floor = max(MIN_SCORE, MIN_SHARE_OF_BEST * scores.max(initial=0))
    order = np.argsort(-scores, kind="stable")[: (scores >= floor).sum()]
    boxes, scores, categories = boxes[order], scores[order], categories[order]
    is_part = intersection_over_area(boxes[:, None], boxes) > PART_INSIDE
    is_part &= (scores[:, None] < PART_SCORE * scores) & (categories[:, None] == categories)
    gives_way = is_part | (box_iou(boxes[:, None], boxes) > NMS_IOU)
    kept: list[int] = []
    for index in range(len(order)):
        if not gives_way[index, kept].any():
            kept.append(index)
    return order[kept]


def _appearance(picture: Image, boxes: Boxes, vectors: Vectors) -> Vectors:
    if not len(boxes):
        return np.zeros((0, 1), np.float32)
    parts = {HISTOGRAM_SHARE: histograms(picture, boxes), 1 - HISTOGRAM_SHARE: vectors}
    return np.hstack([share**0.5 * unit(part) for share, part in parts.items()])
