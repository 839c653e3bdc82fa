"""The benchmarks' layouts, from unpacked files to metrics."""

import pytest

from stvgbert.datasets.records import read_records
from stvgbert.files import read_json, write_json
from stvgbert.project.project import Project
from tests.factories import make_video
from tests.projects import tiny_project

STAGES = ["validate", "split", "frames", "features", "train stvgbert", "evaluate stvgbert"]
FRAMES = 20


def unpack_vidstg(data):
    for split, numbers in {"train": [1, 2], "val": [3], "test": [4]}.items():
        entries = []
        for number in numbers:
            vid = str(1000 + number)
            make_video(data / f"video/0001/{vid}.mp4", FRAMES, shade=40 * number)
            box = {"tid": 0, "bbox": {"xmin": 5, "ymin": 6, "xmax": 30, "ymax": 40}}
            vidor = {"video_path": f"0001/{vid}.mp4", "trajectories": [[box]] * FRAMES}
            part = "validation" if split == "test" else "training"
            write_json(data / f"vidor/{part}/0001/{vid}.json", vidor)
            entries.append(
                {"vid": vid, "fps": 10, "frame_count": FRAMES, "width": 64, "height": 48}
                | {"used_segment": {"begin_fid": 6, "end_fid": 17}}
                | {"temporal_gt": {"begin_fid": 8, "end_fid": 14}}
                | {"captions": [{"description": "a man waves.", "target_id": 0}]}
                | {"questions": [{"description": "who waves?", "target_id": 0}]}
            )
        write_json(data / f"annotations/{split}_annotations.json", entries)


def unpack_hcstvg_2(data):
    names = [f"{number}_film-{number}_x.mp4" for number in range(5)]
    for number, name in enumerate(names):
        make_video(data / f"video_parts/{number}/{name}", FRAMES, shade=40 * number)
    label = {"English": "The man waves.", "st_frame": 9, "ed_frame": 14, "img_num": FRAMES}
    label |= {"img_size": [48, 64, 3], "bbox": [[5, 6, 25, 34]] * 6}
    write_json(data / "train_v2.json", dict.fromkeys(names[:3], label))
    write_json(data / "val_v2.json", {names[3]: label})
    write_json(data / "query_v2.json", {names[4]: "The woman bows."})


@pytest.fixture
def evaluated(tmp_path, monkeypatch, cli):
    def run(format, unpack):
        monkeypatch.chdir(tiny_project(tmp_path, {"data.root": "data", "data.format": format}))
        project = Project.open()
        unpack(project.data)
        for stage in STAGES:
            done = cli("stage", *stage.split())
            assert done.code == 0, done.err
        return project

    return run


def test_vidstg_is_scored_by_kind_and_searched_within_its_segments(evaluated):
    project = evaluated("vidstg", unpack_vidstg)
    metrics = read_json(project.metrics("stvgbert"))
    assert (metrics["declarative"]["n"], metrics["interrogative"]["n"]) == (1, 1)
    assert metrics["baselines"]["whole_frame"]["m_tiou"] == 50
    for answer in read_records(project.predictions("stvgbert") / "test.jsonl"):
        assert 6 <= answer.start_frame < answer.end_frame <= 18


def test_hcstvg_gets_a_validation_split_and_a_submission(evaluated, cli):
    project = evaluated("hcstvg", unpack_hcstvg_2)
    assert [len(project.dataset().split(name)) for name in ("train", "val", "test")] == [2, 1, 1]
    answers = project.predictions("stvgbert") / "queries.jsonl"
    cli("convert", answers, "--from", "tubes", "--to", "hcstvg", "--out", "submission.json")
    [answer] = read_records(answers)
    entry = read_json(project.root / "submission.json")["4_film-4_x.mp4"]
    assert (entry["st_frame"], entry["ed_frame"]) == (answer.start_frame + 1, answer.end_frame)
