"""A tiny matcher on the index's tubes, trained through the pipeline's stages."""

import numpy as np
import pytest

import stvgbert
from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.files import file_digest, read_json
from stvgbert.index import indexer
from stvgbert.index.models import Models
from stvgbert.project.params import Params
from stvgbert.project.project import Project
from stvgbert.stages import evaluate, index, proposals
from stvgbert.stages.trainers import tube_matcher as train_matcher
from stvgbert.tube import box_iou
from tests.factories import make_record
from tests.tiny import tiny_owl, tiny_siglip
from tests.zero_shot import stand_ins
from tests.zero_shot.stand_ins import FPS, HEIGHT, WIDTH, film, person

FRAMES, CLIPS = 30, 12
COLOURS = {"red": stand_ins.RED, "green": stand_ins.GREEN, "blue": stand_ins.BLUE}
MARGIN = np.array([-6, 0, 6, 0])
"""The labels are drawn this much wider than the people."""


def sentence(colour):
    return f"The person in {colour} walks."


def clip(folder, number):
    """Two of the three people walk for a while, and the third is absent. Returns the labels."""
    *present, absent = np.roll(list(COLOURS), number).tolist()
    lefts, start = [30, 140][:: (-1) ** number], 4 + number
    walk, name = (start, start + 12), f"{number}.mp4"

    def box(place, frame):
        return person(lefts[place] + 3 * (np.clip(frame, *walk) - start), 40)

    film(folder / name, FRAMES, lambda n: [(COLOURS[c], box(p, n)) for p, c in enumerate(present)])
    common = {"video": name, "split": {4: "val", 5: "val", 6: "test"}.get(number, "train")}
    common |= {"fps": FPS, "frame_count": FRAMES, "width": WIDTH, "height": HEIGHT}
    labels = [
        make_record(
            f"{number}-{colour}",
            walk,
            sentence=sentence(colour),
            boxes=[(box(place, frame) + MARGIN).tolist() for frame in range(*walk)],
            **common,
        )
        for place, colour in enumerate(present)
    ]
    missing = {"id": f"{number}-{absent}", "sentence": sentence(absent), "absent": True}
    return [*labels, labels[0].unanswered().replace(**missing)]


@pytest.fixture(scope="module", autouse=True)
def _stand_in_models():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Models, "detector", stand_ins.BlockDetector())
        patch.setattr(Models, "encoder", stand_ins.BlockEncoder())
        patch.setattr(Models, "_embed", lambda _self, _model, embed, texts, _keep: embed(texts))
        yield


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("indexed")
    values = {
        "data": {"root": "data"},
        "zero-shot": {"detector": tiny_owl(root / "owl"), "encoder": tiny_siglip(root / "siglip")},
        "tube-matcher": {"model": {"width": 32, "cross_layers": 1}, "train": {"min_steps": 150}},
    }
    project = Project(root, Params.parse(values, "test"))
    project.data.mkdir()
    records = [label for number in range(CLIPS) for label in clip(project.data, number)]
    videos = {
        path.name: VideoFacts(file_digest(path), FRAMES, WIDTH, HEIGHT, FPS)
        for path in project.data.iterdir()
    }
    for folder in (project.checked, project.dataset_folder):
        Dataset(project.data, records, videos).save(folder)
    proposals.run(project)
    train_matcher.run(project, "tube-matcher")
    return project


@pytest.fixture
def grounder(project):
    return stvgbert.load(project.model("tube-matcher"))


def test_it_learns_who_when_and_how_the_labels_draw_boxes(project, grounder):
    for label in (one for one in project.dataset().split("test") if one.span):
        tube = grounder.ground(project.data / label.video, label.sentence)
        assert tube.span == pytest.approx(label.span, abs=2)
        assert box_iou(tube.boxes_at(16), label.tube().boxes_at(16)) > 0.75


def test_refining_is_a_setting(project, grounder):
    grounder.ranker.network.set_inference(refine=False)
    label = project.dataset().split("test")[0]
    box = grounder.ground(project.data / label.video, label.sentence).boxes_at(16)
    assert box_iou(box, label.tube().boxes_at(16) - MARGIN) > 0.75


def test_it_answers_that_an_absent_person_is_not_there(project, grounder):
    (label,) = (one for one in project.dataset().split("test") if one.absent)
    assert not len(grounder.ground(project.data / label.video, label.sentence))
    assert len(grounder.ground(project.data / label.video, label.sentence, min_score=0))


def test_a_person_is_no_candidate_for_a_thing(project, grounder):
    assert not len(grounder.ground(project.data / "6.mp4", "The ball rolls.", min_score=0))


@pytest.mark.parametrize("segment", [(3, 20), (12, 13), (27, 99)])
def test_answers_stay_in_their_segment(project, grounder, segment):
    tube = grounder.ground(project.data / "6.mp4", sentence("red"), segment, min_score=0)
    assert segment[0] <= tube.start_frame < tube.end_frame <= min(segment[1], FRAMES)


def test_no_later_stage_analyses_a_video_again(project, monkeypatch):
    monkeypatch.delattr(indexer, "index_video")
    evaluate.run(project, "tube-matcher")
    assert read_json(project.metrics("tube-matcher"))["m_viou"] > 50
    index.run(project)


@pytest.mark.parametrize(
    ("values", "tubes"),
    [
        ({}, "index"),
        ({"proposals": {"detector": "auto", "confidence": 0.4}}, "index"),
        ({"proposals": {"label": "dog"}}, "detector"),
        ({"proposals": {"detector": "facebook/detr-resnet-50"}}, "detector"),
        ({"tube-matcher": {"preset": "paper"}}, "detector"),
        ({"data": {"root": "demo"}}, "detector"),
        ({"proposals": {"label": "dog"}, "tube-matcher": {"tubes": "index"}}, "index"),
    ],
)
def test_where_the_tubes_come_from(values, tubes):
    matcher = Params.parse({"data": {"root": "data"}} | values, "test").tube_matcher
    assert (matcher.tubes, matcher.encoder_language) == (tubes, tubes == "index")
