"""Searching and grounding over HTTP, and the pictures that the page shows."""

import json
import threading
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from stvgbert.search.library import VideoLibrary
from stvgbert.video import decode
from stvgbert.video.probe import probe
from stvgbert.web.playback import Playback
from tests.factories import make_video, read_number
from tests.web.awkward import AWKWARD
from tests.web.driving import client_of, eventually, ok, refusal

RED, BLUE = "the person in red", "the person in blue"


def search(client, sentence=RED, **options):
    return client.get("/api/search", params={"sentence": sentence, **options})


def frames(client, video, start, count):
    asked = {"video": video, "start": start, "count": count}
    jpegs = map(b64decode, ok(client.get("/api/video/frames", params=asked)))
    return [cv2.imdecode(np.frombuffer(one, np.uint8), cv2.IMREAD_COLOR_RGB) for one in jpegs]


def test_answers_are_the_records_that_the_commands_print(folder, client, cli):
    printed = cli("search", folder, RED, "--min-score", 0).out.splitlines()
    hits = ok(search(client, min_score=0))
    assert hits == [json.loads(line) for line in printed] and hits[0]["video"] == "red.mp4"
    response = search(client, "a giraffe")
    assert ok(response) == []
    assert (response.headers["Videos-Searched"], response.headers["Videos-Waiting"]) == ("3", "0")

    asked = {"video": "red.mp4", "sentences": [RED, "a giraffe"]}
    found, nothing = ok(client.post("/api/ground", json=asked))
    assert found == hits[0]
    assert (nothing["end_frame"], nothing["boxes"]) == (0, [])


def test_an_upload_is_answered_and_leaves_nothing(folder, client, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before, content = set(tmp_path.rglob("*")), (folder / "red.mp4").read_bytes()
    [answer] = ok(client.post("/api/ground/upload", params={"sentence": RED}, content=content))
    assert (answer["video"], answer["boxes"]) == ("upload", ok(search(client))[0]["boxes"])
    for bad in (b"", b"no video", content[:900]):
        response = client.post("/api/ground/upload", params={"sentence": RED}, content=bad)
        assert refusal(response, 422).startswith("The upload")
    assert set(tmp_path.rglob("*")) == before


def test_eight_clients_get_the_same_answers_as_one(folder, client):
    content = (folder / "red.mp4").read_bytes()

    def session(sentence):
        asked = {"video": "day two/blue.mp4", "sentences": [sentence], "min_score": 0}
        return [
            ok(search(client, sentence, min_score=0)),
            ok(client.post("/api/ground", json=asked)),
            ok(client.post("/api/ground/upload", params={"sentence": sentence}, content=content)),
            np.array(frames(client, "red.mp4", len(sentence) % 10, 3)).tobytes(),
        ]

    sentences = [RED, BLUE, "a green ball", "someone walks to the left"]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(session, 2 * sentences))
    assert together == 2 * [session(sentence) for sentence in sentences]
    assert together[0] != together[1]


def test_a_full_queue_refuses_more_and_holds_up_nothing_else(client, monkeypatch):
    queue, free = client.app.state.context.queues.search, threading.Event()
    eventually(lambda: not queue.taken)
    queue.places = 2
    monkeypatch.setattr(VideoLibrary, "search", lambda *_, wait: free.wait() and [])
    with ThreadPoolExecutor(2) as pool:
        try:
            waiting = [pool.submit(search, client) for _ in range(2)]
            eventually(lambda: queue.taken == 2)
            refused = search(client)
            assert "Try again" in refusal(refused, 429) and refused.headers["Retry-After"]
            assert ok(client.get("/api/health")) and ok(client.get("/api/labels")) == []
        finally:
            free.set()
        assert [ok(one.result()) for one in waiting] == [[], []]
    assert ok(search(client)) == []


def test_health_names_the_model_and_what_was_skipped(folder):
    (folder / "broken.mp4").write_text("no video")
    with client_of(folder) as client:
        health = ok(client.get("/api/health"))
        assert health["model"]["name"] == "zero-shot" and health["problems"] == []
        index = health["index"]
        assert (index["state"], index["ready"], index["skipped"]) == ("current", 3, 1)
        assert "broken.mp4 cannot be decoded" in index["reasons"][0]
        assert "stvgbert init" in refusal(client.post("/api/retrain"), 409)


def test_an_empty_folder_is_not_mistaken_for_no_match_and_stays_empty(folder, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    with client_of(empty) as client:
        assert "holds no video" in refusal(search(client), 422)
        assert ok(client.get("/api/label-counts"))["count"] == 0
    assert not list(empty.iterdir())


def test_a_video_that_leaves_and_comes_back_keeps_its_analysis(folder, client, tmp_path):
    library = client.app.state.context.service.serving.library
    away = (folder / "red.mp4").rename(tmp_path / "red.mp4")
    assert "no video" in refusal(client.get("/api/video", params={"video": "red.mp4"}), 404)
    assert library.update().pruned == 0 and ok(search(client)) == []
    away.rename(folder / "red.mp4")
    assert library.update().added == 0 and ok(search(client))[0]["video"] == "red.mp4"


def test_the_description_covers_the_api(client):
    described = ok(client.get("/openapi.json"))
    assert {"/api/search", "/api/ground", "/api/labels", "/api/health"} < set(described["paths"])
    assert "boxes" in described["components"]["schemas"]["TubeRecord"]["properties"]


def test_the_tracks_of_a_hit_include_its_own(client):
    hit = ok(search(client))[0]
    asked = {"video": "red.mp4", "sentence": RED, "start": 0, "end": 16}
    [track] = ok(client.get("/api/video/tracks", params=asked))
    assert track["score"] == pytest.approx(hit["score"], abs=1e-3)
    assert track["boxes"][0] == pytest.approx(hit["boxes"][track["frames"][0]], abs=0.1)
    assert len(track["chances"]) == len(track["frames"])


@pytest.mark.parametrize("name", AWKWARD)
def test_frames_are_upright_and_have_the_records_numbers(folder, name):
    make_video(folder / name, frames=40, **AWKWARD[name])
    with client_of(folder) as client:
        facts = ok(client.get("/api/video", params={"video": name}))
        assert (facts["width"], facts["height"], len(facts["times"])) == (64, 48, 41)
        for start, count in [(7, 5), (12, 5), (30, 3), (2, 3), (35, 30)]:
            shown = [read_number(picture) for picture in frames(client, name, start, count)]
            assert shown == list(range(40))[start : start + count]
        beyond = client.get("/api/video/frames", params={"video": name, "start": 40})
        assert "only 40 frames" in refusal(beyond, 422)


def test_playing_decodes_a_video_once(folder, monkeypatch):
    def counted(*arguments, plain=decode._decode_from_start):
        starts.append(arguments)
        return plain(*arguments)

    make_video(folder / "old.avi", frames=40, codec="mpeg4")
    with client_of(folder) as client:
        starts = []
        monkeypatch.setattr(decode, "_decode_from_start", counted)
        assert sum(len(frames(client, "old.avi", start, 10)) for start in (0, 10, 20, 30)) == 40
        assert len(starts) == 1


@pytest.mark.parametrize("name", ["video_90.mov", "var_fps_video.mp4", "h265_10bits.mp4"])
def test_real_awkward_videos_show_the_frames_that_the_models_see(shared, name):
    video = probe(shared / "samples" / "videos" / name)
    wanted, size = video.frame_count - 2, (36, 64)
    playback = Playback()
    shown = [
        *playback.pictures(video, wanted - 1, 1, size),
        *playback.pictures(video, wanted, 1, size),
    ]
    assert np.array_equal(shown[1], dict(decode.read_frames(video, None, size))[wanted])
