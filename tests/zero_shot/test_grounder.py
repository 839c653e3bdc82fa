"""Everything after the detector, on drawn blocks that a simple stand-in detects."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import find_objects, label

from stvgbert.errors import StvgbertError
from stvgbert.systems.grounder import Query
from stvgbert.systems.zero_shot.grounder import ZeroShotGrounder
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from stvgbert.tube import box_iou
from stvgbert.video.encode import write_video

FPS, HEIGHT, WIDTH = 10, 144, 256
RED, BLUE, GREEN = (220, 20, 20), (20, 40, 220), (20, 190, 40)


class BlockDetector:
    """Tall coloured blocks are people, and square ones are balls."""

    looks = 0

    def embed(self, texts):
        heads = [text.split()[4] for text in texts]
        is_person = [head in ("person", "man", "woman") for head in heads]
        is_ball = [head == "ball" for head in heads]
        return np.column_stack([is_person, is_ball, np.ones(len(texts))]).astype(np.float32)

    def look(self, picture):
        self.looks += 1
        blocks = find_objects(label(np.ptp(picture, axis=2) > 100)[0])
        boxes = np.array([[x.start, y.start, x.stop, y.stop] for y, x in blocks], float)
        boxes = boxes.reshape(-1, 4)
        tall = boxes[:, 3] - boxes[:, 1] > 1.5 * (boxes[:, 2] - boxes[:, 0])
        return boxes, np.column_stack([8 * tall, 8 * ~tall, np.full(len(tall), -8)]).astype("f4")


def person(x, y=10):
    return [int(x), y, int(x) + 16, y + 44]


def film(path, frames, blocks, backdrop=lambda frame: 50):
    """`blocks(frame)` gives (colour, box) pairs, and `backdrop(frame)` a gray texture's level."""

    def picture(frame):
        noise = np.random.default_rng(backdrop(frame)).integers(100, size=(18, 32), dtype=np.uint8)
        drawn = np.dstack([cv2.resize(noise, (WIDTH, HEIGHT)) + backdrop(frame)] * 3)
        for colour, (x1, y1, x2, y2) in blocks(frame):
            drawn[y1:y2, x1:x2] = colour
        return drawn

    write_video(path, map(picture, range(frames)), FPS, threads=1)
    return path


def overlap(tube, frame, box):
    return box_iou(tube.boxes_at(frame), np.array(box))


@pytest.fixture
def grounder():
    return ZeroShotGrounder(ZeroShotSettings(), BlockDetector())


def passing(frame):
    return [(RED, person(20 + 5 * frame)), (BLUE, person(220 - 5 * frame, 80))]


@pytest.fixture(scope="module")
def two_people(tmp_path_factory):
    return film(tmp_path_factory.mktemp("clips") / "two.mp4", 40, passing)


@pytest.mark.parametrize(
    ("sentence", "who"),
    [
        ("the man in red", 0),
        ("the man in a navy coat", 1),
        ("someone walks to the right", 0),
        ("who walks to the left?", 1),
    ],
)
def test_the_words_choose_the_tube(grounder, two_people, sentence, who):
    tube = grounder.ground(two_people, sentence)
    assert tube.span == (0, 40)
    assert all(overlap(tube, frame, passing(frame)[who][1]) > 0.8 for frame in range(40))


def test_runners_up_follow_in_order(grounder, two_people):
    best, second = grounder.rank(two_people, ["the man in red"], top=5)[0]
    assert best.score > 0.9 > 0.1 > second.score
    assert overlap(second, 0, passing(0)[1][1]) > 0.8


def test_an_absent_thing_gives_the_empty_tube(grounder, two_people):
    assert grounder.ground(two_people, "a giraffe walks to the left").span == (0, 0)


def test_a_video_is_analysed_once_until_it_changes(grounder, tmp_path):
    video = film(tmp_path / "clip.mp4", 10, passing)
    grounder.ground(video, "the man in red")
    looks = grounder.detector.looks
    grounder.ground_all(video, ["the man in blue", "a ball"])
    assert grounder.detector.looks == looks
    film(video, 10, lambda frame: [])
    assert grounder.ground(video, "the man in red").span == (0, 0)


def test_only_the_segment_is_searched(grounder, two_people):
    spans = [(11, 23), (7, 8)]
    tubes = grounder.ground_all(two_people, [Query("the man in red", span) for span in spans])
    assert [tube.span for tube in tubes] == spans
    with pytest.raises(StvgbertError, match="segment"):
        grounder.ground(two_people, "the man in red", (50, 60))


def test_a_single_frame_is_enough(grounder, tmp_path):
    assert grounder.ground(film(tmp_path / "one.mp4", 1, passing), "a man stops").span == (0, 1)


def test_a_hidden_person_is_found_again(grounder, tmp_path):
    video = film(tmp_path / "clip.mp4", 60, lambda f: [] if 20 < f < 40 else [(RED, person(3 * f))])
    tube = grounder.ground(video, "a man")
    assert tube.span == (0, 60)
    assert overlap(tube, 30, person(90)) > 0.7


def test_no_tube_crosses_a_cut(grounder, tmp_path):
    video = film(tmp_path / "clip.mp4", 40, lambda f: [(RED, person(90))], lambda f: f // 25 * 150)
    assert [tube.span for tube in grounder.rank(video, ["a man"], top=5)[0]] == [(0, 25), (25, 40)]


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """A man is in view from 2 s to 18 s. He walks right until 7 s, waits, and goes back at 13 s.

    A ball lies by him from 9 s to 12 s.
    """

    def blocks(frame):
        x = np.interp(frame, [20, 70, 130, 180], [0, 200, 200, 0])
        ball = [(GREEN, [220, 40, 234, 54])] if 90 <= frame < 120 else []
        return [(RED, person(x)), *ball] if 20 <= frame < 180 else []

    return film(tmp_path_factory.mktemp("clips") / "visit.mp4", 200, blocks)


def test_cues_narrow_the_span(grounder, visit):
    expected = {
        "a man": (2, 18),
        "a man enters": (2, 7),
        "a man leaves": (13, 18),
        "a man walks to the right": (2, 7),
        "a man walks to the left": (13, 18),
        "a man stops": (4.5, 9.5),
        "a man kicks a ball": (9, 12),
        "what does the man kick?": (9, 12),
    }
    for sentence, seconds in expected.items():
        tube = grounder.ground(visit, sentence)
        assert (tube.start_seconds, tube.end_seconds) == pytest.approx(seconds, abs=0.6), sentence
