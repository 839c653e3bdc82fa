"""Answers from few-shot models that never saw the recording asked about."""

from collections.abc import Iterator, Sequence

from stvgbert.datasets.records import Record
from stvgbert.systems.few_shot.examples import Example
from stvgbert.systems.few_shot.learned import Learned
from stvgbert.systems.few_shot.ranking import FewShotRanker
from stvgbert.systems.few_shot.training import fold_numbers
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder
from stvgbert.tube import Tube


def partitions(
    examples: Sequence[Example], folds: int
) -> Iterator[tuple[list[Example], list[Example]]]:
    """For each fold, the examples of the other recordings, and its own."""
    numbered = list(
        zip(fold_numbers([one.recording for one in examples], folds), examples, strict=True)
    )
    for fold in sorted({number for number, _ in numbered}):
        yield [e for n, e in numbered if n != fold], [e for n, e in numbered if n == fold]


def answers(
    examples: Sequence[Example], learned: Learned, zero_shot: ZeroShotGrounder
) -> list[Record]:
    """Each label of the examples, answered as `predict` would. Only its question is looked at."""
    ranker, answered = FewShotRanker(zero_shot.ranker, learned), []
    for example in examples:
        found = ranker.rank(example.question, example.index, example.bounds, 1)
        tube = found[0].tube(example.index) if found else Tube.empty()
        tube = tube if tube.score >= zero_shot.min_score else Tube.empty(tube.score)
        tube = zero_shot.finished(tube, example.index.times)
        answered += [
            one.answered(tube).replace(model=None) for one in example.records if one.is_label
        ]
    return answered
