import json
import shutil

import numpy as np
import pytest

from stvgbert import store
from stvgbert.datasets import inspection
from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import ANNOTATIONS, BadLine, write_records
from stvgbert.datasets.validation import CHECKS, check_records, read_entries, validate
from stvgbert.project.params import Params
from stvgbert.project.project import Project
from stvgbert.stages import validate as validate_stage
from tests.factories import make_dataset, make_record, make_video

# Videos have 20 frames of 64 x 48 pixels. Each record's id starts with the check that it fails.
FAULTY = [
    make_record("id_is_unique"),
    make_record("id_is_unique"),
    make_record("video_is_stated", video=""),
    make_record("sentence_is_stated", sentence=" \u00a0"),
    make_record("absent_has_no_span", absent=True),
    make_record("absent_has_no_span, empty", (0, 0), absent=True),
    make_record("absent_has_no_span, boxes alone", None, absent=True, boxes=[]),
    make_record("absent_is_not_contradicted", None, absent=True, sentence="the man in red waves"),
    make_record("span_is_whole", end_frame=None),
    make_record("span_is_whole, boxes alone", start_frame=None, end_frame=None),
    make_record("span_holds_frames", (0, 0)),
    make_record("span_holds_frames, backwards", (8, 2)),
    make_record("span_holds_frames, negative", (-1, 2)),
    make_record("segment_holds_frames", None, segment=(20, 30)),
    make_record("span_is_in_segment", segment=(3, 9)),
    make_record("one_box_per_frame", end_frame=7),
    make_record("one_box_per_frame, none", boxes=[]),
    make_record("boxes_have_area", box=(30, 30, 10, 10)),
    make_record("boxes_have_area, NaN", boxes=np.full((6, 4), np.nan)),
    make_record("boxes_are_in_pixels", box=(0.1, 0.1, 0.5, 0.9)),
    make_record("recording_is_in_one_split", video="copy/a.mp4", split="train"),
    make_record("recording_is_in_one_split, group", video="b.mp4", group="film", split="val"),
    make_record("video_decodes", video="absent.mp4", split="test"),
    make_record("video_decodes, cut", video="cut.mkv"),
    make_record("video_decodes, no path", video="a\0" + "a" * 300),
    make_record("frame_count_matches", frame_count=23),
    make_record("picture_size_matches", width=128, height=96),
    make_record("span_is_in_video", (15, 21)),
    make_record("boxes_are_in_picture", box=(10, 10, 300, 200)),
    make_record("boxes_are_in_picture, just outside", box=(65, 10, 70, 20)),
]
SOUND = [
    make_record("label", split="test", group="film"),
    make_record("query", None, segment=(5, 99)),
    make_record("span", box=None),
    make_record("boxes_need_no_clipping", box=(-2, 5, 66, 48)),
    make_record("span_needs_no_trimming", (15, 22), frame_count=22, source="hcstvg"),
    make_record("seconds_match_frames", start_seconds=0.3, end_seconds=1.5),
]


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    root = tmp_path_factory.mktemp("dataset")
    (root / "copy").mkdir()
    shutil.copy(make_video(root / "videos/a.mp4"), root / "copy/a.mp4")
    make_video(root / "b.mp4", shade=99)
    cut = make_video(root / "cut.mkv")
    cut.write_bytes(cut.read_bytes()[:-200])
    fields = {"id": "record_is_readable", "split": "test", "kind": "riddle"}
    bad = BadLine(9, "kind: unknown", fields, ANNOTATIONS)
    return validate(root, [*FAULTY, bad, *SOUND, make_record(" ")])


def test_one_pass_names_each_fault_once(checked):
    found = [(problem.check, problem.record) for problem in checked.problems]
    names = [record.id for record in FAULTY] + ["record_is_readable"]
    names += [record.id for record in SOUND[3:]]
    assert found == [(name.split(",")[0], name) for name in names] + [("id_is_stated", " ")]
    assert {check for check, _ in found} == {check.name for check in CHECKS}
    assert all(problem.file and problem.remedy.endswith(".") for problem in checked.problems)


def test_sound_records_are_mended_and_described(checked):
    label, query, span, clipped, trimmed, _ = checked.dataset.records
    assert (label.frame_count, label.width, label.height, label.fps) == (20, 64, 48, 10)
    assert (query.segment, query.span, span.boxes) == ((5, 20), None, None)
    assert clipped.boxes.tolist() == [[0, 5, 64, 48]] * 6
    assert (trimmed.tube().span, trimmed.frame_count) == ((15, 20), 22)
    assert list(checked.dataset.videos) == ["videos/a.mp4"]


def test_set_aside_records_keep_their_split_when_saved(checked, tmp_path):
    checked.dataset.save(tmp_path)
    loaded = Dataset.load(tmp_path, checked.dataset.root)
    assert loaded == checked.dataset
    in_test = [record.id for record in loaded.set_aside if record.split == "test"]
    assert in_test == ["video_decodes", "record_is_readable"]


def test_the_report_counts_and_holds_no_path_of_this_machine(checked):
    report = checked.to_json()
    assert (report["usable"], report["set_aside"]) == (len(SOUND), len(FAULTY) + 2)
    assert (report["boxes_clipped"], report["checks"]["video_decodes"]) == (6, 3)
    assert str(checked.dataset.root) not in json.dumps(report)
    assert "cut.mkv, record 'video_decodes, cut': the file cannot be decoded" in str(checked)


def test_records_alone_with_many_faults():
    records = [make_record(str(n), end_frame=8 + n % 2) for n in range(1000)]
    assert [int(problem.record) for problem in check_records(records)] == list(range(1, 1000, 2))


def test_only_new_content_is_read(tmp_path, monkeypatch):
    read = []
    for module, name in ((store, "file_digest"), (inspection, "probe_by_decoding")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda p, real=real: read.append(p.name) or real(p))

    def inspect(*names):
        read.clear()
        return inspection.inspect_videos(tmp_path, names, tmp_path / "cache")

    make_video(tmp_path / "a.mp4")
    (tmp_path / "bad.mp4").write_text("no video")
    first = inspect("a.mp4", "bad.mp4")
    assert inspect("a.mp4", "bad.mp4") == first and read == []
    make_video(tmp_path / "b.mp4", 5)
    inspect("a.mp4", "bad.mp4", "b.mp4")
    assert read == ["b.mp4", "b.mp4"]
    shutil.copy(tmp_path / "b.mp4", tmp_path / "a.mp4")
    assert inspect("a.mp4")[0]["a.mp4"].frame_count == 5 and read == ["a.mp4"]
    for entry in (tmp_path / "cache").rglob("*.json"):
        entry.write_text("")
    assert inspect("a.mp4")[0]["a.mp4"].frame_count == 5


def test_a_project_hashes_a_new_video_once(tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr(store, "file_digest", lambda path: read.append(path.name) or "d1")
    make_dataset(tmp_path / "data", [make_record()])
    project = Project(tmp_path, Params.model_validate({"data": {"root": "data"}}))
    validate_stage.run(project)
    assert read == ["a.mp4"]
    assert Dataset.load(project.checked, project.data).videos["videos/a.mp4"].digest == "d1"


def test_the_command(cli, tmp_path):
    make_dataset(tmp_path, [make_record(box=(-1, 0, 9, 9))])
    outcome = cli("validate", tmp_path)
    assert outcome.code == 0 and "Boxes clipped: 6" in outcome.out
    with (tmp_path / ANNOTATIONS).open("a") as file:
        file.write("{oops\n")
    outcome = cli("validate", tmp_path, "--json")
    problem = json.loads(outcome.out)["problems"][-1]
    assert (outcome.code, problem["file"], problem["record"]) == (1, ANNOTATIONS, "line 2")


def test_a_folder_without_records(cli, tmp_path):
    assert ANNOTATIONS in cli("validate", tmp_path).err
    write_records(tmp_path / ANNOTATIONS, [])
    outcome = cli("validate", tmp_path)
    assert outcome.code == 1 and "holds no records" in outcome.err


def test_a_benchmark_with_a_bad_entry(tmp_path):
    label = {"caption": "He waves.", "st_frame": 3, "bbox": [[1, 2, 9, 9]], "img_num": 20}
    labels = {"1_film.mp4": label, "2_film.mp4": label | {"bbox": "none"}}
    (tmp_path / "test.json").write_text(json.dumps(labels))
    make_video(tmp_path / "1_film.mp4")
    result = validate(tmp_path, read_entries(tmp_path, "hcstvg"))
    assert [record.span for record in result.dataset.records] == [(2, 3)]
    assert [record.split for record in result.dataset.set_aside] == ["test"]
    assert result.problems[0].fault.startswith("test.json")


def test_seconds_are_held_to_the_videos_own_times(tmp_path):
    make_video(tmp_path / "videos/a.mp4", times=[0, 0.1, 0.2, 0.3, 0.4, 3, 3.1, 3.2, 3.3, 3.4])
    records = [
        make_record(str(end), (4, 8), start_seconds=0.4, end_seconds=end) for end in (3.3, 0.2)
    ]
    (problem,) = validate(tmp_path, records).problems
    assert problem.fault == "its end_seconds 0.2 is at frame 2, but end_frame is 8"
    assert not problem.set_aside
