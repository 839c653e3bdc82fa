"""The few-shot system's accuracy on a folder of labelled clips, by the number of labelled clips.

Each draw tests on recordings that training never saw. `absent.jsonl` is read too, if there is one.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.measure import show
from stvgbert.datasets.records import ANNOTATIONS, Record, read_records
from stvgbert.evaluation.metrics import score
from stvgbert.index.store import IndexFolders, StoredIndex
from stvgbert.systems.few_shot.cross_validation import answers
from stvgbert.systems.few_shot.examples import Example, read_examples
from stvgbert.systems.few_shot.learned import Learned
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.few_shot.training import train
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder, load
from stvgbert.video.probe import probe

FIGURES = ("m_viou", "m_tiou", "false_alarms", "misses")
Option = typer.Option


def few_shot(
    folder: Path,
    index: Annotated[Path, Option(help="Where to keep the clips' index.")],
    clips: Annotated[list[int] | None, Option(help="Also train on only this many.")] = None,
    test: Annotated[list[str] | None, Option(help="A group to test on in every draw.")] = None,
    other: Annotated[list[Path] | None, Option(help="Other footage, to be no worse.")] = None,
    draws: Annotated[int, Option(help="Without --test, each tests on half the recordings.")] = 8,
) -> None:
    zero_shot = load(None)
    stored = StoredIndex(IndexFolders(index), zero_shot.models)

    def examples_in(root: Path) -> list[Example]:
        files = [root / name for name in (ANNOTATIONS, "absent.jsonl")]
        records = [record for file in files if file.exists() for record in read_records(file)]
        return read_examples(
            records, recording, lambda one: stored.index_of(probe(root / one.video)), zero_shot
        )

    examples = examples_in(folder)
    tables = {str(folder): by_clips(examples, zero_shot, clips or [], test or [], draws)}
    for root in other or []:
        tables[str(root)] = after_training(examples, examples_in(root), zero_shot)
    show(tables)


def recording(record: Record) -> str:
    return record.group or record.video


def by_clips(
    examples: Sequence[Example],
    zero_shot: ZeroShotGrounder,
    counts: Sequence[int],
    test: Sequence[str],
    draws: int,
) -> dict[str, Any]:
    """Means over the draws. Two draws in a row swap the halves, so each recording counts alike."""
    recordings = sorted({recording(example.records[0]) for example in examples})
    results: dict[str, list[dict[str, float]]] = {}
    known: dict[tuple[frozenset[str], ...], dict[str, float]] = {}
    for draw in range(draws):
        half = np.random.default_rng(draw // 2).permutation(recordings)[draw % 2 :: 2]
        tested = frozenset(test or half.tolist())
        held_out = [example for example in examples if example.recording in tested]
        videos = sorted({one.records[0].video for one in examples if one.recording not in tested})
        order = np.random.default_rng(draw).permutation(videos).tolist()
        for count in (0, *counts, None):
            chosen = frozenset(order[:count])
            if (tested, chosen) not in known:
                taught = [example for example in examples if example.records[0].video in chosen]
                learned = train(taught, FewShotSettings()).learned
                known[tested, chosen] = _figures(held_out, learned, zero_shot)
            name = f"{'all' if count is None else count} clips"
            results.setdefault(name, []).append(known[tested, chosen])
    return {name: _mean(found) for name, found in results.items()}


def after_training(
    taught: Sequence[Example], others: Sequence[Example], zero_shot: ZeroShotGrounder
) -> dict[str, Any]:
    return {
        name: _figures(others, train(part, FewShotSettings()).learned, zero_shot)
        for name, part in (("zero-shot", []), ("few-shot", taught))
    }


def _figures(
    examples: Sequence[Example], learned: Learned, zero_shot: ZeroShotGrounder
) -> dict[str, float]:
    truth = [record for example in examples for record in example.records if record.is_label]
    found = score(truth, answers(examples, learned, zero_shot))
    return {key: found[key] for key in FIGURES if key in found}


def _mean(draws: Sequence[dict[str, float]]) -> dict[str, float]:
    values = {key: [draw[key] for draw in draws if key in draw] for key in FIGURES}
    return {key: round(float(np.mean(found)), 1) for key, found in values.items() if found}


if __name__ == "__main__":
    typer.run(few_shot)
