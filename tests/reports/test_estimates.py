import numpy as np
import pytest
from scipy.stats import bootstrap

from stvgbert.evaluation.metrics import SentenceScore
from stvgbert.reports.breakdowns import breakdowns, losses, percent_of_picture
from stvgbert.reports.cases import Case, best_and_worst
from stvgbert.reports.estimates import estimate, values_of
from tests.factories import make_record
from tests.reports.projects import FACTS


def scored(vious):
    return values_of(SentenceScore(1, viou, viou) for viou in vious)


def about(videos):
    return [make_record(str(n), video=f"{video}.mp4") for n, video in enumerate(videos)]


def test_the_interval_agrees_with_scipy():
    vious = np.random.default_rng(1).random(60)
    expected = bootstrap([100 * vious], np.mean, method="percentile", rng=0).confidence_interval
    found = estimate(about(range(60)), scored(vious))
    assert found["intervals"]["m_viou"] == pytest.approx(list(expected), abs=0.6)


def test_videos_drawn_in_bundles_give_the_same_interval(monkeypatch):
    truth, values = about(range(1500)), scored(np.random.default_rng(1).random(1500))
    singly = estimate(truth, values)["intervals"]["m_viou"]
    monkeypatch.setattr("stvgbert.reports.estimates.MAX_DRAWN", 400)
    bundled = estimate(truth, values)["intervals"]["m_viou"]
    assert bundled != singly and bundled == pytest.approx(singly, abs=0.25)


def test_more_sentences_about_the_same_videos_do_not_narrow_the_interval():
    vious = np.linspace(0, 1, 10)
    once = estimate(about(range(10)), scored(vious))
    often = estimate(about(np.repeat(range(10), 8)), scored(np.repeat(vious, 8)))
    assert often["n"] == 80
    assert often["intervals"] == once["intervals"]


def test_more_clips_of_the_same_recordings_do_not_narrow_the_interval():
    vious = np.linspace(0, 1, 10)
    clips = [record.replace(group=f"match {n // 8}") for n, record in enumerate(about(range(80)))]
    whole = estimate(about(range(10)), scored(vious))
    assert estimate(clips, scored(np.repeat(vious, 8)))["intervals"] == whole["intervals"]


def test_one_video_gives_no_interval():
    assert estimate(about([0, 0]), scored([0.2, 0.6]))["intervals"] == {}


def test_sentences_without_boxes_count_for_time_alone():
    values = values_of([SentenceScore(0.8, 0.6, 0.7), SentenceScore(0.2, None, None)])
    found = estimate(about([0, 1]), values)
    assert (found["m_viou"], found["viou@0.5"], found["m_tiou"]) == (60, 100, 50)
    assert losses(values) == {"kept": 60, "space": 20, "time": 20}


def test_breakdowns_put_each_sentence_in_one_group():
    truth = [
        make_record(str(n), (0, 5 * n), (0, 0, 16 * n, 48), sentence=text, **FACTS)
        for n, text in enumerate(["A man.", "Who waves?", "A dog."], 1)
    ]
    found = breakdowns(truth, list(map(percent_of_picture, truth)), scored([0.1, 0.2, 0.6]))
    means = {name: {k: g["m_viou"] for k, g in groups.items()} for name, groups in found.items()}
    assert means["sentence_kind"] == {"declarative": 35, "interrogative": 20}
    assert means["tube_length"] == {"under 0.83 s": 10, "0.83 to 1.2 s": 20, "at least 1.2 s": 60}
    assert list(means["box_size"].values()) == [10, 20, 60]


def test_no_case_is_both_best_and_worst():
    scores = [SentenceScore(1, n / 9, 0) for n in range(5)]
    assert best_and_worst(about([0, 1, 2, 3, 3]), scores) == {"best": [4, 2], "worst": [0, 1]}


@pytest.mark.parametrize("predicted", [(0, 1000), (900, 902), (11, 13), (0, 0)])
def test_a_case_shows_frames_of_both_spans(predicted):
    truth, answer = make_record(span=(10, 12)), make_record(span=predicted)
    frames = Case(truth, answer, SentenceScore(0, 0, 0)).frames()
    assert any(10 <= frame < 12 for frame in frames)
    assert any(frame in range(*predicted) for frame in frames) == (predicted != (0, 0))
