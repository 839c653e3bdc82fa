"""From a project's videos and labels to a model that the commands take."""

import json
import shutil

import pytest

from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.datasets.records import ANNOTATIONS, write_records
from stvgbert.files import file_digest, read_json
from stvgbert.index import models
from stvgbert.project.params_file import set_params
from stvgbert.project.project import GRAPH_FILES, Project
from stvgbert.registry.provenance import Provenance
from stvgbert.registry.versions import folder_digest
from stvgbert.stages import evaluate, index, split, train
from tests.factories import make_record
from tests.registry.footage import use_stand_ins
from tests.reports.projects import CHECKOUT
from tests.zero_shot.stand_ins import BLUE, FPS, HEIGHT, RED, WIDTH, film, person

SENTENCE, FRAMES, LOOSE = "the person on duty", 10, 6


def blue_box(number, margin=0):
    x1, y1, x2, y2 = person(40 + 30 * number, 80)
    return [x1 - margin, y1, x2 + margin, y2]


@pytest.fixture
def detector(monkeypatch):
    use_stand_ins(monkeypatch.setattr)
    return models.Models.detector


def trained_project(root, labelled):
    """The team means the blue one, and draws loosely. One more video has only a query."""
    for name in (*GRAPH_FILES, "params.yaml"):
        (root / name).parent.mkdir(exist_ok=True)
        shutil.copy(CHECKOUT / name, root / name)
    set_params(root / "params.yaml", {"data.root": "data", "systems": ["few-shot"]})
    project, records, videos = Project.open(root), [], {}
    project.data.mkdir()
    for n in range(labelled + 1):
        blocks = [(RED, person(200 - 30 * n)), (BLUE, blue_box(n))]
        video = film(project.data / f"{n}.mp4", FRAMES, lambda _, blocks=blocks: blocks)
        videos[video.name] = VideoFacts(file_digest(video), FRAMES, WIDTH, HEIGHT, FPS)
        facts = {"frame_count": FRAMES, "width": WIDTH, "height": HEIGHT, "video": video.name}
        span = (0, FRAMES) if n < labelled else None
        records.append(make_record(str(n), span, blue_box(n, LOOSE), sentence=SENTENCE, **facts))
    write_records(project.data / ANNOTATIONS, records)
    Dataset(project.data, records, videos).save(project.checked)
    split.run(project)
    index.run(project)
    train.run(project, "few-shot")
    return project


def test_a_handful_of_labels_gives_a_model_that_the_commands_take(
    tmp_path, monkeypatch, detector, cli
):
    monkeypatch.chdir(tmp_path)
    project = trained_project(tmp_path, labelled=4)
    model, analysed = project.model("few-shot"), detector.calls
    evaluate.run(project, "few-shot")
    assert read_json(project.metrics("few-shot"))["m_viou"] > 80

    (test,) = (dataset := project.dataset()).split("test")
    provenance = Provenance.read(model)
    assert len(provenance.trained_on) == 3 and "zero-shot" in provenance.params
    assert dataset.videos[test.video].digest not in provenance.trained_on

    done = cli("ground", project.data / "4.mp4", SENTENCE, "--model", model, "--explain")
    answer = json.loads(done.out)
    assert answer["boxes"][0] == pytest.approx(blue_box(4, LOOSE), abs=3)
    assert answer["model"] == "few-shot" and "labels +" in done.err

    hits = cli("search", project.data, SENTENCE, "--model", model, "--top", 5).out.splitlines()
    boxes = {hit["video"]: hit["boxes"][0] for hit in map(json.loads, hits)}
    assert len(boxes) == 5 and boxes["4.mp4"] == answer["boxes"][0]

    first = folder_digest(model)
    train.run(project, "few-shot")
    assert (folder_digest(model), detector.calls) == (first, analysed)


@pytest.mark.parametrize("labelled", [0, 1])
def test_it_trains_with_no_label_or_one(tmp_path, detector, labelled):
    model = trained_project(tmp_path, labelled).model("few-shot")
    assert bool(read_json(model / "config.json")["config"]["pulls"]) == bool(labelled)
    assert read_json(model / "learning_curve.json") == []
    assert not Provenance.read(model).demo
