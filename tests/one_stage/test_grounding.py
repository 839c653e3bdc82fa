import io
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import stvgbert
from stvgbert.datasets.records import read_records, write_records
from stvgbert.nn.hub import model_revision
from stvgbert.systems.grounder import Query
from stvgbert.systems.one_stage import grounder as grounder_module
from stvgbert.systems.one_stage import search
from stvgbert.systems.one_stage.settings import AS_PUBLISHED
from stvgbert.video.probe import probe

SENTENCES = ["the man in red waves", "the woman in a blue skirt kicks to the left"]


@pytest.fixture(scope="module")
def model(workshop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    workshop.task(workshop.settings(model={"clip_frames": 8, "max_tokens": 16})).save(folder)
    return folder


@pytest.fixture
def video(workshop):
    return workshop.dataset.root / workshop.dataset.records[0].video


def assert_same(a, b):
    assert a.span == b.span
    np.testing.assert_allclose(a.boxes, b.boxes, atol=0.01)


def test_an_answer_depends_on_neither_other_queries_nor_memory(model, video, fp32, monkeypatch):
    queries = [Query(SENTENCES[0]), Query(SENTENCES[1]), Query(SENTENCES[1], (13, 47))]
    together = stvgbert.load(model).ground_all(video, queries)
    assert 13 <= together[2].start_frame < together[2].end_frame <= 47
    monkeypatch.setattr(search, "DEFERRED_BYTES", 0)
    monkeypatch.setattr(grounder_module, "FRAMES_PER_CHUNK", 7)
    grounder = stvgbert.load(model)
    for query, expected in zip(queries, together, strict=True):
        assert_same(grounder.ground(video, query.sentence, query.segment), expected)


def test_the_backbone_runs_once_and_the_box_head_only_in_the_span(model, video):
    grounder = stvgbert.load(model)
    pictures, boxed = [], []
    grounder.network.backbone.register_forward_pre_hook(lambda _, x: pictures.append(len(x[0])))
    grounder.network.spatial.register_forward_pre_hook(lambda _, x: boxed.append(len(x[0])))
    tubes = [*grounder.ground_all(video, SENTENCES), grounder.ground(video, "the man bows")]
    seconds = probe(video).times[-1]
    assert sum(pictures) == pytest.approx(5 * seconds, abs=1)
    in_spans = sum(tube.end_seconds - tube.start_seconds for tube in tubes)
    assert sum(boxed) == pytest.approx(5 * in_spans, abs=3)


def test_a_replaced_video_is_read_afresh(model, workshop, tmp_path):
    first, second = (workshop.dataset.root / name for name in list(workshop.dataset.videos)[:2])
    grounder, path = stvgbert.load(model), tmp_path / "clip.mp4"
    grounder.ground(shutil.copy(first, path), SENTENCES[0])
    replaced = grounder.ground(shutil.copy(second, path), SENTENCES[0])
    assert_same(replaced, stvgbert.load(model).ground(second, SENTENCES[0]))


class HesitantFile(io.BytesIO):
    """Lets other threads run between a seek and the read that follows it."""

    def seek(self, *where):
        super().seek(*where)
        time.sleep(0.001)


def test_threads_that_share_a_grounder_get_the_same_tubes(model, workshop, monkeypatch):
    monkeypatch.setattr("stvgbert.systems.last_video.TemporaryFile", HesitantFile)
    first, second = (workshop.dataset.root / name for name in list(workshop.dataset.videos)[:2])
    grounder, asked = stvgbert.load(model), [first, first, first, second, first, second]
    expected = {video: grounder.ground(video, SENTENCES[0]) for video in (second, first)}
    with ThreadPoolExecutor(3) as pool:
        tubes = pool.map(lambda video: grounder.ground(video, SENTENCES[0]), asked)
    for video, tube in zip(asked, tubes, strict=True):
        assert_same(tube, expected[video])


@pytest.mark.gpu
def test_a_gpu_answers_as_the_cpu_does(model, video, fp32, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    on_gpu = stvgbert.load(model).ground(video, SENTENCES[0])
    monkeypatch.setattr("stvgbert.nn.device.usable_gpus", lambda: 0)
    on_cpu = stvgbert.load(model).ground(video, SENTENCES[0])
    assert on_gpu.span == on_cpu.span
    np.testing.assert_allclose(on_gpu.boxes, on_cpu.boxes, atol=0.5)


def test_ground_prints_records_and_renders(cli, model, video, tmp_path):
    done = cli("ground", video, *SENTENCES, "--model", model, "--render", tmp_path / "out.mp4")
    records = [json.loads(line) for line in done.out.splitlines()]
    assert [record["sentence"] for record in records] == SENTENCES
    for record in records:
        assert len(record["boxes"]) == record["end_frame"] - record["start_frame"] > 0
        assert record["end_seconds"] == pytest.approx(record["end_frame"] / record["fps"], abs=0.01)
    assert probe(tmp_path / "out.mp4").frame_count == records[0]["frame_count"]


def test_a_long_sentence_is_not_cut_silently(cli, model, video):
    done = cli("ground", video, "the man in red " * 4 + "waves", "--model", model)
    assert done.code == 0
    assert "ignores 'in red waves'" in done.err


def test_predict_ignores_the_truth_and_survives_a_bad_video(cli, model, workshop, tmp_path):
    dataset = shutil.copytree(workshop.dataset.root, tmp_path / "set")
    assert cli("predict", dataset, "--out", tmp_path / "a.jsonl", "--model", model).code == 0
    queries = [record.unanswered() for record in workshop.dataset.records]
    lost = queries[0].replace(id="lost", video="nowhere.mp4")
    write_records(dataset / "annotations.jsonl", [lost, *queries])
    done = cli("predict", dataset, "--out", tmp_path / "b.jsonl", "--model", model)
    assert done.code == 1
    assert "'lost'" in done.err and "nowhere.mp4" in done.err
    assert read_records(tmp_path / "b.jsonl") == read_records(tmp_path / "a.jsonl")


def test_predict_keeps_to_a_split(cli, model, workshop, tmp_path):
    out = tmp_path / "out.jsonl"
    cli("predict", workshop.dataset.root, "--out", out, "--model", model, "--split", "val")
    assert [r.id for r in read_records(out)] == [r.id for r in workshop.dataset.split("val")]


def test_no_command_overwrites_its_input(cli, model, workshop, video):
    root = workshop.dataset.root
    for call in (
        ("predict", root, "--out", root / "annotations.jsonl"),
        ("ground", video, "a man", "--render", video),
    ):
        done = cli(*call, "--model", model)
        assert (done.code, "is an input" in done.err) == (1, True)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_model_gets_a_message(cli, model, video, tmp_path, name):
    broken = shutil.copytree(model, tmp_path / "broken")
    (broken / name).write_bytes((model / name).read_bytes()[:50])
    done = cli("ground", video, "a man", "--model", broken)
    assert (done.code, str(broken) in done.err) == (1, True)


def test_a_newer_format_is_refused_by_name(model, tmp_path):
    config = json.loads((model / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format": 2}))
    with pytest.raises(stvgbert.StvgbertError, match="format 2"):
        stvgbert.load(tmp_path)


def test_a_model_records_its_pretrained_revisions_and_loads_without_them(workshop, model, tmp_path):
    saved = json.loads((model / "config.json").read_text())
    assert saved["config"].pop("revisions") == {workshop.bert: model_revision(workshop.bert)}
    older = shutil.copytree(model, tmp_path / "older")
    (older / "config.json").write_text(json.dumps(saved))
    assert stvgbert.load(older).network.config.revisions == {}


def test_fine_tuning_starts_from_the_saved_weights(workshop, model):
    saved = stvgbert.load(model).network.fusion.embedding.feature.weight
    tuned = workshop.task(workshop.settings(init_from=str(model), seed=5)).network
    assert tuned.config.model.clip_frames == 8
    assert torch.equal(tuned.fusion.embedding.feature.weight.to(saved), saved)


def test_a_model_saved_before_our_additions_loads_as_published(workshop, tmp_path):
    workshop.task(workshop.settings(model=AS_PUBLISHED)).save(tmp_path)
    saved = json.loads((tmp_path / "config.json").read_text())
    for name in AS_PUBLISHED:
        del saved["config"]["model"][name]
    (tmp_path / "config.json").write_text(json.dumps(saved))
    network = stvgbert.load(tmp_path).network
    assert (network.local, network.focus, network.fusion.embedding.motion) == (None, None, None)


@pytest.mark.parametrize("count", [1, 2, 8, 9, 14, 15, 40])
@torch.no_grad()
def test_overlapping_clips_score_every_sample(workshop, count):
    task = workshop.task(workshop.settings(model={"clip_frames": 8}))
    maps = torch.randn(count, 2, 3, task.network.backbone.channels)
    found = search.Search(task.network, task.tokenizer, [Query("a man")], np.arange(count), count)
    (tube,) = found.run([maps], 96, 64)
    assert found.answers[0].inside.all() and found.answers[0].boundaries.all()
    assert 0 <= tube.start_frame < tube.end_frame <= count
