import json
import shutil

import pytest

from stvgbert.errors import StvgbertError
from stvgbert.files import write_json
from stvgbert.pipeline.report import Findings, ablation_markdown, metrics_markdown, write_report
from tests.factories import make_video
from tests.reports.projects import (
    HOSTILE,
    ablate_with,
    answers,
    commit,
    evaluate_with,
    labels,
    make_project,
)

HALF = {f"r{n}": (4, 8) for n in range(12)}


@pytest.fixture
def scored(tmp_path, monkeypatch):
    """Makes a project whose one system finds the first half of each span: m_vIoU 50."""
    monkeypatch.chdir(tmp_path)

    def make(records, overrides=None):
        project = make_project(tmp_path, records, overrides)
        evaluate_with(project, "stvgbert", answers(records, HALF))
        return project

    return make


def row(text, label):
    return next(line for line in text.splitlines() if line.strip("| ").startswith(label))


def test_it_prints_the_table_and_writes_the_page(scored, cli):
    project = scored(labels(sentence=HOSTILE), {"systems": ["stvgbert", "tube-matcher"]})
    done = cli("report")
    assert " ".join(row(done.out, "stvgbert").split()[1:]) == "50.00 [50.0, 50.0] 100.00 0.00 50.00"
    assert "7.81" in row(done.out, "Whole frame")  # 600 of 3072 pixels, on 8 of 20 frames.
    assert "tube-matcher has not been scored" in done.err
    page = (project.root / "reports/index.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "{{ 7 * 7 }}" in page
    assert "synthetic" not in (done.out + page).lower() and "quoted" not in done.out + page


def test_json_is_all_that_goes_to_standard_output(scored, cli):
    scored(labels())
    system = json.loads(cli("report", "--json").out)["systems"]["stvgbert"]
    assert system["intervals"]["m_viou"] == [50, 50]
    assert system["losses"] == {"kept": 50, "space": 0, "time": 50}


def test_demo_figures_are_marked_synthetic(scored):
    project = scored(labels(source="stvgbert-demo"))
    ablate_with(project, "stvgbert", 0, answers(labels()))
    assert "(synthetic demo)" in metrics_markdown(project)
    assert "(synthetic demo)" in ablation_markdown(project)


def test_vidstg_has_columns_by_kind_and_its_own_published_figures(scored):
    kinds = ["declarative", "interrogative"] * 3
    records = [r.replace(kind=k) for r, k in zip(labels(source="vidstg"), kinds, strict=True)]
    project = scored(records)
    ablate_with(project, "stvgbert", 0, answers(records))
    table = metrics_markdown(project)
    assert "| Declarative vIoU@0.5 | Interrogative m_vIoU |" in table
    assert "| 23.97 | 30.91 | 18.39 | 22.51 |" in row(table, "STVGBert (quoted)")
    assert "20.42" not in table
    assert row(ablation_markdown(project), "STVGBert-2Stage").endswith("| 22.51 | 21.05 |")


@pytest.mark.parametrize(
    ("file", "quoted"), [("test.json", [32.4]), ("val_v2.json", [36.4]), ("notes.json", [])]
)
def test_hcstvg_figures_are_quoted_for_the_right_release(scored, file, quoted):
    project = scored(labels(source="hcstvg"))
    write_json(project.data / "anno" / file, {})
    published = Findings(project).report.published
    assert [one["m_viou"] for name, one in published.items() if name == "TubeDETR"] == quoted


def test_truth_without_boxes_is_judged_on_time(scored, cli):
    project = scored(labels(box=None))
    ablate_with(project, "stvgbert", 0, answers(labels()))
    done = cli("report")
    assert "m_vIoU" not in done.out and "50.00 [50.0, 50.0]" in done.out
    assert "m_tIoU by tube length" in (project.root / "reports/index.html").read_text("utf-8")


@pytest.mark.parametrize("change", [{"span": (2, 12)}, {"sentence": "Another."}])
def test_results_for_other_data_are_not_shown(scored, change):
    project = scored(labels())
    ablate_with(project, "stvgbert", 0, answers(labels()))
    report = Findings(make_project(project.root, labels(**change))).report
    assert not report.systems and not report.ablations
    assert ["dvc repro" in report.notes[0], "flow ablation" in report.notes[1]] == [True, True]


def test_an_ablation_with_other_parameters_is_not_shown(scored):
    project = scored(labels())
    ablate_with(project, "stvgbert", 0, answers(labels()))
    changed = make_project(project.root, labels(), {"stvgbert.train.epochs": 3})
    assert "|" not in ablation_markdown(changed)


def test_seeds_are_averaged_and_a_missing_one_is_named(tmp_path):
    stated = {"systems": ["tube-matcher"], "ablation.seeds": [0, 1, 2]}
    project, perfect = make_project(tmp_path, labels(), stated), answers(labels())
    ablate_with(project, "tube-matcher", 0, perfect, baseline=answers(labels(), HALF))
    ablate_with(project, "tube-matcher", 1, perfect)
    table = ablation_markdown(project)
    assert row(table, "baseline |").startswith("| baseline | 75.00 [75.0, 75.0] |")
    assert row(table, "baseline |").endswith("| -25.00 [-25.0, -25.0] | 50.0 to 100.0 |")
    assert "the mean of 2 seeds" in table and "at seed 2" in table


def test_a_fresh_clone_shows_its_committed_metrics(scored, cli):
    project = scored(labels())
    shutil.rmtree(project.artifacts)
    done = cli("report")
    assert "50.00" in row(done.out, "stvgbert") and "recorded metrics alone" in done.err
    shutil.rmtree(project.root / "metrics")
    done = cli("report")
    assert done.code == 1 and "no results to report" in done.err


def test_a_replaced_video_is_not_drawn_on(scored):
    project = scored(labels())
    make_video(project.data / "videos/0.mp4", frames=3)
    assert "has changed since it was scored" in write_report(project).read_text("utf-8")


def test_a_damaged_metrics_file_is_named(scored, cli):
    scored(labels()).metrics("stvgbert").write_text("<<<<<<< HEAD")
    done = cli("report")
    assert done.code == 1 and "metrics/stvgbert.json is not a metrics file" in done.err


def test_against_a_revision(scored, cli):
    project = scored(labels())
    commit(project.root, "params.yaml")
    commit(project.root, "metrics")
    evaluate_with(project, "stvgbert", answers(labels()))
    done = cli("report", "--against", "HEAD")
    assert row(done.out, "change").split() == ["change", "+50.00", "+0.00", "+100.00", "+50.00"]
    assert "has changed" not in done.out
    for revision, message in (("HEAD~1", "holds no metrics"), ("--all", "knows no revision")):
        done = cli("report", f"--against={revision}")
        assert (done.code, done.out) == (1, "") and message in done.err


def test_a_comparison_across_data_says_so(scored):
    project = scored(labels(), {"data.root": "demo"})
    commit(project.root, "params.yaml", "metrics")
    against = Findings(scored(labels()), "HEAD").report.against
    assert against["synthetic"] and "data has changed" in against["notes"][0]


def test_it_says_who_loses_to_a_baseline_and_what_the_measures_mean(scored, cli):
    project = scored(records := labels(5), {"systems": ["stvgbert", "tube-matcher", "zero-shot"]})
    assert "loses" not in cli("report").out
    evaluate_with(project, "zero-shot", answers(records))
    evaluate_with(project, "tube-matcher", answers(records, box=(50, 0, 60, 5)))
    out = cli("report").out
    assert row(out, "stvgbert scores").endswith("to zero-shot, which needs no labels (100.00).")
    assert "the whole frame and segment (7.81)" in row(out, "tube-matcher scores 0.00 m_vIoU")
    page = (project.root / "reports/index.html").read_text(encoding="utf-8")
    for text in (out, page, metrics_markdown(project)):
        assert text.count("loses to") == 2 and "in time and space together" in text


@pytest.mark.parametrize(
    ("taught", "last", "outlook"),
    [(5, 45, "probably pay"), (5, 40.5, "may add little"), (2, 40.5, "too few to say what")],
)
def test_it_shows_the_learning_curve(scored, cli, taught, last, outlook):
    records = labels(1 + taught)
    records[2:] = [record.replace(split="train") for record in records[2:]]
    project = scored(records, {"systems": ["few-shot"]})
    evaluate_with(project, "few-shot", answers(records))
    curve = [{"labels": n, "n": 9, "m_tiou": m} for n, m in ((0, 20), (4, 40), (8, last))]
    write_json(project.model("few-shot") / "learning_curve.json", curve)
    out = cli("report").out
    assert row(out, "4 ").split() == ["4", "40.00"] and f"by {last - 40:+.1f} points" in out
    page = (project.root / "reports/index.html").read_text(encoding="utf-8")
    assert outlook in out and outlook in page and "Held-out scores by the number" in page


@pytest.mark.parametrize(("accepted", "loses"), [(10, False), (1, True)])
def test_hits_accepted_unchanged_are_counted_and_win_no_verdict(scored, cli, accepted, loses):
    records = labels(5, reviewed=True)
    project = scored(records, {"systems": ["stvgbert", "zero-shot"]})
    corrected = {record.id: (4, 11) for record in records[accepted:]}
    evaluate_with(project, "zero-shot", answers(records, corrected))
    out = cli("report").out
    assert f"{accepted} of the 10 test labels are zero-shot's own answers" in out
    assert ("loses to" in out) == loses


def test_figures_and_cases_do_not_depend_on_how_the_files_are_read(tmp_path, monkeypatch):
    records = labels(4)
    records[0] = records[0].replace(split="train")
    records[2] = records[2].unanswered().replace(absent=True)
    records[3] = records[3].unanswered()
    project = make_project(tmp_path, records)
    evaluate_with(project, "stvgbert", answers(labels(4), {"r5": (4, 6), "r6": (4, 8)}))
    whole = Findings(project)
    monkeypatch.setattr("stvgbert.pipeline.report_scores.BATCH", 2)
    batched = Findings(project)
    assert batched.report == whole.report and whole.report.systems["stvgbert"]["m_viou"] == 75
    worst = batched.cases["stvgbert"]["worst"]
    assert [(case.truth, case.prediction.span) for case in worst] == [
        (records[5], (4, 6)),
        (records[6], (4, 8)),
    ]


def test_few_recordings_get_no_verdict(scored):
    project = scored(records := labels(), {"systems": ["stvgbert", "zero-shot"]})
    evaluate_with(project, "zero-shot", answers(records))
    (verdict,) = Findings(project).report.verdicts
    assert "too small to say" in verdict


def test_another_videos_sentence_is_tried_only_if_it_differs(scored):
    assert "another video's sentence" in metrics_markdown(scored(labels()))
    assert "another video's sentence" not in metrics_markdown(scored(labels(sentence="A man.")))
    first, *others = labels(sentence="A man.")
    retyped = [first.replace(sentence="a man"), *others]
    assert "another video's sentence" not in metrics_markdown(scored(retyped))


@pytest.mark.parametrize(
    ("fields", "remedy"),
    [({"span": None}, "Search its videos first"), ({}, "labels on a second recording")],
)
def test_without_test_labels_it_says_which_to_add(tmp_path, fields, remedy):
    project = make_project(tmp_path, labels(1, split="train", **fields))
    with pytest.raises(StvgbertError, match=remedy):
        evaluate_with(project, "stvgbert", {})
    (note,) = Findings(project).report.notes
    assert remedy in note


def test_videos_without_annotations_are_to_be_searched_first(tmp_path, cli, monkeypatch):
    project = make_project(tmp_path, labels(1))
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project.artifacts)
    (project.data / "annotations.jsonl").unlink()
    for command in (["report"], ["validate", "data"]):
        assert "Search its videos first" in cli(*command).err
