import json
import runpy

import numpy as np
import pytest

from stvgbert.datasets.records import read_records
from stvgbert.errors import StvgbertError
from stvgbert.evaluation.baselines import whole_frame
from stvgbert.evaluation.metrics import score, score_sentences
from stvgbert.evaluation.protocols import PROTOCOLS, counted_frames
from tests.factories import make_record


def hcstvg(first, last):
    """From frame numbers as HC-STVG writes them: 1-based and inclusive."""
    return make_record(span=(first - 1, last), source="hcstvg", frame_count=500)


@pytest.mark.parametrize(
    ("true", "predicted", "expected"),
    [
        ((101, 200), (101, 200), (1, 1, 0.99)),
        ((101, 110), (101, 110), (1, 1, 0.9)),
        ((102, 104), (102, 104), (1, 0, 0.6667)),
        ((101, 200), (153, 252), (0.3158, 0.3333, 0.3092)),
        ((101, 120), (301, 320), (0, 0, 0)),
    ],
)
def test_protocols_agree_with_the_published_scorers(true, predicted, expected):
    scores = [score_sentences([hcstvg(*true)], [hcstvg(*predicted)], p)["a"] for p in PROTOCOLS]
    assert [one.viou for one in scores] == pytest.approx(expected, abs=5e-5)
    assert scores[1].tiou == scores[0].tiou


@pytest.mark.parametrize("fps", [3, 23.976, 25, 29.97])
@pytest.mark.parametrize("segment", [(0, 90), (347, 700), (11, 2500)])
def test_tubedetr_sampling_follows_its_description(fps, segment):
    rate, kept = 5 / fps, [segment[0]]
    for frame in range(*segment):
        if int(frame * rate) > int(kept[-1] * rate):
            kept.append(frame)
    if len(kept) > 200:
        kept = [kept[j * len(kept) // 200] for j in range(200)]
    truth, prediction = make_record(segment=segment), make_record(fps=fps)
    assert counted_frames("tubedetr", truth, prediction).tolist() == kept


def test_a_worked_example():
    truth = make_record(span=(0, 10), box=(0, 0, 10, 10))
    prediction = make_record(span=(5, 20), box=(0, 0, 10, 5))
    assert score_sentences([truth], [prediction])["a"][:3] == (0.25, 0.125, 0.25)


def test_thresholds_are_strict():
    result = score([make_record(span=(0, 10))], [make_record(span=(0, 5))])
    assert (result["m_viou"], result["viou@0.3"], result["viou@0.5"]) == (50, 100, 0)


def test_every_sentence_is_accounted_for():
    truth = [
        make_record("found", kind="declarative"),
        make_record("no match", kind="interrogative"),
        make_record("missing", kind="interrogative"),
        make_record("time only", box=None, kind="declarative"),
        make_record("query", span=None),
    ]
    predictions = [make_record("found"), make_record("no match", (0, 0)), make_record("time only")]
    result = score(truth, predictions, set_aside=[make_record("broken", kind="interrogative")])
    counts = ("n", "n_with_boxes", "missing", "left_out")
    assert [result[name] for name in counts] == [4, 3, 1, 2]
    assert (result["m_tiou"], result["m_viou"], result["protocol"]) == (50, 33.33, "official")
    assert [result["interrogative"][name] for name in counts] == [2, 2, 1, 1]
    assert result["declarative"]["m_viou"] == 100


def test_truth_without_boxes_is_scored_on_time_only():
    result = score([make_record(box=None)], [make_record()])
    assert result == {"protocol": "official", "n": 1, "missing": 0, "left_out": 0, "m_tiou": 100}


def test_stcat_leaves_nothing_of_a_single_frame():
    one = [make_record(span=(3, 4))]
    assert score(one, one, "stcat")["m_viou"] == 0


def test_an_unknown_protocol_is_refused():
    with pytest.raises(StvgbertError, match="official, tubedetr, stcat"):
        score([make_record()], [], "mine")


def test_the_baseline_covers_the_segment_and_ignores_the_truth():
    record = make_record(frame_count=30, width=64, height=48)
    assert whole_frame(record).span == (0, 30)
    answer = whole_frame(record.replace(segment=(1, 9)))
    assert answer.boxes.tolist() == [[0, 0, 64, 48]] * 8
    assert answer == whole_frame(record.replace(segment=(1, 9)).unanswered())


def random_tube(name, rng):
    start, length = rng.integers(0, 15), rng.integers(1, 40)
    corners = rng.uniform(0, 20, (length, 2))
    boxes = np.hstack([corners, corners + rng.uniform(10, 80, (length, 2))])
    return make_record(name, (int(start), int(start + length)), boxes=boxes)


@pytest.mark.parametrize("seed", range(5))
def test_equal_to_an_independent_scorer(seed, shared):
    rng = np.random.default_rng(seed)
    truth = [random_tube(str(n), rng) for n in range(100)]
    truth[:10] = [record.replace(boxes=None) for record in truth[:10]]
    predictions = [random_tube(str(n), rng) for n in range(5, 70)] + truth[70:90]
    reference = runpy.run_path(str(shared / "tools" / "score.py"))["score"]
    plain = ([json.loads(record.to_json()) for record in side] for side in (truth, predictions))
    assert reference(*plain).items() <= score(truth, predictions).items()


def test_the_whole_segment_on_real_spans(shared):
    truth = read_records(shared / "real" / "spans" / "annotations.jsonl")
    answers = [whole_frame(one.replace(frame_count=1, width=1, height=1)) for one in truth]
    assert score(truth, answers)["m_tiou"] == pytest.approx(31.4, abs=0.06)
