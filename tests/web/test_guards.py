"""What the server refuses."""

import socket

import pytest

from stvgbert.limits import MAX_SENTENCE_LENGTH
from stvgbert.web import guard
from stvgbert.web.access import Access
from tests.web.driving import client_of, ok, refusal

TOKEN = "0123456789abcdef"
ABSENT = {"video": "red.mp4", "sentence": "a giraffe", "absent": True}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "[not an address"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_other_sites_can_neither_read_nor_write(folder, client, headers):
    assert refusal(client.get("/api/health", headers=headers), 403)
    assert refusal(client.post("/api/labels", json=ABSENT, headers=headers), 403)
    assert not (folder / "annotations.jsonl").exists()


def test_our_own_page_may(client):
    own = {"Host": "localhost:8765", "Origin": "http://localhost:8765"}
    assert ok(client.post("/api/labels", json=ABSENT, headers=own))
    page = client.get("/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert client.get("/page/main.js").headers["Content-Type"].startswith("text/javascript")


@pytest.mark.parametrize(
    "options",
    [["--host", "0.0.0.0"], ["--allow-host", "videos.example"], ["--token", "short"]],
    ids=str,
)
def test_it_does_not_start_within_reach_of_others_without_a_good_token(cli, monkeypatch, options):
    monkeypatch.delenv("STVGBERT_TOKEN", raising=False)
    monkeypatch.setattr("stvgbert.web.server.serve", lambda *_: pytest.fail("It started."))
    done = cli("serve", *options)
    assert done.code == 2 and "STVGBERT_TOKEN" in done.err


def test_on_a_network_it_goes_by_addresses_and_by_the_names_given():
    access = Access("0.0.0.0", TOKEN, ("videos.example",))
    assert access.fault() is None
    assert access.knows_host("192.0.2.7:8765") and access.knows_host("Videos.example")
    assert not access.knows_host("other.example") and not Access().knows_host("192.0.2.7")


def test_a_token_is_needed_for_all_data(folder):
    with client_of(folder, TOKEN) as client:
        for path, methods in ok(client.get("/openapi.json"))["paths"].items():
            for method in methods:
                wrong = {"Authorization": f"Bearer {TOKEN[::-1]}"}
                assert "token" in refusal(client.request(method, path), 401)
                assert "token" in refusal(client.request(method, path, headers=wrong), 401)
        client.post("/api/session", headers={"Authorization": f"Bearer {TOKEN}"})
        assert ok(client.get("/api/health"))


def test_only_the_folders_own_videos_are_served(folder, tmp_path):
    outside = (folder / "ball.mp4").rename(tmp_path / "outside.mp4")
    (folder / "link.mp4").symlink_to(outside)
    (folder / "notes.txt").write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as listener, client_of(folder) as client:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.mp4"
        for video in ("../outside.mp4", str(outside), "link.mp4", "notes.txt", url):
            asked = {"video": video, "start": 0}
            assert refusal(client.get("/api/video/frames", params=asked), 404)
            asked = {"video": video, "sentences": ["a ball"]}
            assert refusal(client.post("/api/ground", json=asked), 404)
            assert refusal(client.post("/api/labels", json=ABSENT | {"video": video}), 404)
        hits = ok(client.get("/api/search", params={"sentence": "a ball", "min_score": 0}))
        assert "link.mp4" not in [hit["video"] for hit in hits]
        assert client.get("/page/..%2Fapp.py").status_code == 404

        for playlist in (
            f"ffconcat version 1.0\nfile {outside}\n",
            f"#EXTM3U\n#EXTINF:1,\n{url}\n",
        ):
            sent = client.post("/api/ground/upload", params={"sentence": "a"}, content=playlist)
            assert "no video" in refusal(sent, 422)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    with client_of(folder, follow_links=True) as client:
        assert ok(client.get("/api/video", params={"video": "link.mp4"}))


def test_uploads_and_sentences_have_limits(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 2**20)
    # Only the first of the two states its length.
    for content in (bytes(2**20 + 1), iter([bytes(2**20), b"0"])):
        sent = client.post("/api/ground/upload", params={"sentence": "a man"}, content=content)
        assert "larger than 1 MiB" in refusal(sent, 413)
    for sentence in ("a" * (MAX_SENTENCE_LENGTH + 1), " ", "?"):
        assert "entence" in refusal(client.get("/api/search", params={"sentence": sentence}), 422)
    assert "top" in refusal(client.get("/api/search", params={"sentence": "a", "top": 0}), 422)


def test_a_wrong_folder_or_a_taken_port_gets_one_message(folder, cli):
    assert "is not a folder" in cli("serve", folder / "nowhere").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", folder, "--port", taken.getsockname()[1])
    assert done.code == 1 and "Give another --port" in done.err
