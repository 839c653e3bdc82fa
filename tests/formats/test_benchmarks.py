import json

import pytest

from stvgbert.datasets.formats.benchmarks import read_benchmark
from stvgbert.datasets.records import BadLine, write_records
from stvgbert.errors import StvgbertError
from tests.formats.makers import box_file, hcstvg_entry, record, relation, save


def test_vidstg_is_found_anywhere_beneath_the_root(tmp_path):
    save(tmp_path / "a/b/train_annotations.json", [relation()])
    save(tmp_path / "a/b/test_annotations.json", [relation("88")])
    save(tmp_path / "vidor/training/0003/77.json", box_file())
    save(tmp_path / "vidor/validation/0003/88.json", box_file("88"))
    save(tmp_path / "flat/77.mp4", "")
    absent, _, caption, question = read_benchmark("vidstg", tmp_path)
    assert (caption.video, caption.split, caption.group) == ("flat/77.mp4", "train", "77")
    assert (caption.span, caption.segment) == ((1, 3), (1, 4))
    assert caption.boxes.tolist() == [[5, 1, 20, 30], [5, 2, 20, 30]]
    assert (question.kind, question.boxes[0, 0]) == ("interrogative", 0)
    assert (absent.video, absent.split) == ("0003/88.mp4", "test")


def test_vidstg_ids_are_unique_and_outlive_additions(tmp_path):
    def ids(*relations):
        save(tmp_path / "val_annotations.json", relations)
        return [item.id for item in read_benchmark("vidstg", tmp_path)]

    before = ids(relation(), relation())
    assert len(set(before)) == 4
    assert set(before) < set(ids(relation("1"), relation(span=(1, 2)), relation(), relation()))


def test_one_pass_lists_every_bad_vidstg_sentence(tmp_path):
    entries = [relation(temporal_gt=None), relation("88"), 7, relation()]
    save(tmp_path / "test_annotations.json", entries)
    save(tmp_path / "88.json", "{")
    items = list(read_benchmark("vidstg", tmp_path))
    bad = [item for item in items if isinstance(item, BadLine)]
    assert (len(items), len(bad)) == (7, 5)
    assert "test_annotations.json, entry 1 (vid 77): temporal_gt" in bad[0].reason
    assert bad[0].fields["sentence"] == "a cat sits."
    assert "88.json is not a VidOR box file" in bad[-1].reason
    assert {item.fields["split"] for item in bad} == {"test"}
    assert len({item.fields["id"] for item in bad}) == 5


def test_a_target_that_lacks_boxes_keeps_its_span(tmp_path, load):
    content = box_file()
    content["trajectories"][2].pop(0)
    save(tmp_path / "77.json", content)
    (caption, question), said = load(save(tmp_path / "any.json", [relation()]), "vidstg")
    assert (caption.span, caption.boxes, len(question.boxes)) == ((1, 3), None, 2)
    assert f"with boxes missing: 1 ({caption.id})" in said


def test_hcstvg_v2_reports_on_its_validation_set(tmp_path):
    v2 = {"English": "A man waves.", "st_frame": 3.0, "bbox": [[1, 2, 10, 20]], "img_num": 600}
    save(tmp_path / "anno/train_v2.json", {"1_a_b-c.mkv": v2 | {"img_size": [48, 64, 3]}})
    save(tmp_path / "anno/val_v2.json", {"2_d.mp4": v2 | {"img_size": [48, 64]}, "3_e.mp4": {}})
    save(tmp_path / "anno/query_v2.json", {"4_f.mp4": "A woman sits."})
    save(tmp_path / "video_parts/7/1_a_b-c.mkv", "")
    train, test, bad, query = read_benchmark("hcstvg", tmp_path)
    assert (train.video, train.group) == ("video_parts/7/1_a_b-c.mkv", "a_b-c")
    assert (train.split, train.span, train.boxes.tolist()) == ("train", (2, 3), [[1, 2, 11, 22]])
    assert (test.split, test.width, test.height, test.fps) == ("test", 64, 48, 30)
    assert "val_v2.json, entry '3_e.mp4'" in bad.reason and bad.fields["split"] == "test"
    assert (query.sentence, query.span, query.split) == ("A woman sits.", None, None)


def test_two_releases_are_not_mixed(tmp_path):
    save(tmp_path / "v1/train.json", {})
    save(tmp_path / "v2/train_v2.json", {})
    with pytest.raises(StvgbertError, match="Keep one release"):
        list(read_benchmark("hcstvg", tmp_path))


@pytest.mark.parametrize("benchmark", ["vidstg", "hcstvg"])
def test_an_empty_folder_names_the_files_wanted(tmp_path, benchmark):
    with pytest.raises(StvgbertError, match=r"train.*\.json"):
        list(read_benchmark(benchmark, tmp_path))


def test_convert_lists_all_bad_entries(tmp_path, refusal):
    entries = {"1_a.mp4": hcstvg_entry(st_frame=0), "2_b.mp4": hcstvg_entry(), "3_c.mp4": []}
    said = refusal(save(tmp_path / "test.json", entries), "hcstvg")
    assert "'1_a.mp4': st_frame" in said and "'3_c.mp4'" in said


def test_submission(tmp_path, cli, load, refusal):
    source, out = tmp_path / "p.jsonl", tmp_path / "submission.json"
    empty = record(id="b", video="2_b.mkv", start_frame=0, end_frame=0, boxes=[])
    write_records(source, [record(id="1_a.mkv", video="x/1_a.mp4", source="hcstvg"), empty])
    said = cli("convert", source, "--from", "tubes", "--to", "hcstvg", "--out", out).err
    boxes = {"3": [1, 2, 11, 22], "4": [2, 3, 12.5, 23]}
    assert json.loads(out.read_text())["1_a.mkv"] == {"st_frame": 3, "ed_frame": 4, "bbox": boxes}
    assert "Empty predictions" in said
    assert [item.span for item in load(out, "hcstvg")[0]] == [(2, 4), (0, 0)]
    write_records(source, [record(), record(id="two")])
    assert "one answer per video" in refusal(source, "tubes", to="hcstvg")
    write_records(source, [record().unanswered()])
    assert "predict" in refusal(source, "tubes", to="hcstvg")
