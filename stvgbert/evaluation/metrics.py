"""tIoU, vIoU and sIoU: for each sentence, and averaged."""

from collections.abc import Iterable, Iterator, Sequence
from math import fsum
from typing import Any, NamedTuple, get_args

import numpy as np

from stvgbert.datasets.records import HOW_TO_SAY_ABSENT, HOW_TO_SAY_REVIEWED, Kind, Record
from stvgbert.errors import StvgbertError
from stvgbert.evaluation.presence import Verdict, presence
from stvgbert.evaluation.protocols import check_protocol, counted_frames, true_span
from stvgbert.tube import Boxes, Indices, Span, box_iou

THRESHOLDS = (0.3, 0.5)
SENTENCES_AT_ONCE = 64
"""One tube is too small for NumPy to pay, and these still fit the processor's cache."""


class SentenceScore(NamedTuple):
    """Shares from 0 to 1. `viou` and `siou` are None where the truth has no boxes."""

    tiou: float
    viou: float | None
    siou: float | None
    predicted: bool = True


class _Overlap(NamedTuple):
    """True and predicted boxes, (N, 4) each, on the counted frames that both spans hold."""

    tiou: float
    boxes: Boxes
    guesses: Boxes
    frames_in_either: int
    true_frames: int


class PredictionError(StvgbertError):
    """The fault lies in the predictions, and not in the truth."""


def score(
    truth: Sequence[Record],
    predictions: Iterable[Record],
    protocol: str = "official",
    set_aside: Sequence[Record] = (),
) -> dict[str, Any]:
    """Mean scores in percent, over all sentences and for each kind that is stated.

    Of the `n` sentences with a true span, `missing` had no prediction and scored 0. Absent truth
    enters only the figures of `presence`. `left_out` counts `set_aside` and the records of `truth`
    that are no labels: queries, unreviewed predictions and rejected tubes.
    """
    verdicts: dict[str, Verdict] = {}

    def noting_verdicts() -> Iterator[Record]:
        for prediction in predictions:
            verdicts[prediction.id] = Verdict.of(prediction)
            yield prediction

    scores = score_sentences(truth, noting_verdicts(), protocol)
    labels = [record for record in truth if record.is_label]
    if not labels and any(record.is_unreviewed for record in truth):
        raise StvgbertError(f"These are predictions, and no labels. {HOW_TO_SAY_REVIEWED}")
    if not labels:
        raise StvgbertError("No record has a true span. Score against labels, not queries.")
    left_out = [*set_aside, *(record for record in truth if not record.is_label)]

    def summary(chosen: list[Record], left_out: int) -> dict[str, Any]:
        present = [scores[label.id] for label in chosen if not label.absent]
        return _summarise(present, left_out) | presence(chosen, verdicts)

    result = {"protocol": protocol, **summary(labels, len(left_out))}
    for kind in get_args(Kind):
        of_kind = [label for label in labels if label.kind == kind]
        kind_left_out = sum(record.kind == kind for record in left_out)
        if of_kind or kind_left_out:
            result[kind] = summary(of_kind, kind_left_out)
    return result


def score_sentences(
    truth: Sequence[Record], predictions: Iterable[Record], protocol: str = "official"
) -> dict[str, SentenceScore]:
    """By id, for each record of `truth` that has a span. Predictions are read one at a time."""
    check_protocol(protocol)
    labels = _labels(truth)
    scores: dict[str, SentenceScore] = {}
    waiting: dict[str, _Overlap] = {}
    for prediction in predictions:
        if label := labels.get(name := prediction.id):
            _check_prediction(prediction, label, name in scores or name in waiting)
            outcome = _compare(label, prediction, protocol)
            if isinstance(outcome, SentenceScore):
                scores[name] = outcome
            else:
                waiting[name] = outcome
            if len(waiting) == SENTENCES_AT_ONCE:
                scores |= _finish(waiting)
                waiting.clear()
    scores |= _finish(waiting)
    present = [label for label in labels.values() if not label.absent]
    return {label.id: scores.get(label.id) or _miss(label, predicted=False) for label in present}


def _labels(truth: Sequence[Record]) -> dict[str, Record]:
    by_id: dict[str, Record] = {}
    for record in truth:
        if record.id in by_id:
            raise StvgbertError(f"Record {record.id!r} appears twice. Give each its own id.")
        by_id[record.id] = record
        if not record.is_label:
            continue
        if fault := record.answer_fault():
            raise StvgbertError(fault)
        if record.span == (0, 0):
            raise StvgbertError(
                f"Record {record.id!r}: truth cannot be empty. Give it a span. {HOW_TO_SAY_ABSENT}"
            )
    return {name: record for name, record in by_id.items() if record.is_label}


def _check_prediction(prediction: Record, label: Record, repeated: bool) -> None:
    if repeated:
        raise PredictionError(f"Record {label.id!r} is predicted twice. Keep one prediction.")
    if fault := prediction.answer_fault():
        raise PredictionError(fault)
    if prediction.boxes is None and label.boxes is not None and Verdict.of(prediction).found:
        raise PredictionError(
            f"Record {label.id!r} has no boxes, but its truth has. Give one box per frame."
        )


def _compare(label: Record, prediction: Record, protocol: str) -> SentenceScore | _Overlap:
    """The score, or where that depends on boxes, what it takes to finish it."""
    true, predicted = label.span, prediction.span
    if true is None or predicted is None:  # One of the two is marked absent.
        return _miss(label, predicted=True)
    true = true_span(protocol, true)
    start, end = max(true[0], predicted[0]), min(true[1], predicted[1])
    if start >= end:
        return _miss(label, predicted=True)
    either = min(true[0], predicted[0]), max(true[1], predicted[1])
    tiou = (end - start) / (either[1] - either[0])
    if label.boxes is None or prediction.boxes is None:
        return SentenceScore(tiou, None, None)
    boxes = label.boxes[start - true[0] : end - true[0]]
    guesses = prediction.boxes[start - predicted[0] : end - predicted[0]]
    frames = counted_frames(protocol, label, prediction)
    if frames is not None:
        kept = frames[slice(*frames.searchsorted([start, end]))] - start
        boxes, guesses = boxes[kept], guesses[kept]
    return _Overlap(tiou, boxes, guesses, _count(frames, either), _count(frames, true))


def _finish(overlaps: dict[str, _Overlap]) -> dict[str, SentenceScore]:
    if not overlaps:
        return {}
    _, boxes, guesses, _, _ = zip(*overlaps.values(), strict=True)
    ious = box_iou(np.concatenate(boxes), np.concatenate(guesses))
    # This adds in frame order, as other scorers do, so a score on a threshold falls their way.
    owners = np.repeat(np.arange(len(boxes)), list(map(len, boxes)))
    sums = np.bincount(owners, ious, len(boxes)).tolist()
    return {
        name: SentenceScore(one.tiou, total / one.frames_in_either, total / one.true_frames)
        for (name, one), total in zip(overlaps.items(), sums, strict=True)
    }


def _miss(label: Record, predicted: bool) -> SentenceScore:
    overlap = None if label.boxes is None else 0.0
    return SentenceScore(0.0, overlap, overlap, predicted)


def _count(frames: Indices | None, span: Span) -> int:
    """How many counted frames lie in `span`; at least 1, since it is a divisor."""
    start, end = span if frames is None else np.searchsorted(frames, span).tolist()
    return max(end - start, 1)


def _summarise(scores: Sequence[SentenceScore], left_out: int) -> dict[str, Any]:
    result: dict[str, Any] = {
        "n": len(scores),
        "missing": sum(not one.predicted for one in scores),
        "left_out": left_out,
    }
    if scores:
        result["m_tiou"] = _percent([one.tiou for one in scores])
    if vious := [one.viou for one in scores if one.viou is not None]:
        result["m_viou"] = _percent(vious)
        result["m_siou"] = _percent([one.siou for one in scores if one.siou is not None])
        for level in THRESHOLDS:
            result[f"viou@{level}"] = _percent([viou > level for viou in vious])
        result["n_with_boxes"] = len(vious)
    return result


def _percent(values: Sequence[float]) -> float:
    return round(100 * (fsum(values) / len(values)), 2)
