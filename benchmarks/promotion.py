"""How often `retrain` promotes a few-shot model, with true labels and with shuffled ones.

    python -m benchmarks.promotion DATASET INDEX [--labels 10] [--rival-labels 0]
        [--trials 20] [--shuffles 100]

Each trial draws labelled clips, from as many recordings as it can. The rival is few-shot with the
first `--rival-labels` of them, so by default it is zero-shot. INDEX is a folder in which the
videos' analysis is kept between runs.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from stvgbert.datasets.records import ANNOTATIONS, Record, read_records
from stvgbert.index.entry import VideoIndex
from stvgbert.index.store import IndexFolders, StoredIndex
from stvgbert.registry.promotion import NEW, HeldOutAnswers, judge
from stvgbert.registry.refitting import Recipe, refitted_answers
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.table import ZERO_SHOT
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder, untrained
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.video.probe import probe


def draw(labels: Sequence[Record], count: int, rng: np.random.Generator) -> list[Record]:
    """Each recording gives one clip before any gives a second."""
    taken: Counter[str | None] = Counter()
    turns = []
    for label in (labels[at] for at in rng.permutation(len(labels))):
        taken[label.group or label.video] += 1
        turns.append((taken[label.group or label.video], label))
    return [label for _, label in sorted(turns, key=lambda turn: turn[0])[:count]]


def shuffled(labels: Sequence[Record], rng: np.random.Generator) -> list[Record]:
    """Each clip with a random clip's tube, moved earlier or cut where it would not fit."""
    moved = []
    for label, at in zip(labels, rng.permutation(len(labels)), strict=True):
        tube, length = labels[at].tube(), label.frame_count or 0
        end = min(tube.end_frame, length)
        start = max(end - len(tube), 0)
        moved.append(
            label.replace(start_frame=start, end_frame=end, boxes=tube.boxes[: end - start])
        )
    return moved


def verdict(
    labels: Sequence[Record],
    rival_labels: int,
    index_of: Callable[[Record], VideoIndex],
    zero_shot: ZeroShotGrounder,
) -> str:
    names = sorted({label.group or label.video for label in labels})
    recording_of = {label.video: names.index(label.group or label.video) for label in labels}
    taught = {NEW: labels, "v1": labels[:rival_labels], ZERO_SHOT: labels[:0]}
    recipes = {
        name: Recipe(records, FewShotSettings(), zero_shot)
        for name, records in taught.items()
        if records or name == ZERO_SHOT
    }
    found = refitted_answers(recipes, recording_of, index_of)
    answers = {name: [own[label.id] for label in labels] for name, own in found.items()}
    recordings = [recording_of[label.video] for label in labels]
    judgement = judge(HeldOutAnswers(labels, recordings, answers), margin=1)
    if judgement.wins:
        return "promoted"
    return (
        "stopped by the shuffle control" if "other clips" in judgement.reason else "no clear lead"
    )


def measure(
    dataset: Path,
    index_of: Callable[[Record], VideoIndex],
    zero_shot: ZeroShotGrounder,
    options: argparse.Namespace,
) -> None:
    for name, trials in (("True", options.trials), ("Shuffled", options.shuffles)):
        rng, verdicts = np.random.default_rng(0), Counter[str]()
        for _ in range(trials):
            labels = [
                label.replace(frame_count=index.frame_count, width=index.width, height=index.height)
                for label in draw(read_records(dataset / ANNOTATIONS), options.labels, rng)
                for index in [index_of(label)]
            ]
            labels = shuffled(labels, rng) if name == "Shuffled" else labels
            verdicts[verdict(labels, options.rival_labels, index_of, zero_shot)] += 1
        print(f"{name} labels, {trials} trials: {dict(verdicts)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("index", type=Path)
    for option, default in {"labels": 10, "rival-labels": 0, "trials": 20, "shuffles": 100}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    options, zero_shot = parser.parse_args(), untrained(ZeroShotSettings())
    stored = StoredIndex(IndexFolders(options.index), zero_shot.models)
    index_of = cache(lambda video: stored.index_of(probe(options.dataset / video)))
    measure(options.dataset, lambda record: index_of(record.video), zero_shot, options)


if __name__ == "__main__":
    main()
