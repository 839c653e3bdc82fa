"""The `ablation_scores` stage: one seed's variants answer the raw test videos, row by row."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import Record, write_records
from stvgbert.evaluation.metrics import SentenceScore, score_sentences
from stvgbert.files import fingerprint, read_json, write_json
from stvgbert.project.project import Project
from stvgbert.registry.provenance import data_hash
from stvgbert.reports.ablations import TRUE_SPAN, RowScores
from stvgbert.stages.ablation import VARIANTS, check_call, model_name
from stvgbert.stages.evaluate import labelled_test, score_test
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.predict import predict

SECTIONS = {
    "stvgbert": {"evaluate", "frames", "stvgbert"},
    "tube-matcher": {"evaluate", "proposals", "tube_matcher"},
}
"""The parameters that shape each system's rows."""

Rows = Iterator[tuple[str, list[Record]]]


def run(project: Project, system: str, seed: str) -> None:
    check_call(system, seed)
    dataset = project.dataset()
    truth, file = labelled_test(dataset), scores_file(project, system, seed)
    queries = [record.unanswered() for record in truth]
    models = {name: project.model(model_name(system, name, seed)) for name in VARIANTS[system]}
    table = _table_3 if system == "stvgbert" else _table_1
    metrics, scores = {}, {}
    for row, answers in table(models, dataset.root, queries):
        write_records(file.with_name(f"{row}.jsonl"), answers)
        if row.endswith(TRUE_SPAN):
            answers = [_cut(answer, label) for answer, label in zip(answers, truth, strict=True)]
        metrics[row] = score_test(project, dataset, answers)
        by_id = score_sentences(truth, answers, project.params.evaluate.protocol)
        scores[row] = list(by_id.values())
        say(f"Scored the row {row}.")
    write_json(project.metrics(f"ablation/{system}-{seed}"), metrics)
    write_json(file, {"made_from": made_from(project, dataset, system), "rows": scores})


def scores_file(project: Project, system: str, seed: str | int) -> Path:
    return project.predictions(f"ablation/{system}-{seed}") / "scores.json"


def made_from(project: Project, dataset: Dataset, system: str) -> str:
    """Changes with the data, and with any parameter that shapes the rows."""
    params = project.params.model_dump(mode="json", include=SECTIONS[system])
    return fingerprint([data_hash(dataset), params])


def read_scores(file: Path, expected: str) -> RowScores | None:
    """None unless the file was `made_from` what is expected."""
    saved = read_json(file) if file.exists() else {}
    if saved.get("made_from") != expected:
        return None
    return {row: [SentenceScore(*one) for one in scores] for row, scores in saved["rows"].items()}


def _table_1(models: dict[str, Path], root: Path, queries: list[Record]) -> Rows:
    """MGTV's: each row is a model."""
    for variant, folder in models.items():
        yield variant, predict(load_grounder(folder), root, queries)


def _table_3(models: dict[str, Path], root: Path, queries: list[Record]) -> Rows:
    """STVGBert's. The rows for the true span come uncut, with boxes over the whole segment."""
    from stvgbert.systems.one_stage.grounder import StvgbertGrounder

    spans = predict(load_grounder(models["no-svg"]), root, queries)
    yield "no-svg", spans
    spatial = load_grounder(models["no-tvg"])
    boxes = predict(spatial, root, queries)
    yield "no-tvg", boxes
    yield f"no-tvg{TRUE_SPAN}", boxes
    trimmed = [answer.unanswered().replace(segment=answer.span) for answer in spans]
    yield "two-stage", predict(spatial, root, trimmed)
    for variant in ("simple", "full"):
        grounder = cast(StvgbertGrounder, load_grounder(models[variant]))
        yield variant, predict(grounder, root, queries)
        grounder.trim = False
        yield f"{variant}{TRUE_SPAN}", predict(grounder, root, queries)


def _cut(answer: Record, label: Record) -> Record:
    assert label.span
    return answer.answered(answer.tube().within(label.span))
