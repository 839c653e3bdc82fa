import json

import pytest

from stvgbert.datasets.records import write_records
from tests.factories import make_record

A = make_record("a")


@pytest.fixture
def score(cli, tmp_path):
    def run(truth, predictions, *options):
        write_records(tmp_path / "true.jsonl", truth)
        write_records(tmp_path / "predicted.jsonl", predictions)
        return cli("score", tmp_path / "true.jsonl", tmp_path / "predicted.jsonl", *options)

    return run


def test_the_table_states_protocol_and_kinds(score):
    lines = score([A.replace(kind="declarative")], [A], "--protocol", "stcat").out.splitlines()
    assert lines[0] == "protocol: stcat"
    assert lines[3].split()[:6] == ["declarative", "1", "0", "0", "83.33", "83.33"]


def test_missing_and_unknown_ids_are_reported(score):
    outcome = score([A, make_record("b")], [A, make_record("typo")], "--json")
    assert outcome.code == 0 and json.loads(outcome.out)["m_viou"] == 50
    assert "'typo'" in outcome.err and "lacks 1 of 2" in outcome.err


def test_one_split(score):
    truth = [A.replace(split="test"), make_record("b", split="train")]
    outcome = score(truth, truth, "--json", "--split", "test")
    assert (json.loads(outcome.out)["n"], outcome.err) == (1, "")


@pytest.mark.parametrize(
    ("truth", "predictions", "words"),
    [
        ([A, A], [A], "true.jsonl: Record 'a' appears twice"),
        ([A], [A, A], "predicted.jsonl: Record 'a' is predicted twice"),
        ([A.replace(end_frame=7)], [A], "true.jsonl: Record 'a': frames [2, 7) need one box each"),
        ([A], [A.replace(end_frame=1)], "predicted.jsonl: Record 'a': frames [2, 1) are no span"),
        ([A], [A.replace(boxes=None)], "predicted.jsonl: Record 'a' has no boxes"),
        ([A], [A.unanswered()], "predicted.jsonl: Record 'a' has no span"),
        ([A], [A.replace(boxes=[[1, 2, None, 4]])], "predicted.jsonl, line 1 (record 'a'): boxes"),
        ([make_record(span=(0, 0))], [A], "truth cannot be empty"),
        ([A.unanswered()], [A], "true.jsonl: No record has a true span"),
        ([], [A], "true.jsonl holds no records"),
    ],
)
def test_faults_name_their_file_and_record(score, truth, predictions, words):
    outcome = score(truth, predictions)
    assert (outcome.code, outcome.out) == (1, "")
    assert words in outcome.err and outcome.err.count(".jsonl") == 1


def test_tubedetr_needs_the_rate(score):
    assert "State fps and frame_count" in score([A], [A], "--protocol", "tubedetr").err


def test_an_unknown_protocol_is_a_wrong_call(score):
    assert score([A], [A], "--protocol", "mine").code == 2
