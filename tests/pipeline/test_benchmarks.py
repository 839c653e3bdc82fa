"""The benchmarks' layouts, from unpacked files to metrics."""

import pytest

from stvgbert.datasets.records import read_records
from stvgbert.files import read_json
from stvgbert.project.project import Project
from tests.formats.downloads import unpack_hcstvg_2, unpack_vidstg
from tests.projects import tiny_project

STAGES = ["validate", "split", "frames", "features", "train stvgbert", "evaluate stvgbert"]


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
