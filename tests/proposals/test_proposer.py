import json
from io import BytesIO

import numpy as np
import pytest

from stvgbert.datasets.demo.story import PALETTE
from stvgbert.datasets.records import read_records
from stvgbert.errors import StvgbertError
from stvgbert.language.vocabulary import COLOURS
from stvgbert.proposals.colours import colour_shares
from stvgbert.proposals.detectors.background import BackgroundDetector
from stvgbert.proposals.proposer import Proposer
from stvgbert.proposals.recall import is_positive, measure
from stvgbert.proposals.scenes import SceneReader
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.proposals.store import Proposals, proposal_store
from stvgbert.tube import Tube, box_iou
from stvgbert.video.encode import write_video
from stvgbert.video.probe import probe
from tests.factories import make_record
from tests.matcher_factories import TINY_PROPOSALS, figures, proposal_of

CUT = 23


def propose(path, folder, settings=TINY_PROPOSALS, bounds=None):
    target = folder / f"{path.stem}.tubes"
    with target.open("wb") as file:
        Proposer(settings).write(probe(path), file, bounds)
    return Proposals(target)


def walker(frame):
    return [20 + 3 * frame, 30, 44 + 3 * frame, 100]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """One figure walks on through a cut."""
    path = tmp_path_factory.mktemp("cut") / "walk.mp4"
    walls = [(150, 170, 150)] * CUT + [(90, 70, 130)] * 27
    write_video(path, (figures([(walker(n), "red")], wall) for n, wall in enumerate(walls)), 10)
    return path


def test_samples_know_their_scene_even_beside_a_cut(video):
    reader = SceneReader(probe(video), np.array([0, CUT - 1, CUT, 49]))
    assert [sample[:2] for sample in reader] == [(0, 0), (CUT - 1, 0), (CUT, 1), (49, 1)]
    assert [reader.span(0), reader.span(1)] == [(0, CUT), (CUT, 50)]


def test_tubes_follow_the_figure_in_native_pixels_and_stop_at_the_cut(video, tmp_path):
    found = propose(video, tmp_path)
    assert [proposal.span for proposal in found.all] == [(0, CUT), (CUT, 50)]
    for proposal in found.all:
        true = np.array([walker(frame) for frame in range(*proposal.span)])
        assert box_iou(proposal.tube().boxes, true).mean() > 0.75
        rows = found.rows(proposal.track.detections)
        assert rows["features"].shape == (len(proposal.track), found.feature_width)
        assert COLOURS[rows["colours"][:, 0].mean(0).argmax()] == "red"


def test_a_part_of_a_video_is_analysed_alone(video, tmp_path):
    assert [p.span for p in propose(video, tmp_path, bounds=(30, 48)).all] == [(30, 48)]


def test_the_same_video_gives_the_same_bytes(video):
    files = [BytesIO(), BytesIO()]
    for file in files:
        Proposer(TINY_PROPOSALS).write(probe(video), file)
    assert files[0].getvalue() == files[1].getvalue()


@pytest.mark.parametrize("frames", [1, 12])
def test_an_empty_room_has_no_proposals(tmp_path, frames):
    write_video(tmp_path / "empty.mp4", [figures([])] * frames, 10)
    assert propose(tmp_path / "empty.mp4", tmp_path).all == []


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "a.tubes").write_bytes(b"\0" * 100)
    with pytest.raises(StvgbertError, match=r"a\.tubes is missing or damaged"):
        Proposals(tmp_path / "a.tubes")


def test_other_settings_or_weights_give_other_files(tmp_path):
    def name(**changes):
        return proposal_store(tmp_path, TINY_PROPOSALS.model_copy(update=changes)).path("d")

    names = {name(), name(fps=2)}
    for weights in (b"one", b"two"):
        (tmp_path / "model.safetensors").write_bytes(weights)
        names.add(name(detector=str(tmp_path)))
    assert len(names) == 4


def test_someone_who_lingers_does_not_join_the_background():
    boxes = [[20 + 6 * max(n - 14, 0), 30, 44 + 6 * max(n - 14, 0), 100] for n in range(24)]
    found = BackgroundDetector()([figures([(box, "blue")]) for box in boxes])
    assert [detections.boxes.tolist() for detections in found] == [[box] for box in boxes]


def test_people_who_touch_get_a_box_each():
    pair = [([40, 30, 64, 100], "red"), ([64, 50, 76, 58], "red"), ([76, 30, 100, 100], "blue")]
    found = BackgroundDetector()([figures([])] * 3 + [figures(pair)])
    assert [len(detections.boxes) for detections in found] == [0, 0, 0, 2]


@pytest.mark.parametrize("colour", COLOURS)
def test_colours_are_named_on_the_top_and_the_bottom(colour):
    picture = np.zeros((100, 40, 3), np.uint8)
    picture[:50], picture[50:] = PALETTE[colour], (20, 30, 80)
    shares = colour_shares(picture, np.array([[0, 0, 40, 100.0]]))[0]
    assert [COLOURS[index] for index in shares.argmax(1)] == [colour, "blue"]
    assert shares.sum(1) == pytest.approx([1, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("span", "shift", "verdict"),
    [
        ((0, 100), 0, True),
        ((29, 100), 0, True),
        ((30, 100), 0, None),
        ((70, 100), 0, None),
        ((71, 100), 0, False),
        ((0, 100), 4, None),
        ((0, 100), 6, False),
    ],
)
def test_equations_1_and_2(span, shift, verdict):
    truth = Tube.interpolate([0], [[0, 0, 10, 10]], (0, 100))
    assert is_positive(proposal_of(span, [shift, 0, 10 + shift, 10]), truth) is verdict


def test_recall_and_ceilings():
    two = [proposal_of((0, 20), [0, 0, 10, 10]), proposal_of((0, 20), [50, 0, 60, 10])]
    records = [
        make_record("found", (5, 15), (0, 0, 10, 10)),
        make_record("missed", (5, 15), (20, 0, 30, 10)),
        make_record("no boxes", (5, 15), None),
    ]
    assert measure(records, lambda _record: two) == {
        "n": 2,
        "proposals_per_sentence": 2,
        "recall": 50,
        "best_m_viou": 25,
        "best_trimmed_m_viou": 50,
        "random_m_viou": 12.5,
    }


@pytest.mark.slow
def test_any_transformers_encoder_tells_people_apart(tmp_path):
    from transformers import ViTConfig, ViTImageProcessor, ViTModel

    from stvgbert.proposals.appearance import load_appearance

    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    ViTModel(ViTConfig(image_size=32, num_hidden_layers=1, **sizes)).save_pretrained(tmp_path)
    ViTImageProcessor(size=32).save_pretrained(tmp_path)
    people = [([x, 30, x + 24, 100], c) for x, c in [(10, "red"), (60, "red"), (110, "blue")]]
    boxes = np.array([box for box, _ in people], float)
    looks = load_appearance(str(tmp_path))(figures(people), boxes)
    assert looks[0] @ looks[1] > looks[0] @ looks[2]

    config = json.loads((tmp_path / "config.json").read_text()) | {"num_hidden_layers": 2}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(StvgbertError, match="damaged or of another kind"):
        load_appearance(str(tmp_path))


@pytest.mark.slow
def test_an_unknown_class_is_refused():
    with pytest.raises(StvgbertError, match="has no class 'persons'"):
        Proposer(ProposalSettings(label="persons"))


@pytest.mark.slow
def test_the_default_detector_follows_real_people(shared, tmp_path):
    root = shared / "real" / "people"
    records = [r for r in read_records(root / "annotations.jsonl") if "campus" in r.video]
    found = propose(root / records[0].video, tmp_path, ProposalSettings())
    assert measure(records, lambda _record: found.all)["best_m_viou"] > 60


def test_real_cuts_are_found(shared):
    video = probe(shared / "samples" / "videos" / "bikes.mp4")
    reader = SceneReader(video, np.arange(0, video.frame_count, 5), (136, 320))
    scenes = {sample.scene for sample in reader}
    assert [reader.span(scene)[0] for scene in sorted(scenes)] == [0, 30, 76, 137, 187, 242]
