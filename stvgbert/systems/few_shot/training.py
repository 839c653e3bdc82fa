"""Fitting the learned terms, each pulled towards zero-shot as hard as cross-validation says."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from stvgbert.systems.few_shot import problems
from stvgbert.systems.few_shot.durations import fit_duration
from stvgbert.systems.few_shot.examples import Example
from stvgbert.systems.few_shot.learned import BOXES, WHEN, WHO, Learned
from stvgbert.systems.few_shot.problems import Problem, Values
from stvgbert.systems.few_shot.scope import Scope
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.few_shot.term import Array, Basis, Term
from stvgbert.tube import Indices

PROBLEMS = {WHO: problems.who, WHEN: problems.when, BOXES: problems.boxes}
SOLVER = {"maxiter": 40, "maxcor": 5, "ftol": 1e-3}


class Trained(NamedTuple):
    learned: Learned
    pulls: dict[str, float]
    """For each term that was learned, the weight of the L2 penalty that pulls it towards zero."""


def train(examples: Sequence[Example], settings: FewShotSettings) -> Trained:
    if not (examples := at_most(examples, settings.max_labels)):
        return Trained(Learned(None, {}), {})
    tracks = {id(c.track): (c.track, one.recording) for one in examples for c in one.candidates}
    scope = Scope.of([example.question for example in examples], list(tracks.values()))
    mixtures = np.array([scope.mixture(example.question) for example in examples])
    terms, pulls = {}, {}
    for name, problem_of in PROBLEMS.items():
        if problem := problem_of(examples):
            solver = _Solver(problem, mixtures[problem.owners])
            recordings = [examples[owner].recording for owner in problem.owners]
            if pull := solver.best_pull(recordings, settings):
                terms[name], pulls[name] = solver.term(pull), pull
    return Trained(Learned(scope if terms else None, terms, _durations(examples, mixtures)), pulls)


def _durations(examples: Sequence[Example], mixtures: Array) -> Array:
    spans: list[list[tuple[float, float]]] = [[] for _ in mixtures[0, :-1]]
    for example, mixture in zip(examples, mixtures, strict=True):
        for candidate, record in example.matches:
            assert record.span
            times = example.index.times.take([record.span, candidate.track.span], mode="clip")
            spans[mixture[:-1].argmax()].append(tuple(np.diff(times)[:, 0]))
    return np.array([fit_duration(own) for own in spans], np.float32)


def at_most(examples: Sequence[Example], count: int) -> list[Example]:
    """A seeded sample, in their order."""
    chosen = np.random.default_rng(0).permutation(len(examples))[:count]
    return [examples[place] for place in np.sort(chosen)]


def fold_numbers(recordings: Sequence[Hashable], folds: int) -> Indices:
    """A fold for each item, the same for a whole recording, with about as many items in each."""
    sizes, fold_of = np.zeros(folds), {}
    for recording, count in Counter(recordings).most_common():
        fold_of[recording] = fold = int(sizes.argmin())
        sizes[fold] += count
    return np.array([fold_of[recording] for recording in recordings], np.int64)


class _Solver:
    """Minimises a problem's loss plus an L2 penalty, with L-BFGS."""

    def __init__(self, problem: Problem, mixtures: NDArray[np.float32]) -> None:
        self.problem, self.mixtures = problem, problem.unit * mixtures
        self.basis = Basis.of(problem.features)
        self.columns = self.basis.columns(problem.features)
        self.shape = self.columns.shape[1], mixtures.shape[1], problem.outputs
        self.zero = np.zeros(np.prod(self.shape))

    def best_pull(self, recordings: Sequence[Hashable], settings: FewShotSettings) -> float | None:
        """The weakest whose loss on held-out recordings is within a standard error of the least.

        The losses punish overconfidence more than the answers suffer from it, and a fold has fewer
        labels than the whole, so both favour too strong a pull. It must also beat zero-shot, or the
        result is None. With one recording nothing can be held out, and the middle one is taken.
        """
        pulls = sorted(settings.pulls, reverse=True)
        folds = fold_numbers(recordings, settings.folds)
        if not folds.any():
            return pulls[(len(pulls) - 1) // 2]
        own = fold_numbers(recordings, len(set(recordings)))
        fitted = dict.fromkeys(folds.tolist(), self.zero)
        losses: dict[float | None, NDArray[Any]] = {None: np.bincount(own, self._losses(self.zero))}
        for pull in pulls:
            fitted = {fold: self._solve(pull, folds != fold, last) for fold, last in fitted.items()}
            rows = sum(self._losses(flat) * (folds == fold) for fold, flat in fitted.items())
            losses[pull] = np.bincount(own, rows)
        least = min(losses.values(), key=np.sum)
        for pull in reversed(pulls):
            excess = losses[pull] - least
            is_close = excess.sum() <= excess.std(ddof=1) * len(excess) ** 0.5
            if is_close and losses[pull].sum() < losses[None].sum():
                return pull
        return None

    def term(self, pull: float) -> Term:
        flat = self._solve(pull, np.ones(len(self.columns), bool), self.zero)
        weights = self.problem.unit * flat.reshape(self.shape).swapaxes(0, 1)
        return Term(self.basis, np.ascontiguousarray(weights, np.float32))

    def _outputs(self, flat: Values) -> Values:
        parts = self.columns @ flat.astype(np.float32).reshape(self.shape[0], -1)
        return np.einsum(
            "nmo,nm->no", parts.reshape(-1, *self.shape[1:]), self.mixtures, dtype=float
        )

    def _losses(self, flat: Values) -> Values:
        return self.problem.loss(self._outputs(flat))[0]

    def _solve(self, pull: float, used: NDArray[np.bool_], start: Values) -> Values:
        mixtures = (self.mixtures * used[:, None])[:, :, None]

        def objective(flat: Values) -> tuple[float, Any]:
            losses, slopes = self.problem.loss(self._outputs(flat))
            spread = (mixtures * slopes.astype(np.float32)[:, None]).reshape(len(used), -1)
            gradient = (self.columns.T @ spread).ravel() + pull * flat
            return losses[used].sum() + pull / 2 * flat @ flat, gradient

        return np.asarray(minimize(objective, start, jac=True, method="L-BFGS-B", options=SOLVER).x)
