"""What labels teach, and what they leave alone."""

from dataclasses import replace

import numpy as np
import pytest

from stvgbert.errors import StvgbertError
from stvgbert.evaluation.metrics import score
from stvgbert.systems.few_shot import grounder
from stvgbert.systems.few_shot.cross_validation import partitions
from stvgbert.systems.few_shot.durations import chances_given_duration, fit_duration
from stvgbert.systems.few_shot.examples import RIGHT, WRONG
from stvgbert.systems.few_shot.learned import BOXES
from stvgbert.systems.few_shot.learning_curve import learning_curve
from stvgbert.systems.few_shot.ranking import FewShotRanker
from stvgbert.systems.few_shot.settings import FewShotSettings
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.zero_shot.question import read_question
from stvgbert.systems.zero_shot.window import best_window
from tests.few_shot import scenes
from tests.few_shot.scenes import (
    BLUE,
    GREEN,
    MARSHAL,
    OTHER,
    RED,
    STEWARD,
    answer,
    examples,
    index,
    index_of,
    label,
    learn,
    scene,
    track,
    zero_shot,
)

TAUGHT, UNSEEN = range(8), range(100, 106)
NO_TUBE = {"start_frame": None, "end_frame": None, "boxes": None}


@pytest.fixture(scope="module")
def stewards():
    return learn([label(number) for number in TAUGHT])


def figures(learned, truth, index_of=index_of):
    return score(truth, answer(learned, truth, index_of))


def ranked(ranker, sentence, tracks):
    question = read_question(sentence, zero_shot().models)
    return ranker.rank(question, index(tracks), (0, scenes.FRAMES), 5)


def plain(candidates):
    return [(one.score, one.window, one.boxes.tolist(), one.evidence) for one in candidates]


def test_boxes_teach_who_when_and_how_to_draw(stewards):
    truth = [label(number) for number in UNSEEN]
    assert figures(learn([]), truth)["m_viou"] < 20
    assert figures(stewards, truth)["m_viou"] > 80


def test_runners_up_are_turned_down(stewards):
    best, *others = ranked(FewShotRanker(zero_shot().ranker, stewards), STEWARD, scene(100)[0])
    assert best.score > zero_shot().min_score > max(one.score for one in others)


def test_each_sentence_gets_its_own_meaning():
    learned = learn([label(number, one) for number in TAUGHT for one in (STEWARD, MARSHAL)])
    for sentence in (STEWARD, MARSHAL):
        assert figures(learned, [label(number, sentence) for number in UNSEEN])["m_viou"] > 75


def test_one_label_is_enough_to_learn_from():
    assert figures(learn([label(0)]), [label(number) for number in UNSEEN])["m_viou"] > 30


def test_without_labels_or_for_another_sentence_or_footage_it_is_zero_shot(stewards):
    prior, tracks = zero_shot().ranker, scene(100)[0]
    strangers = [track(RED, 0.1, looks=[3]), track(RED, 0.5, (5, 19), looks=[4])]
    for learned, *asked in [
        (learn([]), STEWARD, tracks),
        (stewards, OTHER, tracks),
        (stewards, STEWARD, strangers),
    ]:
        assert plain(ranked(FewShotRanker(prior, learned), *asked)) == plain(ranked(prior, *asked))


def test_spans_without_boxes_teach_when():
    def walker(record):
        return index([scene(int(record.video))[0][BLUE]])

    learned = learn([label(number, boxes=None) for number in TAUGHT], walker)
    assert figures(learned, [label(n, boxes=None) for n in UNSEEN], walker)["m_tiou"] > 80
    assert BOXES not in learned.terms


def test_a_vague_peak_gets_a_span_as_long_as_the_labels():
    seconds = np.arange(200) / 10
    duration = np.array(fit_duration([(2.0, 20.0)] * 10))
    chances = chances_given_duration(1 - abs(seconds - 12) / 3, seconds, duration)
    start, end = seconds[best_window(chances)][[0, -1]]
    assert (start + end) / 2 == pytest.approx(12, abs=0.2) and 1.5 < end - start < 3.5
    assert chances_given_duration(np.zeros(1), seconds[:1], duration) == pytest.approx([1])
    assert np.isnan(fit_duration([(2.0, 2.0)] * 10)).all()


def test_absent_labels_teach_where_to_refuse():
    def without_steward_if_odd(record):
        return index(scene(number := int(record.video))[0][: 3 - number % 2])

    def labels(numbers):
        return [label(n, absent=True, **NO_TUBE) if n % 2 else label(n) for n in numbers]

    eager = learn([label(number, boxes=None) for number in TAUGHT])
    assert figures(eager, labels(UNSEEN), without_steward_if_odd)["false_alarms"] == 100
    learned = learn(labels(TAUGHT), without_steward_if_odd)
    found = figures(learned, labels(UNSEEN), without_steward_if_odd)
    assert (found["false_alarms"], found["misses"]) == (0, 0)


def test_rejected_tubes_teach_who_is_not_meant():
    prior, tracks = zero_shot().ranker, scene(100)[0]
    learned = learn([label(n, MARSHAL, who, rejected=True) for n in TAUGHT for who in (RED, BLUE)])
    assert ranked(prior, MARSHAL, tracks)[0].track is not tracks[GREEN]
    assert ranked(FewShotRanker(prior, learned), MARSHAL, tracks)[0].track is tracks[GREEN]


def test_unreviewed_predictions_teach_nothing():
    assert learn([label(number, reviewed=False) for number in TAUGHT]).terms == {}


def test_two_hits_for_one_sentence_do_not_count_against_each_other():
    (example,) = examples([label(0, MARSHAL, RED), label(0, MARSHAL, GREEN)])
    assert sorted(example.verdicts) == [WRONG, RIGHT, RIGHT]


def test_a_target_beyond_the_shortlist_is_learned_from():
    faint = replace(track(BLUE, 0.64), seen_share=0.1)
    crowd = index([*(track(RED, 0.1) for _ in range(40)), faint])
    (example,) = examples([label(0, MARSHAL, boxes=100 * faint.boxes)], lambda _: crowd)
    assert [candidate.track for candidate, _ in example.matches] == [faint]


@pytest.mark.parametrize("tracks", [[], [track(RED, 0.85)]], ids=["no track", "another track"])
def test_a_label_that_the_index_missed_teaches_nothing(tracks):
    (example,) = examples([label(0, MARSHAL)], lambda _: index(tracks))
    assert example.missed == example.records
    assert learn(example.records, lambda _: index(tracks)).terms == {}


def test_tracks_without_crops_are_told_apart_by_their_motion():
    def cropless(record):
        empty = {"embeddings": np.zeros((0, 0), np.float32), "crop_frames": np.zeros(0, int)}
        return index([replace(one, **empty) for one in scene(int(record.video))[0]])

    learned = learn([label(number) for number in TAUGHT], cropless)
    assert figures(learned, [label(number) for number in UNSEEN], cropless)["m_viou"] > 70


def test_what_does_not_hold_on_other_recordings_is_not_learned():
    def drawn_with(*margins):
        tight = [label(number, MARSHAL) for number in (0, 1)]
        pairs = zip(tight, margins, strict=True)
        return learn([one.replace(boxes=one.boxes + np.array([-m, 0, m, 0])) for one, m in pairs])

    assert BOXES in drawn_with(2, 2).terms
    assert BOXES not in drawn_with(2, -2).terms


def test_a_recording_is_held_out_whole_and_once():
    found = [replace(one, recording=n % 3) for n, one in enumerate(examples(map(label, TAUGHT)))]
    folds = [[{one.recording for one in part} for part in fold] for fold in partitions(found, 4)]
    assert folds == [[{1, 2}, {0}], [{0, 2}, {1}], [{0, 1}, {2}]]


def test_the_learning_curve_starts_at_zero_shot():
    records = [label(number) for number in TAUGHT]
    curve = learning_curve(examples(records), zero_shot(), FewShotSettings())
    assert [point["labels"] for point in curve] == [0, 2, 3, 6]
    assert curve[0]["m_viou"] == figures(learn([]), records)["m_viou"] < curve[-1]["m_viou"] - 50
    assert learning_curve(examples(records[:1]), zero_shot(), FewShotSettings()) == []


@pytest.mark.parametrize("numbers", [TAUGHT, []], ids=["labels", "none"])
def test_a_saved_model_answers_alike_whatever_zero_shot_becomes(tmp_path, monkeypatch, numbers):
    learned, prior, tracks = learn([label(n) for n in numbers]), zero_shot(), scene(100)[0]
    grounder.save(tmp_path, prior, learned, {})
    monkeypatch.setattr("stvgbert.systems.zero_shot.grounder.default_weights", None)
    before = ranked(FewShotRanker(prior.ranker, learned), STEWARD, tracks)
    assert plain(ranked(load_grounder(tmp_path).ranker, STEWARD, tracks)) == plain(before)


def test_a_damaged_model_is_named(tmp_path, stewards):
    grounder.save(tmp_path, zero_shot(), stewards, {})
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(StvgbertError, match="damaged"):
        load_grounder(tmp_path)
