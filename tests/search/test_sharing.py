"""One analysis serves `ground`, `predict`, `search` and a project's stages."""

from pathlib import Path

import pytest

from stvgbert.datasets.records import ANNOTATIONS, Record, write_records
from stvgbert.index import store
from stvgbert.project.params_file import set_params
from stvgbert.project.project import Project
from stvgbert.project.scaffold import TEMPLATE
from stvgbert.project.user_files import has_links
from stvgbert.stages import index, validate
from tests.search.footage import make_read_only
from tests.zero_shot.stand_ins import stand_in_models


@pytest.fixture
def analysed(monkeypatch):
    names, plain = [], store.analyse

    def analyse(video, *rest):
        names.append(video.path.name)
        return plain(video, *rest)

    monkeypatch.setattr(store, "analyse", analyse)
    return names


@pytest.fixture
def dataset(footage):
    videos = ("red.mp4", "day two/blue.mp4")
    write_records(footage / ANNOTATIONS, [Record(id=v, video=v, sentence="a man") for v in videos])
    return footage


def test_a_lone_ground_leaves_nothing_and_uses_an_index_above_it(footage, cli, analysed):
    call, before = ("ground", footage / "day two/blue.mp4", "a man"), set(footage.parent.rglob("*"))
    fresh = cli(*call).out
    assert set(footage.parent.rglob("*")) == before
    cli("index", footage)
    analysed.clear()
    assert cli(*call).out == fresh and analysed == []


def test_predict_keeps_its_work_for_itself_and_for_search(dataset, cli, analysed):
    for name in ("a.jsonl", "b.jsonl"):
        cli("predict", dataset, "--out", name)
    assert Path("a.jsonl").read_text() == Path("b.jsonl").read_text()
    cli("search", dataset, "a man")
    assert analysed == ["red.mp4", "blue.mp4", "ball.mp4"]


def test_predict_answers_in_a_read_only_dataset(dataset, cli, monkeypatch):
    make_read_only(dataset, monkeypatch)
    outcome = cli("predict", dataset, "--out", "a.jsonl")
    assert outcome.code == 0 and "will not be kept" in outcome.err
    assert not (dataset / ".stvgbert").exists()


@pytest.fixture
def root(dataset):
    root = dataset.with_name("project")
    (root / "stages").mkdir(parents=True)
    for name in ("params.yaml", "dvc.yaml", "stages/dvc.yaml"):
        (root / name).write_bytes((TEMPLATE / name).read_bytes())
    return root


def test_index_spares_what_predict_analysed_elsewhere(dataset, root, cli, analysed, monkeypatch):
    (root / "data").mkdir()
    (dataset / "ball.mp4").rename(root / "data/ball.mp4")
    monkeypatch.chdir(root)
    cli("predict", dataset, "--out", "a.jsonl")
    assert "0 pruned" in cli("index", "data").err
    cli("predict", dataset, "--out", "a.jsonl")
    assert analysed == ["red.mp4", "blue.mp4", "ball.mp4"]


def test_index_spares_a_records_video_outside_the_folder_until_it_is_deleted(dataset, cli):
    outside = (dataset / "red.mp4").rename(dataset.with_name("red.mp4"))
    write_records(dataset / ANNOTATIONS, [Record(id="a", video="../red.mp4", sentence="a man")])
    assert cli("predict", dataset, "--out", "a.jsonl").code == 0
    assert "0 pruned" in cli("index", dataset).err
    outside.unlink()
    assert "1 pruned" in cli("index", dataset).err


def test_shared_entries_are_not_taken_for_the_users_links(dataset, root, cli):
    cli("index", dataset)
    cli("index", dataset.rename(root / "data"))
    assert {path.stat().st_nlink for path in root.rglob("*.safetensors")} == {2}
    assert not has_links(root)


@pytest.mark.parametrize("search_first", [True, False])
def test_a_project_analyses_each_video_once(
    dataset, root, cli, analysed, monkeypatch, search_first
):
    data = dataset.rename(root / "data")
    before = set(data.rglob("*"))
    monkeypatch.setattr(index, "Models", lambda settings: stand_in_models())
    set_params(root / "params.yaml", {"data.root": "data"})
    validate.run(Project.open(root))

    if search_first:
        cli("search", data, "a man")
    for min_score in (0.1, 0.9):
        set_params(root / "params.yaml", {"zero-shot.min_score": min_score})
        index.run(Project.open(root))
    staged = set((root / "artifacts/index").iterdir())
    monkeypatch.chdir(root)
    assert cli("predict", "data", "--out", "a.jsonl").code == 0
    assert cli("ground", "data/ball.mp4", "a ball").code == 0
    assert '"video":"ball.mp4"' in cli("search", "data", "a ball", "--min-score", 0).out
    assert sorted(analysed) == ["ball.mp4", "blue.mp4", "red.mp4"]
    assert len(staged) == 2 and set((root / "artifacts/index").iterdir()) == staged
    assert set(data.rglob("*")) == before
