"""The promotion rule: whether a new model's held-out answers show that it is the better one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.datasets.records import Record
from stvgbert.evaluation.metrics import THRESHOLDS, score, score_sentences
from stvgbert.evaluation.own_answers import own_answers
from stvgbert.evaluation.paired import MIN_RECORDINGS, Lead, paired_lead
from stvgbert.evaluation.presence import Verdict
from stvgbert.evaluation.shuffle_control import beats_shuffled_labels
from stvgbert.systems.table import ZERO_SHOT

NEW = "new"
SMALLEST_LEAD = 1.0
"""Points. Nobody is asked to label enough recordings to show a smaller lead."""
ROUGHLY_RIGHT = 100 * min(THRESHOLDS)
Metrics = dict[str, Any]


@dataclass(frozen=True)
class HeldOutAnswers:
    """Labels, and each model's answers to them, given without having learned their recordings."""

    truth: Sequence[Record]
    recordings: Sequence[int]
    """For each label, a number that it shares with the other labels of its recording."""
    answers: Mapping[str, Sequence[Record]]
    """In the order of `truth`. The new model comes first, then its rival, then any baseline."""
    source: str = "labelled"
    """Which recordings count, in a word."""


@dataclass(frozen=True)
class Judgement:
    wins: bool
    reason: str
    scores: dict[str, Metrics]
    """By model. Each of the others also has the new model's `lead` over it, and its `interval`."""


def judge(held_out: HeldOutAnswers, margin: float, protocol: str = "official") -> Judgement:
    truth, answers = held_out.truth, held_out.answers
    rival = next((name for name in answers if name != NEW), None)
    scores = {name: score(truth, answers[name], protocol) if truth else {} for name in answers}
    if rival is None:
        return Judgement(True, "No model was in service.", scores)
    if not truth:
        reason = f"There is no {held_out.source} recording that neither model has seen."
        return Judgement(False, f"{reason} A comparison takes at least {MIN_RECORDINGS}.", scores)

    points, accepted = fair_points(held_out, protocol)
    leads = {
        name: paired_lead(points[NEW] - points[name], held_out.recordings)
        for name in answers
        if name != NEW
    }
    for name, lead in leads.items():
        ends = [round(end, 2) if isfinite(end) else None for end in (lead.low, lead.high)]
        scores[name] |= {"lead": round(lead.points, 2), "interval": ends}
    result = (
        f"On {len(truth)} held-out sentence(s) from {leads[rival].recordings} recording(s), the "
        f"new model scores {points[NEW].mean():.2f} and {rival} scores {points[rival].mean():.2f}: "
        f"{leads[rival]}."
    )
    if accepted:
        result += (
            " A model's own answer, accepted unchanged, counts only as right or wrong: that is "
            f"{accepted} of the labels."
        )
    objection = _no_clear_lead(leads[rival], margin, held_out) or _other_objection(
        held_out, points[NEW] - points[rival], leads.get(ZERO_SHOT)
    )
    return Judgement(not objection, f"{result} {objection or 'It is better.'}", scores)


def sentence_points(
    truth: Sequence[Record], answers: Sequence[Record], protocol: str
) -> NDArray[np.float64]:
    """Of 100 for each label: vIoU, or tIoU without boxes. Absent truth pays only for a refusal."""
    scores = score_sentences(truth, answers, protocol)
    shares = {name: one.tiou if one.viou is None else one.viou for name, one in scores.items()}
    pairs = zip(truth, answers, strict=True)
    return 100.0 * np.array([shares.get(one.id, not Verdict.of(its).found) for one, its in pairs])


def fair_points(
    held_out: HeldOutAnswers, protocol: str
) -> tuple[dict[str, NDArray[np.float64]], int]:
    """Each model's points, and how many labels are one model's own answer.

    Whoever accepts a hit vouches that it is right, and not for its exact boxes. So on such a label
    every answer that is roughly right earns as much as the one that was accepted.
    """
    truth, answers = held_out.truth, held_out.answers
    ids = {name for its in answers.values() for name in own_answers(truth, its, protocol)}
    accepted = [label.id in ids for label in truth]
    exact = {name: sentence_points(truth, its, protocol) for name, its in answers.items()}
    return {
        name: np.where(accepted, 100.0 * (points > ROUGHLY_RIGHT), points)
        for name, points in exact.items()
    }, len(ids)


def _no_clear_lead(lead: Lead, margin: float, held_out: HeldOutAnswers) -> str | None:
    if lead.high < 0:
        return "It is worse."
    if lead.low > 0 and round(lead.points, 2) >= margin:
        return None
    if lead.low > 0 or lead.high <= margin:
        return f"It does not lead by the margin of {margin:g}."
    if lead.points <= 0 or round(lead.points, 2) < margin:
        return (
            f"That is too little to tell, but so far it is not ahead by the margin of {margin:g}. "
            f"More {held_out.source} recordings may or may not change that."
        )
    more = lead.more_recordings_to_show(max(lead.points, SMALLEST_LEAD))
    return (
        "That is too little to tell: if the lead holds, it takes about "
        f"{int(float(f'{more:.2g}'))} more {held_out.source} recording(s)."
    )


def _other_objection(
    held_out: HeldOutAnswers, differences: NDArray[np.float64], over_zero_shot: Lead | None
) -> str | None:
    """Why a model that clearly leads its rival is refused all the same, if it is."""
    absent = np.array([bool(label.absent) for label in held_out.truth])
    parts = {"raises more false alarms": absent, "is worse where the target is there": ~absent}
    for fault, part in parts.items():
        if part.any():
            lead = paired_lead(differences[part], np.asarray(held_out.recordings)[part])
            if lead.high < 0:
                return f"But it {fault}: {lead} on those sentences."
    if over_zero_shot and over_zero_shot.points < 0:
        return f"But it loses to {ZERO_SHOT}: {over_zero_shot}."
    if not beats_shuffled_labels(held_out.truth, held_out.answers[NEW]):
        return (
            "But its answers fit the labels of other clips about as well, so it may have learned "
            "only where targets usually are. Check the labels with `stvgbert render`, or add more."
        )
    return None
