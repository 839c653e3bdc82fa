import pytest

from stvgbert.datasets.records import read_records
from stvgbert.files import read_json
from stvgbert.pipeline.dvc.stage_call import stage_call
from stvgbert.pipeline.report import Findings, write_report
from stvgbert.project.params_file import set_params
from stvgbert.project.project import Project
from stvgbert.project.scaffold import init
from stvgbert.reports.ablations import ROWS
from stvgbert.stages import ablation, ablation_scores, evaluate
from stvgbert.systems.grounder import Grounder
from stvgbert.systems.table import SYSTEMS
from stvgbert.tube import Tube
from tests.reports.projects import labels, make_project
from tests.tiny import tiny_bert, tiny_overrides


class Scripted(Grounder):
    """Finds the true box, or none if it lacks that branch, on frames [8, 16) or the segment."""

    min_score = 0.5  # As in a model that had absent labels. Every tube here scores less.

    def __init__(self, folder):
        self.variant, self.trim, self.asked = folder.name[len("stvgbert-") : -2], True, []

    def candidates(self, video, queries, top):
        self.asked += [query.segment for query in queries]
        box = [0, 0, 64, 48] if self.variant == "no-svg" else [10, 10, 30, 40]
        timed = self.trim and self.variant != "no-tvg"
        spans = [(8, 16) if timed else query.bounds(video.frame_count) for query in queries]
        return [[Tube.interpolate([0], [box], span)] for span in spans]


def test_table_3_comes_from_models_that_never_see_the_true_span(tmp_path, monkeypatch):
    project, loaded = make_project(tmp_path, labels()), []

    def load(folder):
        loaded.append(Scripted(folder))
        return loaded[-1]

    monkeypatch.setattr(ablation_scores, "load_grounder", load)
    ablation_scores.run(project, "stvgbert", "0")
    metrics = read_json(project.metrics("ablation/stvgbert-0"))
    assert {row: figures["m_viou"] for row, figures in metrics.items()} == {
        "no-tvg": 40,
        "no-svg": 6.51,
        **dict.fromkeys(["two-stage", "simple", "published", "full"], 33.33),
        **dict.fromkeys([f"{m}+true-span" for m in ("no-tvg", "simple", "published", "full")], 100),
    }
    assert {one.variant: set(one.asked) for one in loaded} == {
        "no-svg": {None},
        "no-tvg": {None, (8, 16)},
        "simple": {None},
        "published": {None},
        "full": {None},
    }


def test_the_matchers_rows_answer_whatever_their_threshold(tmp_path, monkeypatch):
    project = make_project(tmp_path, labels())
    monkeypatch.setattr(ablation_scores, "load_grounder", Scripted)
    monkeypatch.setattr(ablation_scores, "variants_of", lambda *_: ["full"])
    ablation_scores.run(project, "tube-matcher", "0")
    assert read_json(project.metrics("ablation/tube-matcher-0"))["full"]["m_viou"] == 33.33


def test_a_project_without_the_published_variant_gets_the_other_rows(tmp_path, monkeypatch):
    project, older = make_project(tmp_path, labels()), ["full", "no-tvg", "no-svg", "simple"]
    monkeypatch.setattr(ablation_scores, "load_grounder", Scripted)
    monkeypatch.setattr(ablation_scores, "variants_of", lambda *_: older)
    ablation_scores.run(project, "stvgbert", "0")
    rows = Findings(project).report.ablations["stvgbert"]["rows"]
    assert list(rows) == [row for row in ROWS["stvgbert"] if "published" not in row]


@pytest.mark.slow
def test_the_whole_ablation_with_tiny_models(tmp_path, monkeypatch):
    init(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    set_params(tmp_path / "project/params.yaml", tiny_overrides(tiny_bert(tmp_path / "bert")))
    for stage in ("demo", "validate", "split", "frames", "features", "proposals"):
        stage_call(stage, [])()
    project = Project.open()
    for system in ablation.ABLATED:
        stage_call("train", [system])()
        evaluate.run(project, system)
        for variant in SYSTEMS[system].variants:
            stage_call("ablation", [system, variant, "0"])()
        stage_call("ablation_scores", [system, "0"])()

    report = Findings(project).report
    assert report.synthetic and not report.notes
    for system, rows in ROWS.items():
        found = report.ablations[system]["rows"]
        assert list(found) == list(rows)
        assert found["full"]["m_viou"] == pytest.approx(report.systems[system]["m_viou"], abs=0.011)
    assert report.ablations["stvgbert"]["rows"]["full+true-span"]["m_tiou"] == 100
    folder = project.predictions("ablation/stvgbert-0")
    first, second = (read_records(folder / f"{row}.jsonl") for row in ("no-svg", "two-stage"))
    assert [record.span for record in first] == [record.span for record in second]
    assert "Tube proposals" in write_report(project).read_text(encoding="utf-8")
