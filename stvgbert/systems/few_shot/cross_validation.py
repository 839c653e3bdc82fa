"""Answers from few-shot models that never saw the recording asked about."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from stvgbert.datasets.records import Record
from stvgbert.index.entry import VideoIndex
from stvgbert.systems.few_shot.examples import Example, read_examples
from stvgbert.systems.few_shot.learned import Learned
from stvgbert.systems.few_shot.ranking import FewShotRanker
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.few_shot.training import fold_numbers, train
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder
from stvgbert.tube import Tube


def held_out_answers(
    records: Sequence[Record],
    recording_of: Callable[[Record], Hashable],
    index_of: Callable[[Record], VideoIndex],
    zero_shot: ZeroShotGrounder,
    settings: FewShotSettings,
) -> list[Record]:
    """Every label in `records`, in order, as answered by a model trained on other recordings.

    Each such model also chooses its pulls without them. Rejected tubes teach, but are not answered.
    """
    examples = read_examples(records, recording_of, index_of, zero_shot)
    answered = {
        answer.id: answer
        for taught, held_out in partitions(examples, settings.folds)
        for answer in answers(held_out, train(taught, settings).learned, zero_shot)
    }
    return [answered[record.id] for record in records if record.is_label]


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
