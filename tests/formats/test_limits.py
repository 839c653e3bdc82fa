"""Small files that would take gigabytes, or end in a traceback, get one short message."""

import json

import pytest

from stvgbert.datasets.records import write_records
from stvgbert.limits import MAX_FRAME, MAX_JSON_DEPTH, MAX_LISTED_FRAMES, MAX_SENTENCE_LENGTH
from tests.formats import makers
from tests.formats.makers import attempt, cvat_box, keyframe, record, save

NESTED = "[" * 1000 + "]" * 1000


def sources(value):
    """By format, a file whose sentence is `value`, which is JSON."""
    sentence = f'<attribute name="record">{{"sentence": {value}}}</attribute>'
    files = {
        "tubes": {"id": "a", "sentence": "?"},
        "hcstvg": {"1_a.mp4": makers.hcstvg_entry(caption="?")},
        "hcstvg query": {"1_a.mp4": "?"},
        "vidstg": [makers.relation(captions=[{"description": "?", "target_id": 0}])],
        "label-studio": [{"data": {"video": "a.mp4", "sentence": "?"}}],
    }
    return {name: json.dumps(content).replace('"?"', value) for name, content in files.items()} | {
        "cvat": makers.cvat_document(cvat_box(0, inside=sentence)),
        "csv": f"video,sentence\na.mp4,{value}",
    }


@pytest.mark.parametrize("name", sources(""))
@pytest.mark.parametrize("length", [MAX_SENTENCE_LENGTH + 1, 2**20])
def test_an_enormous_sentence(tmp_path, load, refusal, name, length):
    longest = "a" * MAX_SENTENCE_LENGTH
    path = save(tmp_path / "source.txt", sources(f'"{longest}"')[name])
    assert load(path, name.split()[0])[0][0].sentence == longest
    said = refusal(save(path, sources(f'"{"a" * length}"')[name]), name.split()[0])
    assert "2000 characters" in said.replace(",", "") and len(said) < 500


@pytest.mark.parametrize("name", ["tubes", "hcstvg", "vidstg", "label-studio", "cvat"])
def test_a_deeply_nested_value(tmp_path, refusal, name):
    said = refusal(save(tmp_path / "source.txt", sources(NESTED)[name]), name)
    assert ("`record` is not" if name == "cvat" else f"{MAX_JSON_DEPTH} deep") in said


def test_a_deeply_nested_id(tmp_path, cli):
    path = save(tmp_path / "a.jsonl", f'{{"id": {NESTED}}}')
    outcome = cli("score", path, path)
    assert outcome.code == 1 and "a.jsonl, line 1: lists and objects" in outcome.err


def test_the_stated_depth_is_the_one_in_force(tmp_path, load, refusal):
    def nested(depth):
        value = "[" * (depth - 2) + "1" + "]" * (depth - 2)
        return save(tmp_path / "t.json", f'{{"data": {{"sentence": "A.", "x": {value}}}}}')

    assert len(load(nested(MAX_JSON_DEPTH), "label-studio")[0]) == 1
    assert "deep at most" in refusal(nested(MAX_JSON_DEPTH + 1), "label-studio")


def test_many_long_tracks_in_a_small_file(tmp_path, refusal):
    track = f"<track>{cvat_box(0)}{cvat_box(MAX_LISTED_FRAMES - 1)}</track>"
    xml = save(tmp_path / "a.xml", f"<annotations>{track * 100}</annotations>")
    task = makers.task(attempt(keyframe(1, 30), framesCount=MAX_LISTED_FRAMES))
    task["data"]["record"] = {"fps": 30, "width": 64, "height": 48}
    for path, name in [(xml, "cvat"), (save(tmp_path / "t.json", [task] * 100), "label-studio")]:
        assert "stand for 100,000,000 boxes" in refusal(path, name)


def test_one_box_on_a_very_late_frame_as_vidstg(tmp_path, refusal):
    write_records(
        tmp_path / "a.jsonl", [record(start_frame=MAX_FRAME - 3, end_frame=MAX_FRAME - 1)]
    )
    assert "Record 'one': VidSTG lists" in refusal(tmp_path / "a.jsonl", "tubes", to="vidstg")


@pytest.mark.parametrize("fields", [{}, {"source": "hcstvg"}, {"segment": (0, MAX_FRAME)}])
def test_a_very_long_video_under_the_tubedetr_protocol(tmp_path, cli, fields):
    write_records(path := tmp_path / "a.jsonl", [record(frame_count=MAX_FRAME, **fields)])
    outcome = cli("score", path, path, "--protocol", "tubedetr")
    assert outcome.code == 1 and "1,000,000 frames" in outcome.err
