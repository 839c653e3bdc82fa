"""Absent truth counts false alarms, and enters no other figure."""

import json
import subprocess
import sys

import pytest

from stvgbert.datasets.records import write_records
from stvgbert.errors import StvgbertError
from stvgbert.evaluation.metrics import score, score_sentences
from stvgbert.reports.content import Report
from stvgbert.reports.tables import metrics_tables
from tests.factories import make_record

PRESENT = [make_record("p1"), make_record("p2")]
ABSENT = [make_record(f"a{number}", span=None, absent=True) for number in range(1, 5)]
KEYS = ("n_absent", "false_alarms", "misses", "presence_auroc")


def empty(name, **fields):
    return make_record(name, span=(0, 0), **fields)


# Of the eight pairs, p1 wins four, and p2 wins two and ties one.
PREDICTIONS = [
    make_record("p1", score=0.9),
    empty("p2", score=0.3),
    make_record("a1", score=0.6),
    empty("a2", score=0.3),
    empty("a3", score=0.2),
    empty("a4", score=0.1),
]


def figures(result):
    return [result.get(key) for key in KEYS]


def test_false_alarms_misses_and_auroc_leave_the_other_figures_alone():
    result, without = score(PRESENT + ABSENT, iter(PREDICTIONS)), score(PRESENT, PREDICTIONS)
    assert figures(result) == [4, 25, 50, 6.5 / 8]
    assert figures(without) == [None] * 4 and without.items() <= result.items()
    assert (result["n"], result["left_out"], result["m_viou"]) == (2, 0, 50)
    assert list(score_sentences(PRESENT + ABSENT, PREDICTIONS)) == ["p1", "p2"]


def test_each_kind_has_its_own_false_alarms():
    truth = [*PRESENT, ABSENT[0].replace(kind="interrogative"), *ABSENT[1:]]
    assert figures(score(truth, PREDICTIONS)["interrogative"]) == [1, 100, None, None]


def test_leaving_predictions_out_never_helps():
    result = score(PRESENT + ABSENT, [])
    assert figures(result) == [4, 100, 100, 0] and result["missing_absent"] == 4


def test_labels_can_stand_as_predictions():
    assert figures(score(PRESENT + ABSENT, PRESENT + ABSENT)) == [4, 0, 0, 1]
    refusals = [label.unanswered().replace(absent=True) for label in PRESENT]
    assert score(PRESENT, refusals)["m_viou"] == 0


@pytest.mark.parametrize(
    ("truth", "predictions", "cause"),
    [
        ([make_record(absent=True)], [], "marked absent, but has frames"),
        ([empty("a")], [], '"absent": true'),
        (ABSENT, [empty("a1"), empty("a1")], "predicted twice"),
    ],
)
def test_contradictions_are_refused(truth, predictions, cause):
    with pytest.raises(StvgbertError, match=cause):
        score(truth, predictions)


def test_the_command_prints_them_even_for_absent_truth_alone(cli, tmp_path):
    truth, predicted = tmp_path / "truth.jsonl", tmp_path / "predicted.jsonl"
    write_records(truth, PRESENT + ABSENT)
    write_records(predicted, PREDICTIONS)
    printed = cli("score", truth, predicted).out.split()
    assert printed[-9:] == [*KEYS, "all", "4", "25.00", "50.00", "0.8125"]
    write_records(truth, ABSENT)
    write_records(predicted, PREDICTIONS[2:5])
    outcome = cli("score", truth, predicted, "--json")
    assert figures(json.loads(outcome.out)) == [4, 50, None, None]
    assert "lacks 1 of 4 absent sentences" in outcome.err


def test_the_report_has_a_table_of_them_only_with_absent_truth():
    _, table = metrics_tables(Report(systems={"ours": score(PRESENT + ABSENT, PREDICTIONS)}))
    assert table.lines() == [["ours", "4", "25.00", "50.00", "0.812"]]
    assert len(metrics_tables(Report(systems={"ours": score(PRESENT, PREDICTIONS)}))) == 1


def test_scikit_learn_is_not_imported_without_absent_truth():
    program = (
        "import sys; from stvgbert.evaluation.metrics import Record, score;"
        "labels = [Record(id='a', start_frame=0, end_frame=1)]; score(labels, labels);"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
