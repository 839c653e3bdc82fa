"""The promotion rule, on answers whose scores a test sets."""

import numpy as np
import pytest

from stvgbert.evaluation.paired import LEVEL, paired_lead
from stvgbert.evaluation.shuffle_control import beats_shuffled_labels
from stvgbert.registry.promotion import HeldOutAnswers, judge
from tests.factories import make_record

FACTS = {"frame_count": 1000, "width": 64, "height": 48}


def judged(points, absent=0, recordings=None, margin=1.0):
    """`points` has each model's score on each sentence. The last `absent` sentences fit nothing."""
    count = len(points["new"])
    truth = [make_record(str(n), (0, 1000), box=None, **FACTS) for n in range(count - absent)]
    truth += [make_record(f"absent {n}", None, absent=True) for n in range(absent)]
    answers = {
        name: [
            label.replace(absent=None, start_frame=0, end_frame=round(10 * end))
            for label, score in zip(truth, scores, strict=True)
            for end in [100 - score if label.absent else score]
        ]
        for name, scores in points.items()
    }
    recordings = range(count) if recordings is None else recordings
    return judge(HeldOutAnswers(truth, recordings, answers), margin)


@pytest.mark.parametrize("recordings", [5, 8, 20])
def test_a_model_equal_to_its_rival_but_for_noise_is_promoted_in_under_5_percent(recordings):
    rng, trials, promoted = np.random.default_rng(recordings), 600, 0
    for _ in range(trials):
        # Recordings differ in size, and a model's luck holds for a whole recording.
        owners = np.repeat(np.arange(recordings), rng.integers(1, 6, recordings))
        shared = rng.uniform(0, 30, len(owners))
        luck = 70 * rng.beta(0.5, 2, (2, recordings))[:, owners]
        points = {"new": shared + luck[0], "v1": shared + luck[1]}
        promoted += judged(points, recordings=owners, margin=0).wins
    assert 0 < promoted / trials < 0.05


def test_the_interval_holds_the_leads_that_the_sign_flip_test_keeps():
    differences, owners = np.array([3, 9, -2, 5, 14, 1, 7, 6, 4.5]), [0, 0, 1, 2, 3, 4, 5, 6, 6]
    signs = 1 - 2 * ((np.arange(2**7)[:, None] >> np.array(owners)) & 1)

    def p_value(supposed, side):
        totals = side * signs @ (differences - supposed)
        return np.mean(totals >= totals[0])

    lead = paired_lead(differences, owners)
    assert p_value(lead.low - 0.01, 1) <= LEVEL < p_value(lead.low + 0.01, 1)
    assert p_value(lead.high + 0.01, -1) <= LEVEL < p_value(lead.high - 0.01, -1)


@pytest.mark.parametrize(
    ("new", "margin", "ending"),
    [
        ([31] * 5, 1, "It is better."),
        ([60] * 5 + [30] * 5, 1, "It is better."),
        ([30.9] * 5, 1, "does not lead by the margin of 1."),
        ([30] * 5, 0, "does not lead by the margin of 0."),
        ([20] * 5, 1, "It is worse."),
        ([90] * 3, 1, "about 2 more labelled recording(s)."),
        ([50, 20, 45, 15, 50, 30], 1, "about 65 more labelled recording(s)."),
    ],
)
def test_verdicts(new, margin, ending):
    judgement = judged({"new": new, "v1": [30] * len(new)}, margin=margin)
    assert judgement.reason.endswith(ending) and judgement.wins == ("better" in ending)


def test_many_sentences_of_one_recording_count_once():
    assert not judged({"new": [60] * 40, "v1": [30] * 40}, recordings=np.arange(40) // 10).wins


def test_false_alarms_count():
    assert judged({"new": [30] * 5 + [100] * 5, "v1": [30] * 5 + [0] * 5}, absent=5).wins
    assert not judged({"new": [35] * 9 + [0], "v1": [30] * 9 + [100]}, absent=1).wins
    eager = judged({"new": [90] * 60 + [0] * 6, "v1": [30] * 60 + [100] * 6}, absent=6)
    assert not eager.wins and "more false alarms" in eager.reason


def test_refusing_everything_does_not_win():
    silent = judged({"new": [0] * 6 + [100] * 20, "v1": [30] * 6 + [0] * 20}, absent=20)
    assert not silent.wins and "worse where the target is there" in silent.reason


def test_beating_the_rival_is_not_enough_if_zero_shot_is_better():
    judgement = judged({"new": [20] * 6, "v1": [10] * 6, "zero-shot": [22] * 6})
    assert not judgement.wins and "loses to zero-shot" in judgement.reason


def scattered(rng, count):
    corners, starts = rng.integers(0, 20, (count, 2)), rng.integers(0, 10, count).tolist()
    return [
        make_record(str(n), (start, start + 10), (*corner, *corner + 20), **FACTS)
        for n, (corner, start) in enumerate(zip(corners, starts, strict=True))
    ]


def test_a_model_that_knows_only_where_targets_usually_are_is_refused():
    truth = scattered(np.random.default_rng(0), 30)
    usual = [make_record(label.id, (5, 15), (10, 10, 30, 30)) for label in truth]
    lost = [make_record(label.id, (0, 0)) for label in truth]
    judgement = judge(HeldOutAnswers(truth, range(30), {"new": usual, "v1": lost}), 1)
    assert not judgement.wins and "labels of other clips" in judgement.reason
    assert judge(HeldOutAnswers(truth, range(30), {"new": truth, "v1": lost}), 1).wins


def test_answers_unrelated_to_their_labels_seldom_pass_the_shuffle_control():
    rng = np.random.default_rng(0)
    passed = [beats_shuffled_labels(scattered(rng, 10), scattered(rng, 10)) for _ in range(300)]
    assert np.mean(passed) < 0.05


@pytest.mark.parametrize(("end", "wins"), [(600, True), (100, False)])
def test_a_hit_accepted_unchanged_is_judged_as_right_or_wrong(end, wins):
    def spans(*ends):
        return [
            make_record(str(n), (0, end), box=None, reviewed=True, **FACTS)
            for n, end in enumerate(ends)
        ]

    answers = {"new": spans(*[end] * 10, *[600] * 6), "zero-shot": spans(*[1000] * 10, *[200] * 6)}
    judgement = judge(HeldOutAnswers(spans(*[1000] * 16), range(16), answers), 1)
    assert judgement.wins == wins and "10 of the labels" in judgement.reason
    assert judgement.scores["zero-shot"]["lead"] == (15 if wins else -47.5)


@pytest.mark.parametrize("new", [[25] * 3, [30] * 3, [50, 5, 40, 5, 45, 10], [50, 11] * 3])
def test_a_model_that_is_not_ahead_is_promised_nothing(new):
    reason = judged({"new": new, "v1": [30] * len(new)}).reason
    assert "not ahead" in reason and "it takes about" not in reason
