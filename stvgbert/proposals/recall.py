"""How well proposals cover the truth. For training labels and reports, never for answering."""

from collections.abc import Callable, Sequence

import numpy as np

from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.records import Record
from stvgbert.evaluation.metrics import score_sentences
from stvgbert.proposals.store import Proposal
from stvgbert.tube import Tube, box_iou

MEASURES = ("recall", "best_m_viou", "best_trimmed_m_viou", "random_m_viou")


def is_positive(proposal: Proposal, truth: Tube) -> bool | None:
    """By MGTV's equations 1 and 2. None for a tube that is neither positive nor negative."""
    shared = truth.within(proposal.span)
    overlap = len(shared) / len(truth)
    if overlap < 0.3:
        return False
    iou = box_iou(proposal.track.boxes_at(np.arange(*shared.span)), shared.boxes).mean()
    if iou < 0.3:
        return False
    return True if overlap > 0.7 and iou > 0.5 else None


def measure(
    records: Sequence[Record],
    proposals_of: Callable[[Record], list[Proposal]],
    protocol: str = "official",
) -> dict[str, float]:
    """MEASURES in percent, over the `n` records that have boxes.

    `recall` is the share with a positive tube. The others are the m_vIoU of each sentence's best
    whole proposal, of its best proposal cut to the true span, and of one drawn at random.
    """
    rows, counts = [], []
    for of_video in by_video(r for r in records if r.boxes is not None).values():
        for record in of_video:
            candidates = proposals_of(record)
            rows.append(_measure_one(record, candidates, protocol))
            counts.append(len(candidates))
    if not rows:
        return {"n": 0}
    means = dict(zip(MEASURES, (100 * np.mean(rows, axis=0)).round(2).tolist(), strict=True))
    return {"n": len(rows), "proposals_per_sentence": round(float(np.mean(counts)), 2), **means}


def _measure_one(record: Record, candidates: list[Proposal], protocol: str) -> list[float]:
    truth = record.tube()

    def viou(tube: Tube) -> float:
        return score_sentences([record], [record.answered(tube)], protocol)[record.id].viou or 0.0

    tubes = [proposal.tube() for proposal in candidates if proposal.within(truth.span)]
    whole = [viou(tube) for tube in tubes]
    return [
        any(is_positive(proposal, truth) for proposal in candidates),
        max(whole, default=0),
        max((viou(tube.within(truth.span)) for tube in tubes), default=0),
        sum(whole) / max(len(candidates), 1),
    ]
