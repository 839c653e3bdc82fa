"""A sentence as the vector whose dot product with a track's row estimates its rank logit."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.index.models import Models
from stvgbert.language.description import PERSON, Description
from stvgbert.language.vocabulary import COLOURS
from stvgbert.proposals.colours import REGIONS
from stvgbert.search.rows import COLOURED, COLUMNS, Column, rival_vectors
from stvgbert.systems.zero_shot.colour_match import colour_fits
from stvgbert.systems.zero_shot.evidence import UNKNOWN_NOUN_DOUBT, action_evidence, tells_of_looks
from stvgbert.systems.zero_shot.question import Question
from stvgbert.systems.zero_shot.weights import weighted_sum
from stvgbert.vectors import Vectors

UNKNOWN_NOUN_SHARE = 0.2
"""Its own logit counts this much, since the ranker lets any clear object pass for such a noun."""


@dataclass(frozen=True, eq=False)
class LinearQuery:
    vector: Vectors
    offset: float
    """Makes the estimates for tracks with and without crops comparable."""


def linear_query(
    question: Question, rank_weights: Mapping[str, float], models: Models, has_crops: bool
) -> LinearQuery:
    """For the rows of the tracks with crops, or for those of the others."""
    weights, told = defaultdict(float, rank_weights), question.description
    columns: dict[Column, float] = defaultdict(float, _cue_weights(told, weights))
    subject = told.subject.kind == PERSON, tells_of_looks(question)
    columns |= {name: weights[name] for name in ("duration", "no crop")}
    columns |= {(name, subject): weights[name] for name in ("kind", "size")}
    columns |= {("colours", n): weight for n, weight in enumerate(_colour_weights(told, weights))}
    columns["gender"] = weights["gender"] * {"female": 1, "male": -1, None: 0}[told.subject.gender]
    detector, offset = weights["details"] * question.details, 0.0

    if told.subject.kind != PERSON:
        columns |= {"likeliest thing": weights["other kind"], "likeliest": -weights["other kind"]}
    if told.subject.kind not in (PERSON, None):
        # The columns are for whichever thing the track most looks like. A noun falls short of it.
        per_logit = weights["kind"] + weights["other kind"]
        if has_crops and not question.is_known_kind:
            offset -= (1 - UNKNOWN_NOUN_SHARE) * per_logit * UNKNOWN_NOUN_DOUBT
            per_logit *= UNKNOWN_NOUN_SHARE
        detector = detector + per_logit * question.kind.mean(0)
        columns["likeliest thing"] -= per_logit

    looks: Any = np.zeros(len(question.caption.vector) if has_crops else 0)
    if has_crops:
        for caption, name in ((question.caption, "sentence"), (question.appearance, "appearance")):
            for number, rivals in enumerate(rival_vectors(models)):
                if caption and np.array_equal(rivals, caption.rivals):
                    looks += weights[name] * (caption.vector - rivals.mean(0))
                    columns["rivals", number] += weights[name]
        offset += weights["(described)"] if question.appearance else 0
    # What the partner does is judged on the partner's crops, of which a row knows nothing.
    if has_crops and question.action and not told.partner_acts:
        at_0, at_1 = (weighted_sum(weights, action_evidence(question, c)) for c in np.c_[[0, 1]])
        looks += (at_1 - at_0) * (question.action.vector - question.action.rivals.mean(0))
        offset += at_0
    vector = np.concatenate([[columns[column] for column in COLUMNS], detector, looks])
    return LinearQuery(vector.astype(np.float32), offset)


def _cue_weights(told: Description, weights: Mapping[str, float]) -> dict[Column, float]:
    cues = told.cues
    posture = cues.posture if told.subject.kind == PERSON else None
    given = {
        "place": cues.place,
        "direction": cues.direction,
        "change of posture" if cues.vertical else "posture": posture,
        "rising or sinking": cues.vertical,
        "moving": cues.moving,
    }
    found: dict[Column, float] = {(name, value): weights[name] for name, value in given.items()}
    return found | {("event", event): weights["event"] / len(cues.events) for event in cues.events}


def _colour_weights(told: Description, weights: Mapping[str, float]) -> NDArray[np.float64]:
    """The mix of the one-colour columns that comes closest to the sentence's colour evidence."""
    shares, solver = _colour_samples()
    named = colour_fits(shares, told.subject)
    ruled_out = sum((colour_fits(shares, t) - named.clip(0)).clip(0) for t in told.excluded)
    total = weights["colours"] * named - weights["excluded colours"] * ruled_out
    return np.asarray(solver @ total)


@cache
def _colour_samples() -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Random colour shares, and the least-squares solver for their columns."""
    random = np.random.default_rng(0)
    shares = random.dirichlet([0.2] * len(COLOURS), (1000, len(REGIONS))).astype(np.float32)
    columns = np.transpose([colour_fits(shares, thing) for thing in COLOURED])
    return shares, np.linalg.pinv(columns - columns.mean(0))
