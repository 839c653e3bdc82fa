"""The report: gathering what the stages left, and never showing stale results as current."""

from collections.abc import Iterator
from math import isclose
from pathlib import Path
from typing import Any

from stvgbert.datasets.dataset import RECORDS, Dataset
from stvgbert.datasets.demo.settings import SOURCE
from stvgbert.datasets.formats.videos import files_beneath
from stvgbert.datasets.records import HCSTVG, Record
from stvgbert.datasets.validation import require_annotations
from stvgbert.errors import StvgbertError
from stvgbert.files import atomic, read_json
from stvgbert.pipeline.dvc.stage_states import stage_states
from stvgbert.pipeline.report_record import Recorded, compare
from stvgbert.pipeline.report_scores import ScoredTestSplit
from stvgbert.project.params import DEMO_ROOT
from stvgbert.project.project import Project
from stvgbert.reports import ablations, published, tables
from stvgbert.reports.breakdowns import breakdowns, losses
from stvgbert.reports.cases import Case
from stvgbert.reports.content import Report
from stvgbert.reports.estimates import KINDS, MEASURES, estimate_by_kind, values_of
from stvgbert.reports.layout import as_markdown
from stvgbert.reports.verdicts import verdicts
from stvgbert.stages.ablation import ablated_systems
from stvgbert.stages.ablation_scores import made_from, read_scores, scores_file
from stvgbert.stages.evaluate import labelled_recordings, why_no_test_labels
from stvgbert.stages.validate import CHECKS
from stvgbert.systems.few_shot.settings import LEARNING_CURVE
from stvgbert.systems.table import SYSTEMS
from stvgbert.training.settings import HISTORY

PAGE = "reports/index.html"
HCSTVG_TEST_FILES = {"test.json": published.HCSTVG_1, "val_v2.json": published.HCSTVG_2}
HCSTVG_TEST_SIZES = {1160: published.HCSTVG_1, 2000: published.HCSTVG_2}


def write_report(project: Project) -> Path:
    return Findings(project).write_page()


def metrics_markdown(project: Project) -> str:
    report = Findings(project).report
    shown = [*tables.metrics_tables(report), *tables.learning_tables(report)]
    return "\n\n".join([*map(as_markdown, shown), *report.verdicts, *report.notes])


def ablation_markdown(project: Project) -> str:
    findings = Findings(project)
    shown = [*map(as_markdown, tables.ablation_tables(findings.report)), *findings.ablation_notes]
    return "\n\n".join(shown) or "There are no ablation results. Run `stvgbert flow ablation`."


class Findings:
    """A project's `report`, with the cases that its page shows."""

    def __init__(self, project: Project, against: str | None = None) -> None:
        self.project, recorded = project, Recorded.now(project)
        self.report = report = Report(synthetic=recorded.synthetic)
        self.cases: dict[str, dict[str, list[Case]]] = {}
        self.ablation_notes: list[str] = []
        self.dataset: Dataset | None = None
        """As much of it as the cases need."""
        self._why_unscored: str | None = None
        report.checks = _read_if_made(project.checked / CHECKS)
        if (project.dataset_folder / RECORDS).exists():
            self._add_measured(ScoredTestSplit(project, recorded.systems), recorded)
            report.notes += self._outdated()
        elif recorded.systems:
            report.systems = recorded.systems
            report.notes.append(
                "These are the recorded metrics alone. `dvc repro` or `dvc pull` brings the "
                "predictions that intervals, breakdowns and pictures need."
            )
        elif not report.checks:
            if project.params.data.format == "tubes" and Path(project.params.data.root) != Path(
                DEMO_ROOT
            ):
                require_annotations(project.data)
            raise StvgbertError(f"{project.root} has no results to report. Run `dvc repro` first.")
        report.verdicts = list(verdicts(report))
        report.notes += [*self._gaps(recorded), *self.ablation_notes]
        if any("proposals" in SYSTEMS[system].stores for system in report.systems):
            report.proposals = _read_if_made(project.metrics("proposals"))
        if against is not None:
            report.against = compare(project, report.systems, against)

    def write_page(self) -> Path:
        from stvgbert.reports.page import page  # Matplotlib is slow to import.

        with atomic(self.project.root / PAGE) as scratch:
            scratch.write_text(page(self.report, self.cases, self.dataset), encoding="utf-8")
        return self.project.root / PAGE

    def _gaps(self, recorded: Recorded) -> Iterator[str]:
        if self.report.checks and not (self.project.checked / RECORDS).exists():
            yield "The data failed its last validation, so any results are those of earlier data."
        if self._why_unscored:
            yield self._why_unscored
            return
        for system in self.project.params.systems:
            if system not in self.report.systems:
                why = "has not been scored"
                if system in recorded.systems:
                    why = "is left out, as its metrics match no predictions for the current data"
                yield f"{system} {why}. Run `dvc repro`."

    def _outdated(self) -> Iterator[str]:
        root = self.project.root
        states = stage_states(root, ablations=False) if (root / "dvc.lock").exists() else []
        changes = [cause for one in states if one.state == "changed" for cause in one.causes]
        for one in states:
            system = one.name.removeprefix("evaluate@")
            if system in self.report.systems and one.state != "up to date":
                what = ", ".join(dict.fromkeys(one.causes if one.state == "changed" else changes))
                yield (
                    f"The score of {system} may not be that of the current model and data"
                    f"{f' (changed: {what})' if what else ''}. Run `stvgbert run`."
                )

    def _add_measured(self, tested: ScoredTestSplit, recorded: Recorded) -> None:
        report, dataset, truth = self.report, tested.dataset, tested.truth
        report.synthetic = any(record.source == SOURCE for record in dataset.records)
        report.recordings = {
            "test": labelled_recordings(dataset, in_test=True),
            "other": labelled_recordings(dataset, in_test=False),
        }
        if not truth:
            self._why_unscored = why_no_test_labels(dataset)
            return
        report.benchmark = _benchmark(dataset, truth)
        report.published = published.METHODS.get(report.benchmark or "", {})
        for system in tested.systems:
            self._add_system(system, recorded.systems[system], tested)
        if report.systems:
            trivial = tested.whole_frame[tested.systems[next(iter(report.systems))].protocol]
            report.whole_frame = estimate_by_kind(truth, values_of(trivial))
        for system in ablated_systems(self.project):
            self._add_ablation(system, truth)
        shown = (case for ends in self.cases.values() for end in ends.values() for case in end)
        videos = {case.truth.video: dataset.videos[case.truth.video] for case in shown}
        self.dataset = Dataset(dataset.root, [], videos)

    def _add_system(self, system: str, metrics: dict[str, Any], tested: ScoredTestSplit) -> None:
        """Only if its predictions score what its metrics say."""
        truth, values = tested.truth, values_of(tested.systems[system].scores)
        found = estimate_by_kind(truth, values)
        # Means summed in another order may round the other way.
        if not all(isclose(found.get(k, -1), metrics.get(k, -1), abs_tol=0.015) for k in MEASURES):
            return
        kinds = {kind: found[kind] | metrics.get(kind, {}) for kind in KINDS if kind in found}
        details = {
            "breakdowns": breakdowns(truth, tested.box_sizes, values),
            "losses": losses(values),
            "training": _read_if_made(self.project.model(system) / HISTORY),
            "learning_curve": _read_if_made(self.project.model(system) / LEARNING_CURVE) or [],
        }
        self.report.systems[system] = found | metrics | kinds | details
        self.cases[system] = tested.cases(system)

    def _add_ablation(self, system: str, truth: list[Record]) -> None:
        project, report = self.project, self.report
        files = {seed: scores_file(project, system, seed) for seed in project.params.ablation.seeds}
        if not any(file.exists() for file in files.values()):
            return
        expected = made_from(project, project.dataset(), system)
        runs = {seed: run for seed, file in files.items() if (run := read_scores(file, expected))}
        if runs:
            quoted = published.ABLATIONS.get((report.benchmark, system), {})
            summary = ablations.summarise(system, truth, runs)
            report.ablations[system] = summary | {"published": quoted}
        if lacking := ", ".join(str(seed) for seed in files if seed not in runs):
            self.ablation_notes.append(
                f"The ablation of {system} has no results for the current data and parameters at "
                f"seed {lacking}. Run `stvgbert flow ablation`."
            )


def _read_if_made(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def _benchmark(dataset: Dataset, truth: list[Record]) -> str | None:
    """The benchmark that every test record comes from, if there is one."""
    sources = {record.source for record in truth}
    if sources == {"vidstg"}:
        return published.VIDSTG
    if sources != {HCSTVG}:
        return None
    # Records do not state their release. Its files tell, or after conversion its size.
    names = {path.name.lower() for path in files_beneath(dataset.root)}
    releases = [release for name, release in HCSTVG_TEST_FILES.items() if name in names]
    size = len(truth) + sum(record.split == "test" for record in dataset.set_aside)
    return releases[0] if len(releases) == 1 else HCSTVG_TEST_SIZES.get(size)
