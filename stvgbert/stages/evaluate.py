"""The `evaluate` stage: a saved model answers the raw test videos, as `predict` would."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset, by_video
from stvgbert.datasets.recordings import recordings
from stvgbert.datasets.records import ANNOTATIONS, Record, wording, write_records
from stvgbert.errors import StvgbertError
from stvgbert.evaluation.baselines import whole_frame
from stvgbert.evaluation.metrics import score, score_sentences
from stvgbert.evaluation.own_answers import own_answers
from stvgbert.files import atomic, read_json, write_json
from stvgbert.project.project import Project
from stvgbert.registry.video_index import project_index, with_index
from stvgbert.reports.estimates import leading
from stvgbert.systems.few_shot.settings import FEW_SHOT
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.predict import predict
from stvgbert.systems.resumable import resumable
from stvgbert.training.settings import HISTORY

TEST_PREDICTIONS = "test.jsonl"
QUERY_PREDICTIONS = "queries.jsonl"


def run(project: Project, system: str) -> None:
    dataset = project.dataset()
    present = labelled_test(dataset)
    truth = [record for record in dataset.split("test") if not record.is_query]
    queries = [record for record in dataset.records if record.is_query]
    decoys = _with_other_sentences(present, dataset.records)
    model = project.model(system)
    loaded = with_index(load_grounder(model), project_index(project))
    with resumable(loaded, model, project.scratch / "answers" / system) as grounder:
        answers = predict(grounder, dataset.root, [*truth, *decoys, *queries])
        project.require_unchanged(dataset, answers)
    answered, misled = answers[: len(truth)], answers[len(truth) : len(truth) + len(decoys)]
    write_records(project.predictions(system) / TEST_PREDICTIONS, answered)
    write_records(project.predictions(system) / QUERY_PREDICTIONS, answers[len(truth + decoys) :])

    metrics = score_test(project, dataset, truth, answered)
    if accepted := own_answers(truth, answered, project.params.evaluate.protocol):
        metrics["own_answers"] = len(accepted)
    baselines = {"whole_frame": [whole_frame(record) for record in present]}
    if misled:
        baselines["other_sentences"] = misled
    metrics["baselines"] = {
        name: _headline(score_test(project, dataset, present, predictions))
        for name, predictions in baselines.items()
    }
    write_json(project.metrics(system), metrics)
    history = model / HISTORY
    epochs = read_json(history)["epochs"] if history.exists() else []
    _write_plot(project.plot(system, "training"), [row for row in epochs if "val_m_viou" in row])
    _write_plot(project.plot(system, "recall"), _recall_curve(project, truth, answered))
    say(f"{system} on {metrics['n']} test sentences: {_headline(metrics)}")
    if advice := _advice(project, system, metrics):
        say(advice)


def _advice(project: Project, system: str, metrics: Mapping[str, Any]) -> str | None:
    """What to try, if the model does worse than an answer that needs no model or no sentence."""
    key, baselines = leading(metrics), metrics["baselines"]
    if metrics[key] < baselines["whole_frame"][key]:
        rival = f"the whole frame for the whole segment ({baselines['whole_frame'][key]:.2f})"
    elif metrics[key] < baselines.get("other_sentences", {}).get(key, 0):
        rival = f"itself with other sentences ({baselines['other_sentences'][key]:.2f})"
    else:
        return None
    remedies = ["check the labels with `stvgbert render`", "label more recordings"]
    if training := getattr(settings := project.params.of(system), "train", None):
        teacher = "" if project.params.teacher.model else "set `teacher.model` to few-shot, and "
        remedies += [f"{teacher}add queries about unlabelled videos"]
        if training.epochs and settings.preset != "paper":
            remedies += [f"leave `{system}.train.epochs` at auto"]
    if system != FEW_SHOT:
        remedies += [f"use {FEW_SHOT}, which needs the fewest labels"]
    return (
        f"Warning: {system} scores {metrics[key]:.2f} {key}, which is below {rival}. "
        f"Things to try: {'; '.join(remedies)}."
    )


def labelled_test(dataset: Dataset) -> list[Record]:
    """The test records that have a span, so not absent truth."""
    if truth := [record for record in dataset.split("test") if record.span]:
        return truth
    raise StvgbertError(why_no_test_labels(dataset))


def labelled_recordings(dataset: Dataset, in_test: bool) -> int:
    """How many recordings have a label with a span, in the test split or outside it."""
    counts = [bool(one.span) and (one.split == "test") == in_test for one in dataset.records]
    found = recordings(dataset.records, dataset.videos)
    return sum(any(counts[at] for at in members) for members in found)


def why_no_test_labels(dataset: Dataset) -> str:
    match labelled_recordings(dataset, in_test=False):
        case 0:
            remedy = (
                f"Search its videos first, and save the hits in its {ANNOTATIONS}. Correct them, "
                'and set "reviewed": true on each, on two recordings or more.'
            )
        case 1:
            remedy = (
                "Its only labelled recording is for training. Add labels on a second recording."
            )
        case _:
            remedy = 'Give the labels of some recordings "split": "test".'
    return f"{dataset.root} has no labelled test record to score. {remedy}"


def score_test(
    project: Project, dataset: Dataset, truth: list[Record], predictions: Sequence[Record]
) -> dict[str, Any]:
    set_aside = [record for record in dataset.set_aside if record.split == "test"]
    return score(truth, predictions, project.params.evaluate.protocol, set_aside)


def _headline(metrics: Mapping[str, float]) -> dict[str, float]:
    return {key: metrics[key] for key in ("m_viou", "m_tiou") if key in metrics}


def _with_other_sentences(truth: list[Record], everything: list[Record]) -> list[Record]:
    """Each test record with a sentence about another video: what the pictures alone give away.

    There are none if no record would get a sentence other than its own.
    """
    groups = list(by_video(truth).values())
    spare = [record for record in everything if record.video != truth[0].video]
    donors = [*groups[1:], groups[0]] if len(groups) > 1 else [spare]
    swaps = [
        (record, others[index % len(others)].sentence)
        for records, others in zip(groups, donors, strict=True)
        for index, record in enumerate(records)
        if others
    ]
    if all(wording(record.sentence) == wording(sentence) for record, sentence in swaps):
        return []
    return [record.replace(sentence=sentence) for record, sentence in swaps]


def _recall_curve(
    project: Project, truth: list[Record], answers: list[Record]
) -> list[dict[str, float]]:
    """vIoU@R for R from 0 to 0.95."""
    scores = score_sentences(truth, answers, project.params.evaluate.protocol).values()
    vious = [one.viou for one in scores if one.viou is not None] or [0.0]
    return [
        {"viou": level, "percent_above": round(100 * mean(v > level for v in vious), 2)}
        for level in (step / 20 for step in range(20))
    ]


def _write_plot(path: Path, rows: list[dict[str, float]]) -> None:
    with atomic(path) as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]) if rows else ["epoch", "loss", "val_m_viou"])
        writer.writeheader()
        writer.writerows(rows)
