"""Fitting the zero-shot system's weights to labelled sentences."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from sklearn.linear_model import LogisticRegression

from stvgbert.datasets.records import Record
from stvgbert.evaluation.metrics import score_sentences
from stvgbert.index.entry import VideoIndex
from stvgbert.systems.zero_shot.evidence import Evidence, window_evidence
from stvgbert.systems.zero_shot.ranking import Candidate
from stvgbert.systems.zero_shot.timeline import Timeline
from stvgbert.systems.zero_shot.weights import Weights, weighted_sum
from stvgbert.systems.zero_shot.window import best_window

# A few hundred sentences cannot settle every weight, and some evidence hardly occurs in them. So
# the fit is drawn towards these, which say what each kind of evidence ought to mean.
TIME_PRIOR = {
    **{"in view": 1, "described": 2, "action": 0.7, "moving": 1.5, "direction": 1},
    **{"posture": 1.5, "height": 2, "rising or sinking": 2, "event": 4, "partner": 1.5},
    **{"changing posture": 6, "partner missed": 0.5},
}
RANK_PRIOR = {
    **{"kind": 1, "other kind": 0.5, "duration": 1.5, "size": 0.5, "no crop": -1, "details": 1},
    **{"gender": 1, "colours": 1.5, "appearance": 0.3, "sentence": 0.1, "action": 0.5},
    **{"excluded": 1, "excluded colours": 4, "place": 2, "direction": 1.5, "moving": 1},
    **{"event": 2, "posture": 1, "change of posture": 2, "rising or sinking": 2},
    **{"near partner": 1.5, "with partner": 2, "unconfirmed noun": 1.5},
}
TIME_PULL, RANK_PULL = 0.25, 0.3
SHARPENING = 1.3
"""Steps are fitted as if each stood alone. A run of them that agree is surer than that."""
GOOD_SHARE = 0.8
"""A candidate with this share of the best one's vIoU counts as right."""
IMPOSSIBLE = -1e9


@dataclass(eq=False)
class Example:
    """A labelled sentence, with the timelines of its likeliest tracks."""

    record: Record
    dataset: str
    recording: str
    index: VideoIndex
    timelines: list[Timeline]
    is_borrowed: bool = False
    """Whether we made it up: absent by assumption, or present as part of a label's sentence."""
    _known: dict[tuple[int, int, int], tuple[Evidence, float]] = field(default_factory=dict)

    def judged(self, number: int, window: slice) -> tuple[Evidence, float]:
        """A track's evidence in a window, and its vIoU, or its tIoU if the truth has no boxes."""
        if (key := (number, window.start, window.stop)) not in self._known:
            track, iou = self.timelines[number].track, 0.0
            if not self.record.absent:
                tube = Candidate(track, track.seconds, window, track.boxes, {}, 0, 0).tube(
                    self.index
                )
                (found,) = score_sentences(
                    [self.record], [self.record.answered(tube)], "official"
                ).values()
                iou = found.tiou if found.viou is None else found.viou
            self._known[key] = window_evidence(self.timelines[number], window), iou
        return self._known[key]

    def candidates(self, time: Mapping[str, float] | None) -> list[tuple[Evidence, float]]:
        """Each in the window that the `time` weights choose, or else whole."""
        return [
            self.judged(
                number,
                best_window(expit(weighted_sum(time, timeline.evidence)))
                if time
                else slice(0, len(timeline.track.frames)),
            )
            for number, timeline in enumerate(self.timelines)
        ]


def fit_weights(examples: Sequence[Example]) -> Weights:
    examples = [example for example in examples if example.timelines]
    time = _fit_time([one for one in examples if not (one.record.absent or one.is_borrowed)])
    candidates = [example.candidates(time) for example in examples]
    rank = _fit_rank(examples, candidates)
    best = [[max(weighted_sum(rank, evidence) for evidence, _ in found)] for found in candidates]
    is_present, shares = np.array([not one.record.absent for one in examples]), _shares(examples)
    # Even odds beforehand, so that the score does not depend on how many were absent here.
    shares /= np.where(is_present, shares[is_present].sum(), shares[~is_present].sum())
    calibration = LogisticRegression(C=np.inf).fit(best, is_present, shares * len(shares))
    slope, intercept = round(calibration.coef_[0, 0], 3), round(calibration.intercept_[0], 3)
    return Weights(time=time, rank=rank, slope=slope, intercept=intercept)


def _fit_time(examples: Sequence[Example]) -> dict[str, float]:
    """Logistic regression of whether a step of the right track lies in the true span."""
    evidence, inside, shares = [], [], []
    for example, share in zip(examples, _shares(examples), strict=True):
        record, whole = example.record, example.candidates(None)
        merits = [
            iou if record.boxes is not None else weighted_sum(RANK_PRIOR, e) for e, iou in whole
        ]
        timeline = example.timelines[int(np.argmax(merits))]
        frames = timeline.track.frames
        evidence.append(timeline.evidence)
        start, end = record.span or (0, 0)
        inside.append((start <= frames) & (frames < end))
        shares.append(np.full(len(frames), share / len(frames)))
    names = sorted({*TIME_PRIOR, *(name for found in evidence for name in found)})
    table = np.vstack(
        [np.column_stack([e.get(n, 0 * e["in view"]) for n in names]) for e in evidence]
    )
    labels, weights = np.concatenate(inside), np.concatenate(shares)

    def loss(values: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        logits = table @ values
        errors = weights * (expit(logits) - labels)
        return weights @ (np.logaddexp(0, logits) - labels * logits), errors @ table

    fitted = _minimise(loss, names, TIME_PRIOR, TIME_PULL)
    return {name: round(SHARPENING * value, 3) for name, value in fitted.items()}


def _fit_rank(
    examples: Sequence[Example], candidates: Sequence[list[tuple[Evidence, float]]]
) -> dict[str, float]:
    """A softmax over each sentence's candidates and, in the last place, there being none."""
    names = sorted({*RANK_PRIOR, *(name for found in candidates for e, _ in found for name in e)})
    table = np.zeros((len(examples), max(map(len, candidates)) + 1, len(names)))
    offered, right = np.full((2, *table.shape[:2]), IMPOSSIBLE)
    for row, (example, found) in enumerate(zip(examples, candidates, strict=True)):
        table[row, : len(found)] = [[evidence.get(n, 0) for n in names] for evidence, _ in found]
        offered[row, : len(found)] = offered[row, -1] = 0
        ious = np.array([iou for _, iou in found])
        if example.record.absent:
            right[row, -1] = 0
        else:  # Without boxes, all that is known is that there is one.
            is_right = (ious >= GOOD_SHARE * ious.max()) | (example.record.boxes is None)
            right[row, np.flatnonzero(is_right)] = 0
    shares = _shares(examples)

    def loss(values: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        every, wanted = table @ values + offered, table @ values + right
        totals = [logsumexp(logits, axis=1, keepdims=True) for logits in (every, wanted)]
        errors = shares[:, None] * (np.exp(every - totals[0]) - np.exp(wanted - totals[1]))
        return shares @ (totals[0] - totals[1])[:, 0], np.tensordot(errors, table, 2)

    return {name: round(v, 3) for name, v in _minimise(loss, names, RANK_PRIOR, RANK_PULL).items()}


def _minimise(
    loss: Callable[[NDArray[Any]], tuple[float, NDArray[Any]]],
    names: list[str],
    prior: Mapping[str, float],
    pull: float,
) -> dict[str, float]:
    start = np.array([prior.get(name, 0.0) for name in names])

    def penalised(values: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        value, gradient = loss(values)
        return value + pull * ((values - start) ** 2).sum(), gradient + 2 * pull * (values - start)

    return dict(
        zip(names, minimize(penalised, start, jac=True, method="L-BFGS-B").x.tolist(), strict=True)
    )


def _shares(examples: Sequence[Example]) -> NDArray[Any]:
    """A large dataset counts for more than a small one, though less than in proportion."""
    groups = [(one.dataset, one.record.absent, one.is_borrowed) for one in examples]
    sizes = Counter(groups)
    return np.array([(30 / max(sizes[g], 30)) ** 0.6 * (0.3 if g[2] else 1) for g in groups])
