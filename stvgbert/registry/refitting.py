"""Comparing few-shot models by cross-validation, which takes seconds and so wastes no label."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from stvgbert.datasets.records import Record
from stvgbert.index.entry import VideoIndex
from stvgbert.systems.few_shot.cross_validation import answers, partitions
from stvgbert.systems.few_shot.examples import read_examples
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.few_shot.training import train
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder


@dataclass(frozen=True)
class Recipe:
    """What a few-shot model is fitted from. With no records, it is the zero-shot system."""

    records: Sequence[Record]
    settings: FewShotSettings
    zero_shot: ZeroShotGrounder


def refitted_answers(
    recipes: Mapping[str, Recipe],
    recording_of: Mapping[str, int],
    index_of: Callable[[Record], VideoIndex],
) -> dict[str, dict[str, Record]]:
    """By model and id, answers to the first recipe's labels, which include those of the others.

    All models share the folds, and each is fitted again without the recordings of each fold.
    """
    first, *_ = recipes.values()
    examples = read_examples(
        first.records, lambda one: recording_of[one.video], index_of, first.zero_shot
    )
    indexes = {example.records[0].video: example.index for example in examples}
    found: dict[str, dict[str, Record]] = {name: {} for name in recipes}
    for name, recipe in recipes.items():
        own = examples
        if recipe is not first:
            own = read_examples(
                recipe.records,
                lambda one: recording_of[one.video],
                lambda one: indexes[one.video],
                first.zero_shot,
            )
        for _, held_out in partitions(examples, first.settings.folds):
            hidden = {example.recording for example in held_out}
            taught = [example for example in own if example.recording not in hidden]
            learned = train(taught, recipe.settings).learned
            found[name] |= {one.id: one for one in answers(held_out, learned, recipe.zero_shot)}
    return found
