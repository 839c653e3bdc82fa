"""Everything after the two pretrained models, on drawn blocks that stand-ins understand."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.index.indexer import index_video
from stvgbert.systems.grounder import Query
from stvgbert.systems.zero_shot.question import read_question
from stvgbert.systems.zero_shot.ranking import distinct
from stvgbert.tube import box_iou
from stvgbert.video.probe import probe
from tests.zero_shot.stand_ins import BLUE, GREEN, RED, film, person, stand_in_grounder


def overlap(tube, frame, box):
    return box_iou(tube.boxes_at(frame), np.array(box))


@pytest.fixture
def grounder():
    return stand_in_grounder()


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
        ("video of a man in a red jacket", 0),
        ("the intruder in a blue jacket", 1),
        ("man, blue jacket", 1),
        ("a man not in red", 1),
        ("a man not in blue", 0),
    ],
)
def test_the_words_choose_the_tube(grounder, two_people, sentence, who):
    tube = grounder.ground(two_people, sentence)
    assert tube.span == (0, 40)
    assert all(overlap(tube, frame, passing(frame)[who][1]) > 0.8 for frame in range(40))


def test_runners_up_follow_in_order(grounder, two_people):
    best, second = grounder.rank(two_people, ["the man in red"], top=5, min_score=0)[0]
    assert best.score > grounder.min_score > second.score
    assert overlap(second, 0, passing(0)[1][1]) > 0.8


def test_an_absent_thing_gives_the_empty_tube(grounder, two_people):
    assert grounder.ground(two_people, "a giraffe walks to the left").span == (0, 0)


def test_a_video_is_analysed_once_until_it_changes(grounder, tmp_path):
    video = film(tmp_path / "clip.mp4", 10, passing)
    grounder.ground(video, "the man in red")
    calls = grounder.models.detector.calls
    grounder.ground_all(video, ["the man in blue", "a ball"])
    assert grounder.models.detector.calls == calls
    film(video, 10, lambda frame: [])
    assert grounder.ground(video, "the man in red").span == (0, 0)


def test_only_the_segment_is_searched(grounder, two_people):
    spans = [(11, 23), (7, 8)]
    tubes = grounder.ground_all(two_people, [Query("the man in red", span) for span in spans])
    assert [tube.span for tube in tubes] == spans
    with pytest.raises(StvgbertError, match="segment"):
        grounder.ground(two_people, "the man in red", (50, 60))


def test_a_single_frame_is_enough(grounder, tmp_path):
    assert grounder.ground(film(tmp_path / "one.mp4", 1, passing), "a man").span == (0, 1)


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
        "a man stops": (3, 11),
        "a man kicks a ball": (9, 12),
        "what does the man kick?": (9, 12),
    }
    for sentence, seconds in expected.items():
        tube = grounder.ground(visit, sentence, min_score=0)  # The stand-in knows no kicks.
        assert (tube.start_seconds, tube.end_seconds) == pytest.approx(seconds, abs=1.5), sentence


def test_a_wrong_description_is_turned_down_and_keeps_its_score(grounder, two_people):
    refused = grounder.ground(two_people, "the man in green")
    nearest = grounder.ground(two_people, "the man in green", min_score=0)
    assert (len(refused), len(nearest)) == (0, 40)
    assert 0 < refused.score == nearest.score < grounder.min_score


def test_top_gives_everyone_who_fits_once(grounder, tmp_path):
    def blocks(frame):
        return [*passing(frame), (RED, person(110 + 3 * frame, 10))][::-1]

    tubes = grounder.rank(film(tmp_path / "clip.mp4", 30, blocks), ["every person in red"], 5)[0]
    assert sorted(round(tube.boxes[0, 0], -1) for tube in tubes) == [20, 110]


def test_nobody_enters_by_being_there_when_a_segment_starts(grounder, tmp_path):
    def blocks(frame):
        return [(RED, person(100 + frame)), *([(BLUE, person(2 * frame - 60, 80))] * (frame >= 30))]

    video = film(tmp_path / "clip.mp4", 60, blocks)
    assert overlap(grounder.ground(video, "someone enters", (10, 60)), 50, person(40, 80)) > 0.7


def test_a_caption_bar_hides_no_cut(grounder, tmp_path):
    stripes = [((255, 255, 255), [x, 112 + x % 16, x + 4, 126 + x % 16]) for x in range(0, 256, 9)]
    blocks = [((0, 0, 0), [0, 108, 256, 144]), *stripes, (RED, person(90))]
    video = film(tmp_path / "clip.mp4", 40, lambda f: blocks, lambda f: f // 25 * 150)
    assert [tube.span for tube in grounder.rank(video, ["a man"], top=5)[0]] == [(0, 25), (25, 40)]


def tumbling(x, lowness):
    """From standing at 0 to lying at 1, with the feet in place."""
    width, height = (16, 44 - 30 * lowness) if lowness < 0.7 else (44 * lowness, 16)
    return [x, int(100 - height), int(x + width), 100]


@pytest.fixture(scope="module")
def down_and_up(tmp_path_factory):
    """At 3 s the red man falls, the blue one gets up, and the green one goes on standing."""

    def blocks(frame):
        done = np.clip((frame - 30) / 8, 0, 1)
        return [
            (RED, tumbling(20, done)),
            (BLUE, tumbling(110, 1 - done)),
            (GREEN, person(210, 56)),
        ]

    return film(tmp_path_factory.mktemp("clips") / "fall.mp4", 70, blocks)


def test_the_order_of_frames_tells_falling_from_getting_up(grounder, down_and_up):
    falls, rises = grounder.ground_all(down_and_up, ["the man who falls down", "a man gets up"])
    assert overlap(falls, 60, tumbling(20, 1)) > 0.7
    assert (falls.start_seconds, falls.end_seconds) == pytest.approx((3, 7), abs=0.8)
    assert overlap(rises, 38, tumbling(110, 0)) > 0.6
    assert (rises.start_seconds, rises.end_seconds) == pytest.approx((3, 3.8), abs=1.1)


def test_explain_names_the_reading_and_the_evidence(grounder, two_people):
    text = grounder.explain(two_people, "footage of the man in red walking left")
    assert "appearance: a man in red" in text
    assert "direction: left" in text
    assert any("against" in line and "colours" in line for line in text.splitlines())


def test_a_tube_converts_to_its_record(grounder, two_people):
    grounder.name = "zero-shot"
    tube = grounder.ground(two_people, "the man in red")
    record = json.loads(json.dumps(tube.to_record(id="1", video="two.mp4", sentence="a man")))
    assert record == json.loads(
        Record(id="1", video="two.mp4", sentence="a man").answered(tube).to_json()
    )
    assert record["model"] == "zero-shot"


def test_two_threads_each_get_their_own_videos_tube(grounder, two_people, tmp_path):
    videos = [two_people, film(tmp_path / "short.mp4", 12, passing)] * 3
    with ThreadPoolExecutor(2) as pool:
        tubes = pool.map(lambda video: grounder.ground(video, "the man in red"), videos)
    assert [len(tube) for tube in tubes] == [40, 12] * 3


def test_an_endless_sentence_is_refused_at_once(grounder, two_people):
    with pytest.raises(StvgbertError, match="Shorten"):
        grounder.ground(two_people, "man " * 250_000)
    assert grounder.models.detector.calls == 0


def test_a_lone_ground_encodes_only_the_contenders_and_answers_alike(grounder, tmp_path):
    def blocks(frame):
        return [
            (BLUE if n else RED, person(10 + 30 * n + frame, 10 + n % 2 * 70)) for n in range(7)
        ]

    video, lazy = film(tmp_path / "crowd.mp4", 20, blocks), stand_in_grounder()
    grounder.index_of = cache(partial(index_video, models=grounder.models))
    for sentence, is_narrow in (("the man in red", True), ("a man in blue", False)):
        ours, whole = (one.rank(video, [sentence], 1)[0][0] for one in (lazy, grounder))
        assert ours.to_record() == whole.to_record()
        assert (lazy.models.encoder.calls < grounder.models.encoder.calls / 2) == is_narrow


def test_a_part_gives_way_to_the_whole_thing(grounder, two_people):
    (found,) = grounder.ranker.rank(
        read_question("a man in red", grounder.models),
        grounder.index_of(probe(two_people)),
        (0, 40),
        1,
    )
    whole = replace(found, track=replace(found.track, is_person=False))
    corner = np.hstack([whole.boxes[:, :2], (whole.boxes[:, :2] + whole.boxes[:, 2:]) / 2])
    (kept,) = distinct([replace(whole, boxes=corner, logit=whole.logit + 1), whole], top=2)
    assert kept.boxes is whole.boxes and kept.logit == whole.logit + 1
