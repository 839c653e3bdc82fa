"""The `ablation_scores` stage: one seed's variants answer the raw test videos, row by row."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from stvgbert.console import say
from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import Record, write_records
from stvgbert.evaluation.metrics import SentenceScore, score_sentences
from stvgbert.files import fingerprint, read_json, write_json
from stvgbert.project.project import Project
from stvgbert.registry.provenance import data_hash
from stvgbert.registry.video_index import project_index, with_index
from stvgbert.reports.ablations import RowScores
from stvgbert.stages.ablation import check_call, model_name, variants_of
from stvgbert.stages.evaluate import labelled_test, score_test
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.table import SYSTEMS, TRUE_SPAN


def run(project: Project, system: str, seed: str) -> None:
    check_call(system, seed)
    dataset = project.dataset()
    truth, file = labelled_test(dataset), scores_file(project, system, seed)
    queries = [record.unanswered() for record in truth]
    variants = variants_of(project, system)
    models = {name: project.model(model_name(system, name, seed)) for name in variants}
    metrics, scores = {}, {}
    for row, answers in _rows(project, system, models, queries):
        write_records(file.with_name(f"{row}.jsonl"), answers)
        if row.endswith(TRUE_SPAN):
            answers = [_cut(answer, label) for answer, label in zip(answers, truth, strict=True)]
        metrics[row] = score_test(project, dataset, truth, answers)
        by_id = score_sentences(truth, answers, project.params.evaluate.protocol)
        scores[row] = list(by_id.values())
        say(f"Scored the row {row}.")
    project.require_unchanged(dataset, truth)
    write_json(project.metrics(f"ablation/{system}-{seed}"), metrics)
    write_json(file, {"made_from": made_from(project, dataset, system), "rows": scores})


def scores_file(project: Project, system: str, seed: str | int) -> Path:
    return project.predictions(f"ablation/{system}-{seed}") / "scores.json"


def made_from(project: Project, dataset: Dataset, system: str) -> str:
    """Changes with the labels, and with any parameter that shapes the rows."""
    params, labelled = project.params, [one for one in dataset.records if not one.is_query]
    return fingerprint(
        [data_hash(dataset, labelled), params.shaping(system), params.evaluate.protocol]
    )


def read_scores(file: Path, expected: str) -> RowScores | None:
    """None unless the file was `made_from` what is expected."""
    saved = read_json(file) if file.exists() else {}
    if saved.get("made_from") != expected:
        return None
    return {row: [SentenceScore(*one) for one in scores] for row, scores in saved["rows"].items()}


def _rows(
    project: Project, system: str, models: dict[str, Path], queries: list[Record]
) -> Iterator[tuple[str, list[Record]]]:
    def load(folder: Path) -> Grounder:
        grounder = with_index(load_grounder(folder), project_index(project))
        # The rows compare tubes, not thresholds, and a tube that is left uncut has no score.
        grounder.min_score = 0
        return grounder

    module = SYSTEMS[system].ablation_rows
    assert module
    yield from import_module(module).rows(models, project.data, queries, load)


def _cut(answer: Record, label: Record) -> Record:
    assert label.span
    return answer.answered(answer.tube().within(label.span))
