import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.datasets import records
from stvgbert.datasets.records import BadLine, Record, read_records, scan_records, write_records
from stvgbert.errors import StvgbertError
from stvgbert.tube import Tube
from tests.factories import make_record

NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("records") / "a.jsonl"


@given(st.text(), st.lists(st.lists(NUMBERS, min_size=4, max_size=4), max_size=3))
def test_what_is_written_reads_back(path, sentence, boxes):
    write_records(path, [make_record(sentence=sentence, boxes=boxes)])
    (record,) = read_records(path)
    assert (record.sentence, record.boxes.tolist()) == (sentence, boxes)


@given(st.dictionaries(st.sampled_from(list(Record.model_fields)), ANY_JSON, max_size=2))
def test_any_line_is_a_bad_line_or_a_record_that_can_be_saved(path, fields):
    path.write_text(json.dumps({"id": "a"} | fields))
    (entry,) = scan_records(path)
    if not isinstance(entry, BadLine):
        write_records(path, [entry])
        assert read_records(path) == [entry]


def test_a_file_as_people_save_it(path):
    clean = make_record("7", split="test")
    fields = json.loads(clean.to_json()) | {"id": 7, "start_frame": 2.0, "note": "checked"}
    line = json.dumps(fields | {"split": "Test ", "kind": ""})
    path.write_bytes(f"\ufeff{line}\r\n\r\n  \r\n{line}".encode())
    assert read_records(path) == [clean, clean]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"id": "a", "start_frame": 1.5}', "start_frame"),
        ('{"id": "a", "start_frame": true}', "start_frame"),
        ('{"id": "a", "boxes": [[1, 2, 3]]}', "x1, y1, x2, y2"),
        ('{"id": "a", "boxes": ["1234"]}', "x1, y1, x2, y2"),
        ('{"id": "a", "width": 1e30}', "width"),
        ('[{"id": "a"}]', "one record per line"),
        ("[" * 5000, "not one JSON object"),
    ],
)
def test_a_bad_line_is_named(path, line, words):
    path.write_text(f"\n{line}\n")
    with pytest.raises(StvgbertError, match=f"a.jsonl, line 2.*{words}"):
        read_records(path)


def test_an_enormous_record_is_refused(path, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 50)
    write_records(path, [make_record()])
    with pytest.raises(StvgbertError, match="at most"):
        read_records(path)


def test_a_query_keeps_no_part_of_the_answer():
    query = make_record(score=0.5, segment=(0, 9)).unanswered()
    assert query.is_query and (query.score, query.segment) == (None, (0, 9))
    assert len(query.answered(Tube.empty()).tube()) == 0


def test_absent_truth_is_an_answer_that_no_system_sees_and_no_prediction_inherits():
    truth = Record(id="a", absent=True, model="an earlier one")
    assert not truth.is_query and truth.answer_fault() is None
    assert truth.unanswered() == Record(id="a")
    refusal = truth.answered(replace(Tube.empty(), score=0.25))
    assert (refusal.absent, refusal.span, refusal.score) == (None, (0, 0), 0.25)


@pytest.mark.parametrize("fields", [{"start_frame": 0, "end_frame": 0}, {"boxes": []}])
def test_absent_truth_has_no_frames_or_boxes(fields):
    assert "marked absent" in Record(id="a", absent=True, **fields).answer_fault()
