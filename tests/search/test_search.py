"""`search` and `Library`."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import stvgbert
from stvgbert.index import store
from stvgbert.index.entry_file import read_index
from stvgbert.nn.saving import write_config
from stvgbert.search import judging, library, shortlist
from stvgbert.search.query import linear_query
from stvgbert.search.rows import read_rows
from stvgbert.systems.table import SYSTEMS
from stvgbert.systems.zero_shot.question import read_question
from tests.search.footage import SCENES
from tests.zero_shot.stand_ins import BLUE, GREEN, RED, film, person

ASKED = {
    "a man in red": "red.mp4",
    "someone walks to the left": "day two/blue.mp4",
    "a green ball": "ball.mp4",
}


def test_each_sentence_gets_its_hits_best_first(footage, cli):
    outcome = cli("search", footage, *ASKED, "--top", 2, "--min-score", 0)
    records = [json.loads(line) for line in outcome.out.splitlines()]
    assert {record["sentence"]: record["video"] for record in records[::2]} == ASKED
    assert all(a["score"] > b["score"] for a, b in zip(records[::2], records[1::2], strict=True))
    assert len({record["id"] for record in records}) == 6


def test_a_hit_is_what_ground_answers_without_an_index(footage, grounder):
    hit = stvgbert.Library(footage).search("a man in red")[0]
    tube = grounder.ground(footage / hit.video, "a man in red")
    assert (hit.tube.span, hit.tube.score) == (tube.span, tube.score)
    assert (hit.tube.end_seconds, hit.tube.model) == (tube.end_seconds, "zero-shot")
    np.testing.assert_array_equal(hit.tube.boxes, tube.boxes)


def test_no_match_prints_no_record(footage, cli):
    outcome = cli("search", footage, "a dog")
    assert (outcome.code, outcome.out) == (0, "") and "nearest miss" in outcome.err


def test_mistakes_are_named_before_any_indexing(footage, cli):
    (page := footage.with_name("mine.html")).write_text("mine")
    write_config(model := footage.with_name("net"), "stvgbert", SYSTEMS["stvgbert"].settings())
    for arguments, message in [
        ([" "], "sentence is empty"),
        (["???"], "no letter or digit"),
        (["a man", "--html", page], "--force"),
        (["a man", "--html", footage / "red.mp4", "--force"], "is an input"),
        (["a man", "--model", model], "cannot search"),
    ]:
        outcome = cli("search", footage, *arguments)
        assert outcome.code == 1 and message in outcome.err
    assert page.read_text() == "mine" and not (footage / ".stvgbert").exists()


def test_a_network_in_service_leaves_search_to_zero_shot(footage, cli, monkeypatch):
    write_config(model := footage.with_name("net"), "stvgbert", SYSTEMS["stvgbert"].settings())
    monkeypatch.setattr("stvgbert.registry.library.default_model", lambda: model)
    outcome = cli("search", footage, "a man in red")
    assert "so zero-shot answers" in outcome.err and '"video":"red.mp4"' in outcome.out


def test_threads_get_the_same_answers_as_one(footage):
    shared = stvgbert.Library(footage)

    def ask(sentence):
        return [(hit.video, hit.tube.score) for hit in shared.search(sentence, min_score=0)]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, 2 * [*ASKED])) == 2 * [ask(sentence) for sentence in ASKED]


def test_search_answers_while_indexing_goes_on(footage, monkeypatch):
    shared, began, may_go_on = stvgbert.Library(footage), threading.Event(), threading.Event()
    shared.update()
    film(footage / "new.mp4", 20, SCENES["red.mp4"])
    (footage / "ball.mp4").unlink()

    def analyse(*arguments, plain=store.analyse):
        began.set()
        may_go_on.wait(60)
        return plain(*arguments)

    def found():
        return {hit.video for hit in shared.search("a man in red", min_score=0, wait=False)}

    monkeypatch.setattr(store, "analyse", analyse)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(shared.update)
        began.wait(60)
        meanwhile = found(), shared.state.waiting
        may_go_on.set()
    assert meanwhile == ({"red.mp4", "day two/blue.mp4"}, {"new.mp4"})
    assert found() == {"red.mp4", "day two/blue.mp4", "new.mp4"}


def test_a_copy_of_a_video_is_found_under_both_names(footage):
    shutil.copy(footage / "red.mp4", footage / "copy.mp4")
    hits = stvgbert.Library(footage).search("a man in red", top=2)
    assert [hit.video for hit in hits] == ["copy.mp4", "red.mp4"]


def varied(frame):
    lying = [150, 110, 194, 126]
    return [
        (RED, person(10 + 5 * frame)),
        (BLUE, person(170, 82) if frame < 10 else lying),
        (GREEN, person(230 - 2 * frame, 5)),
        (RED, [20 + 3 * frame, 100, 50 + 3 * frame, 130]),
    ]


@pytest.fixture
def crowded(footage):
    film(footage / "varied.mp4", 20, varied)
    indexed = stvgbert.Library(footage)
    indexed.update()
    return indexed


@pytest.mark.parametrize(
    "sentence",
    [
        "a woman in a red jacket and blue trousers",
        "the man on the left",
        "someone walks to the right",
        "a person in green stands",
        "someone falls down",
        "a man enters",
        "a red ball",
        "what moves to the right?",
    ],
)
def test_rows_estimate_the_rankers_logit(crowded, sentence):
    """If this fails after a change to the evidence, search/rows.py and query.py must follow it."""
    grounder, errors = crowded.grounder, []
    question = read_question(sentence, grounder.models)
    for digest in crowded.state.ready.values():
        index = read_index(crowded.index.store.path(digest))
        ranked = grounder.ranker.rank(question, index, (0, index.frame_count), len(index.tracks))
        logits = {one.track: one.logit for one in ranked}
        for has_crops, rows in enumerate(read_rows(crowded.upkeep.rows.path(digest))):
            query = linear_query(question, grounder.ranker.weights.rank, grounder.models, has_crops)
            for values, track in zip(rows.values, rows.tracks, strict=True):
                if index.tracks[track].is_person == (question.description.subject.kind == "person"):
                    errors.append(
                        values @ query.vector + query.offset - logits[index.tracks[track]]
                    )
    assert len(errors) >= 2 and np.std(errors) < 0.4


@pytest.mark.parametrize("sentence", [*ASKED, "a man in red with a ball"])
def test_a_short_shortlist_over_many_shards_keeps_the_best_hit(crowded, monkeypatch, sentence):
    best = crowded.search(sentence, 1, 0)[0]
    monkeypatch.setattr(shortlist, "SHARD_ROWS", 2)
    monkeypatch.setattr(library, "SHORTLISTED", 2)
    monkeypatch.setattr(judging, "FEW_TRACKS", 0)
    hit = stvgbert.Library(crowded.folder).search(sentence, 1, 0)[0]
    assert (hit.video, hit.tube.score) == (best.video, best.tube.score)


def test_judging_finds_what_the_estimates_underrate(crowded):
    """As a few-shot model may, the judge adds a term that the estimates know nothing of."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(1000, 3)) @ random.normal(size=(3, 400))
    estimates = np.sort(random.normal(size=1000))[::-1]
    logits = estimates + 2 * rows[:, 0] / rows[:, 0].std()
    listed = shortlist.Shortlist([("", n) for n in range(1000)], estimates, rows)
    any_one = crowded.search("a man in red")[0].candidate
    judged = judging.judge_likeliest(listed, lambda key: replace(any_one, logit=logits[key[1]]), 50)
    assert len(judged) == 50 and set(logits.argsort()[-10:]) <= {number for _, number in judged}


@pytest.mark.parametrize("limit", [{"top": 0}, {"min_score": 50}, {"min_score": float("nan")}])
def test_python_refuses_what_the_command_line_refuses(footage, grounder, limit):
    with pytest.raises(stvgbert.StvgbertError, match=next(iter(limit))):
        stvgbert.Library(footage).search("a man", **limit)
    with pytest.raises(stvgbert.StvgbertError, match=next(iter(limit))):
        grounder.rank(footage / "red.mp4", ["a man"], **{"top": 1} | limit)


def test_a_lone_sentence_is_one_query(footage, grounder):
    (tube,) = grounder.ground_all(footage / "red.mp4", "a man")
    assert tube.score == grounder.ground(footage / "red.mp4", "a man").score


@pytest.mark.parametrize("sentence", ["a man in jeans", "a man with long hair", "a man in a hat"])
def test_clothes_need_no_colour(crowded, sentence):
    assert crowded.search(sentence, 1, 0)[0].candidate.track.is_person
