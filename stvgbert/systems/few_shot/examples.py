"""Matching labels to the tracks of the index, so that they can be learned from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stvgbert.datasets.records import Record
from stvgbert.index.entry import VideoIndex
from stvgbert.index.tracks import IndexedTrack
from stvgbert.systems.grounder import Query
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder
from stvgbert.systems.zero_shot.question import Question, read_question
from stvgbert.systems.zero_shot.ranking import SHORTLIST, Candidate, Ranker
from stvgbert.tube import Boxes, Span, box_iou
from stvgbert.video.sampling import samples_in

RIGHT, UNKNOWN, WRONG = 1, 0, -1
MIN_OVERLAP = 0.1
"""If no track overlaps a label by this much, the index missed its target. It teaches nothing."""
RIGHT_SHARE, WRONG_SHARE = 0.8, 0.5
"""Of the best track's overlap. A track between the two may be a piece of the right one."""
OVERLAP_WEIGHT = 3.0
"""A label without boxes means the track with the best logit plus this times its log overlap."""


@dataclass(frozen=True, eq=False)
class Example:
    """One sentence asked of one video, with all that its records say about the answer."""

    records: list[Record]
    recording: Hashable
    question: Question
    index: VideoIndex
    bounds: Span
    candidates: list[Candidate]
    """As zero-shot judges them: its shortlist, and any other track that a record points to."""
    verdicts: NDArray[np.int64]
    """RIGHT, WRONG or UNKNOWN for each candidate."""
    matches: list[tuple[Candidate, Record]]
    """Each labelled span or tube, with the candidate that it means."""

    @property
    def missed(self) -> list[Record]:
        """The labels whose target the index has no track of."""
        matched = {record.id for _, record in self.matches}
        return [one for one in self.records if one.is_label and one.span and one.id not in matched]


def read_examples(
    records: Sequence[Record],
    recording_of: Callable[[Record], Hashable],
    index_of: Callable[[Record], VideoIndex],
    zero_shot: ZeroShotGrounder,
) -> list[Example]:
    """Of the labels and the rejected tubes among `records`. Each index is asked for once."""
    asked: dict[tuple[str, Query], list[Record]] = {}
    for record in records:
        if record.is_label or record.rejected:
            asked.setdefault((record.video, Query(record.sentence, record.segment)), []).append(
                record
            )
    indexes: dict[str, VideoIndex] = {}
    questions: dict[str, Question] = {}
    examples = []
    for (video, query), own in asked.items():
        if video not in indexes:
            indexes[video] = index_of(own[0])
        if query.sentence not in questions:
            questions[query.sentence] = read_question(query.sentence, zero_shot.models)
        question, index = questions[query.sentence], indexes[video]
        bounds = query.bounds(index.frame_count)
        judged = _judge(own, question, index, bounds, zero_shot.ranker)
        examples.append(Example(own, recording_of(own[0]), question, index, bounds, *judged))
    return examples


def true_boxes(record: Record, index: VideoIndex, frames: NDArray[np.int64]) -> Boxes:
    """On `frames`, as shares of the picture."""
    return record.tube().boxes_at(frames) / np.tile([index.width, index.height], 2)


def _judge(
    records: list[Record], question: Question, index: VideoIndex, bounds: Span, ranker: Ranker
) -> tuple[list[Candidate], NDArray[np.int64], list[tuple[Candidate, Record]]]:
    timelines = ranker.timelines(question, index, bounds, len(index.tracks))
    tubes = [record for record in records if record.span]
    overlaps = np.reshape(
        [_overlap(record, index, one.track) for record in tubes for one in timelines],
        (len(tubes), len(timelines)),
    )
    kept = np.arange(len(timelines)) <= SHORTLIST
    for record, overlap in zip(tubes, overlaps, strict=True):
        if record.boxes is not None:
            kept |= overlap >= max(MIN_OVERLAP, RIGHT_SHARE * overlap.max(initial=0))
    candidates = [ranker.judge(timelines[place]) for place in np.flatnonzero(kept)]
    logits = np.array([candidate.logit for candidate in candidates])

    right, doubtful, wrong = np.zeros((3, len(candidates)), bool)
    wrong |= any(record.absent for record in records)
    matches = []
    for record, overlap in zip(tubes, overlaps[:, kept], strict=True):
        if overlap.max(initial=0) < MIN_OVERLAP:
            continue
        if record.boxes is None:
            best = int((logits + OVERLAP_WEIGHT * np.log(overlap + 1e-9)).argmax())
            meant = np.arange(len(candidates)) == best
        else:
            best = int(overlap.argmax())
            meant = overlap >= RIGHT_SHARE * overlap[best]
        if record.rejected:
            wrong |= meant
            continue
        matches.append((candidates[best], record))
        right |= meant
        # Only boxes say who is not meant.
        if record.boxes is not None:
            wrong[:] = True
            doubtful |= overlap >= WRONG_SHARE * overlap[best]
    return candidates, np.select([right, wrong & ~doubtful], [RIGHT, WRONG], UNKNOWN), matches


def _overlap(record: Record, index: VideoIndex, track: IndexedTrack) -> float:
    """The vIoU that the track would score with the best window, or without boxes the tIoU."""
    assert record.span
    start, end = max(record.span[0], track.span[0]), min(record.span[1], track.span[1])
    if start >= end:
        return 0.0
    share = (end - start) / (record.span[1] - record.span[0])
    if record.boxes is None:
        return share
    steps = samples_in(track.frames, (start, end))
    ious = box_iou(track.boxes[steps], true_boxes(record, index, track.frames[steps]))
    return share * float(ious.mean())
