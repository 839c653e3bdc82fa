"""Which tubes are positive and negative for each training sentence (section 2.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stvgbert.console import say
from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.language.description import describe
from stvgbert.proposals.recall import is_positive
from stvgbert.proposals.store import Proposal
from stvgbert.systems.few_shot.examples import MIN_OVERLAP, RIGHT_SHARE, WRONG_SHARE
from stvgbert.systems.few_shot.features import box_offsets
from stvgbert.systems.few_shot.problems import MIN_BOX_IOU
from stvgbert.systems.grounder import Query
from stvgbert.systems.tube_matcher.stored import StoredTubes
from stvgbert.tube import Tube, box_iou
from stvgbert.video.sampling import samples_in

BOUNDARIES, BOX_OFFSETS, HAS_BOX = slice(0, 2), slice(2, 6), 6
"""The columns of `Positive.targets`. The boundary offsets are negative outside the true span."""


class Positive(NamedTuple):
    number: int
    action: slice
    """The tube's steps that lie in the true span."""
    targets: NDArray[np.float32]
    """(T, 7)"""


@dataclass(frozen=True)
class Label:
    """Its numbers are places among the tubes within the record's segment."""

    record: Record
    positives: list[Positive]
    """Empty if the record says that the target is absent."""
    negatives: list[int]


def label(records: Sequence[Record], videos: StoredTubes, closest: bool) -> list[Label]:
    """The records that have a positive tube, and the absent ones that have any tube."""
    labels = []
    for of_video in by_video(r for r in records if r.absent or r.boxes is not None).values():
        asked: dict[Query, list[Record]] = {}
        for record in of_video:
            asked.setdefault(Query(record.sentence, record.segment), []).append(record)
        for same in asked.values():
            labels += _label(same, videos, closest)
    found = sum(bool(one.positives) for one in labels)
    if not found:
        raise StvgbertError(
            "No proposal follows the true tube of any training sentence. Check that "
            "tube-matcher.tubes and the detector suit the videos, and that "
            "tube-matcher.closest_positive is on."
        )
    present = sum(not record.absent for record in records)
    say(f"{found} of {present} training sentences have a positive tube.")
    return labels


def _label(records: list[Record], videos: StoredTubes, closest: bool) -> list[Label]:
    """For records that ask the same, so that one hit's tube is no negative for another hit."""
    video = videos.open(records[0].video)
    proposals, fps = video.within(records[0].segment), videos.facts[records[0].video].fps
    kind = describe(records[0].sentence).subject.kind
    is_negative = np.array([video.may_be(proposal, kind) for proposal in proposals], bool)
    positives = {}
    for record in (record for record in records if not record.absent):
        right, wrong = _verdicts(proposals, record.tube(), closest)
        is_negative &= wrong
        positives[record.id] = [_positive(n, proposals[n], record, fps) for n in right]
    negatives = np.flatnonzero(is_negative).tolist()
    labels = [Label(record, positives.get(record.id, []), negatives) for record in records]
    return [one for one in labels if one.positives or (one.record.absent and negatives)]


def _verdicts(
    proposals: list[Proposal], truth: Tube, closest: bool
) -> tuple[list[int], NDArray[np.bool_]]:
    """The numbers of the positive tubes, and whether each tube is negative."""
    verdicts = [is_positive(proposal, truth) for proposal in proposals]
    right = [number for number, verdict in enumerate(verdicts) if verdict]
    wrong = np.array([verdict is False for verdict in verdicts], bool)
    if right or not closest:
        return right, wrong
    # Labels that are drawn more loosely than the detector's boxes never reach equation 2's IoU.
    overlaps = np.array([_trimmed_viou(proposal, truth) for proposal in proposals])
    best = overlaps.max(initial=0)
    near_best = overlaps >= max(RIGHT_SHARE * best, MIN_OVERLAP)
    return np.flatnonzero(near_best).tolist(), wrong & (overlaps <= WRONG_SHARE * best)


def _trimmed_viou(proposal: Proposal, truth: Tube) -> float:
    shared = truth.within(proposal.span)
    ious = box_iou(proposal.track.boxes_at(np.arange(*shared.span)), shared.boxes)
    return float(ious.sum() / len(truth))


def _positive(number: int, proposal: Proposal, record: Record, fps: float) -> Positive:
    track, truth = proposal.track, record.tube()
    action, middles = samples_in(track.frames, truth.span), track.frames + 0.5
    targets = np.zeros((len(track), HAS_BOX + 1), np.float32)
    targets[:, BOUNDARIES] = np.c_[middles - truth.start_frame, truth.end_frame - middles] / fps
    if not record.is_unreviewed:  # A teacher's boxes do not show how the labellers draw theirs.
        drawn = truth.boxes_at(track.frames)
        steps = np.arange(len(track))[action]
        steps = steps[box_iou(drawn[steps], track.boxes[steps]) > MIN_BOX_IOU]
        targets[steps, BOX_OFFSETS] = box_offsets(track.boxes[steps], drawn[steps])
        targets[steps, HAS_BOX] = 1
    return Positive(number, action, targets)
