"""Fitting the learned terms, each pulled towards zero-shot as hard as cross-validation says."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from stvgbert.systems.few_shot import problems
from stvgbert.systems.few_shot.examples import Example
from stvgbert.systems.few_shot.learned import BOXES, WHEN, WHO, Learned
from stvgbert.systems.few_shot.problems import Problem, Values
from stvgbert.systems.few_shot.scope import Scope
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.few_shot.term import Basis, Term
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
    return Trained(Learned(scope if terms else None, terms), pulls)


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
        """The one with the least loss on held-out recordings, or None if zero-shot's is less.

        One recording leaves nothing to hold out, and gets the middle one.
        """
        pulls, folds = (
            sorted(settings.pulls, reverse=True),
            fold_numbers(recordings, settings.folds),
        )
        if not folds.any():
            return pulls[(len(pulls) - 1) // 2]
        fitted = dict.fromkeys(folds.tolist(), self.zero)
        best, least = None, self._losses(self.zero).sum()
        for pull in pulls:
            fitted = {fold: self._solve(pull, folds != fold, last) for fold, last in fitted.items()}
            loss = sum(self._losses(flat)[folds == fold].sum() for fold, flat in fitted.items())
            if loss >= least:
                break
            best, least = pull, loss
        return best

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
