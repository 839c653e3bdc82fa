"""The zero-shot system's accuracy on folders of labelled clips, leaving each recording out in turn.

A folder's `absent.jsonl`, if it has one, is read beside its `annotations.jsonl`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any

import typer

from benchmarks.fitting import Example, fit_weights
from benchmarks.measure import show
from stvgbert.console import progress
from stvgbert.datasets.dataset import by_video
from stvgbert.datasets.records import ANNOTATIONS, Record, read_records
from stvgbert.evaluation.metrics import score
from stvgbert.files import write_json
from stvgbert.index.store import IndexFolders, StoredIndex
from stvgbert.language.description import PERSON, describe
from stvgbert.language.vocabulary import COLOUR_OF
from stvgbert.systems.grounder import Query
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder, load
from stvgbert.systems.zero_shot.question import read_question
from stvgbert.systems.zero_shot.ranking import SHORTLIST, Ranker, distinct
from stvgbert.systems.zero_shot.weights import DEFAULT_FILE, Weights, default_weights
from stvgbert.tube import Tube
from stvgbert.video.probe import probe

OTHER_MIN_SCORES = (0, 0.1, 0.5)
UNUSUAL = (
    *("a person with a knife", "a man with a ladder", "a woman with an umbrella", "a firefighter"),
    *("a person in a wheelchair", "a person in a clown costume", "a man wearing a gas mask"),
    *("a person walking a goat", "someone carries a surfboard", "a person next to a tractor"),
    *("a person with a trumpet", "a toaster", "a lighthouse", "an explosion", "a chandelier"),
)
"""Each clip is asked two of these, which are taken to be absent."""
BORROWERS = 2
"""Each distinctive sentence is also asked of this many clips of other recordings."""


def accuracy(
    folders: list[Path],
    index: Annotated[Path, typer.Option(help="Where to keep the clips' index.")],
    refit: Annotated[bool, typer.Option(help="Off, score the shipped weights as they are.")] = True,
    save: Annotated[bool, typer.Option(help="Ship weights fitted on all the folders.")] = False,
) -> None:
    grounder = load(None)
    grounder.index_of = StoredIndex(IndexFolders(index), grounder.models).index_of
    examples = [example for folder in folders for example in _examples(folder, grounder)]
    answers: dict[Example, Tube] = {}
    recordings = sorted({example.recording for example in examples})
    for recording in progress(recordings, "Leaving recordings out", len(recordings)):
        others = [example for example in examples if example.recording != recording]
        weights = fit_weights(others) if refit else default_weights()
        answers |= {one: _answer(one, weights) for one in examples if one.recording == recording}
    show({str(folder): _table(str(folder), answers, grounder.min_score) for folder in folders})
    if save:
        write_json(DEFAULT_FILE, fit_weights(examples).model_dump())


def _examples(folder: Path, grounder: ZeroShotGrounder) -> Iterator[Example]:
    files = [folder / name for name in (ANNOTATIONS, "absent.jsonl")]
    labels = [
        r for file in files if file.exists() for r in read_records(file) if r.span or r.absent
    ]
    borrowed = [*_borrowed(labels), *_shortened(labels)]
    for video, records in by_video([*labels, *borrowed]).items():
        entry = grounder.index_of(probe(folder / video))
        for record in records:
            question = read_question(record.sentence, grounder.models)
            bounds = Query(record.sentence, record.segment).bounds(entry.frame_count)
            timelines = grounder.ranker.timelines(question, entry, bounds, 1 + SHORTLIST)
            recording = f"{folder}/{records[0].group or video}"
            is_borrowed = any(record is other for other in borrowed)
            yield Example(record, str(folder), recording, entry, timelines, is_borrowed)


def _borrowed(labels: Sequence[Record]) -> Iterator[Record]:
    """Few datasets say what is absent. A sentence probably is, from a clip of another recording
    in which no label names its kind of thing, its colours or its action."""
    random, clips = Random(0), by_video(labels)
    named: dict[str, set[str]] = defaultdict(set)
    for label in labels:
        named[label.video] |= set() if label.absent else _distinctive(label.sentence)
    for video in clips:
        for number, sentence in enumerate(Random(video).sample(UNUSUAL, 2)):
            yield Record(
                id=f"unusual-{number}@{video}", video=video, sentence=sentence, absent=True
            )
    for label in labels:
        if label.absent or not (words := _distinctive(label.sentence)):
            continue
        others = [
            video
            for video, (first, *_) in clips.items()
            if not words & named[video] and (first.group or video) != (label.group or label.video)
        ]
        for video in random.sample(others, min(BORROWERS, len(others))):
            yield Record(
                id=f"{label.id}@{video}", video=video, sentence=label.sentence, absent=True
            )


def _shortened(labels: Sequence[Record]) -> Iterator[Record]:
    """Labels tell more than people type. What is left of one without its colours is still true."""
    for video, own in by_video(label for label in labels if not label.absent).items():
        sentences = {}
        for label in own:
            subject = describe(label.sentence).subject
            words = [word for word in subject.caption.split() if word not in COLOUR_OF]
            if subject.name:
                sentences[f"a {subject.name.split()[-1]}"] = label
            if subject.details and not {"in", "and"} & set(words[-1:]):
                sentences[" ".join(words)] = label
        for number, (sentence, label) in enumerate(sentences.items()):
            yield label.replace(id=f"short-{number}@{video}", sentence=sentence, boxes=None)


def _distinctive(sentence: str) -> set[str]:
    told = describe(sentence)
    if told.subject.kind not in (PERSON, None):
        return set((told.subject.kind or "").split()[-1:])
    colours = {c for worn in told.subject.outfit if worn.part != "head" for c in worn.colours[:1]}
    is_deed = told.cues.moving is None and not told.partner_acts
    return colours or set(told.action.split()[:1] if is_deed else [])


def _answer(example: Example, weights: Weights) -> Tube:
    best = distinct(map(Ranker(weights).judge, example.timelines), 1)
    return best[0].tube(example.index) if best else Tube.empty()


def _table(dataset: str, answers: dict[Example, Tube], min_score: float) -> dict[str, Any]:
    def measured(floor: float, borrowed: bool) -> dict[str, Any]:
        tubes = {
            one.record.id: (one.record, tube if tube.score >= floor else Tube.empty(tube.score))
            for one, tube in answers.items()
            if one.dataset == dataset and one.is_borrowed == (borrowed and bool(one.record.absent))
        }
        truth = [record for record, _ in tubes.values()]
        found = score(truth, [record.answered(tube) for record, tube in tubes.values()])
        wanted = ("n", "m_viou", "m_tiou", "n_absent", "false_alarms", "misses", "presence_auroc")
        return {key: found[key] for key in wanted if key in found}

    return {
        "default": measured(min_score, False),
        **{f"--min-score {floor}": measured(floor, False) for floor in OTHER_MIN_SCORES},
        "with borrowed sentences as absent": measured(min_score, True),
    }


if __name__ == "__main__":
    typer.run(accuracy)
