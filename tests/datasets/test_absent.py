"""Absent truth is a label to `validate`, the splits and `render`."""

from unittest.mock import patch

import pytest

from stvgbert.datasets import rendering
from stvgbert.datasets.records import write_records
from stvgbert.datasets.validation import check_records, read_entries, validate
from tests.datasets.test_splits import assign, clip, clips
from tests.factories import make_dataset, make_record

ABSENT = {"span": None, "absent": True}


def test_it_is_usable_and_counted_apart_from_queries(tmp_path):
    none = make_record("none", sentence="A dog.", **ABSENT)
    records = [make_record("a"), none, make_record("query", None)]
    checked = validate(make_dataset(tmp_path, records), read_entries(tmp_path))
    assert not checked.problems and checked.dataset.records[1].absent
    assert "Usable: 3 (queries: 1, absent: 1)" in str(checked)


def test_an_empty_span_is_still_a_mistake_whose_remedy_is_absent():
    (problem,) = check_records([make_record(span=(0, 0))])
    assert problem.check == "span_holds_frames" and '"absent": true' in problem.remedy


@pytest.mark.parametrize("seed", range(5))
def test_it_follows_its_recording_and_never_takes_the_place_of_spans(seed):
    beside = [clip(f"beside {n}", video=f"{n}.mp4", **ABSENT) for n in range(3)]
    records = clips(range(3)) + beside + clips(range(3, 20), **ABSENT)
    splits, recorded = assign(records, seed=seed)
    assert {splits[str(n)] for n in range(3)} == {"train", "val", "test"}
    assert all(splits[f"beside {n}"] == splits[str(n)] for n in range(3))
    assert {splits[str(n)] for n in range(3, 20)} == {"train", "val", "test"}
    assert assign(records, recorded, seed=seed + 1)[0] == splits


def test_it_is_drawn_as_no_match_beside_a_false_alarm(cli, tmp_path):
    make_dataset(tmp_path, [make_record(**ABSENT)])
    write_records(predicted := tmp_path / "p.jsonl", [make_record()])
    with patch.object(rendering, "render", wraps=rendering.render) as render:
        outcome = cli("render", tmp_path, "--out", tmp_path / "out", "--predictions", predicted)
    assert outcome.code == 0 and (tmp_path / "out/a.mp4").is_file()
    drawn = [(overlay.style, overlay.span) for overlay in render.call_args.args[2]]
    assert drawn == [("truth", (0, 0)), ("prediction", (2, 8))]


def test_only_a_label_inside_its_segment_contradicts_it():
    hits = [make_record("label"), make_record("hit", (12, 15), reviewed=False)]
    hits.append(make_record("wrong", (12, 15), rejected=True))
    denials = [make_record(str(start), segment=(start, 20), **ABSENT) for start in (0, 5, 10)]
    (problem,) = check_records(hits + denials)
    assert problem.record == "0" and "'label'" in problem.fault
