"""Labels written over HTTP, beside whatever else reads and writes the annotations."""

import codecs
import json
import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from stvgbert.datasets.records import ANNOTATIONS, read_records
from stvgbert.web import shared_file
from tests.web.driving import client_of, ok, refusal

TUBE = {"start_frame": 2, "end_frame": 4, "boxes": [[10, 10, 30, 40]] * 2}
LABEL = {"video": "red.mp4", "sentence": "the person in red"} | TUBE
OTHERS = [
    codecs.BOM_UTF8 + b'{ "id": "a",  "video": "ball.mp4", "sentence": "\\u00e9", "x": 1.50 }\r\n',
    b"\n",
    b"no record \xff\n",
    b'{"id": "mine", "video": "red.mp4", "sentence": "a man", "split": "test", "note": 1e3, '
    b'"start_frame": 0, "end_frame": 9}\n',
    b'{"id": "last", "video": "ball.mp4", "sentence": "a ball"}\n',
]


@pytest.fixture
def file(folder):
    return folder / ANNOTATIONS


def save(client, **fields):
    return client.post("/api/labels", json=LABEL | fields)


def undo(client, saved):
    return client.post(f"/api/changes/{saved['change']}/undo")


def test_each_verdict_becomes_a_record_that_validate_accepts(folder, file, client, cli):
    [hit] = ok(client.get("/api/search", params={"sentence": LABEL["sentence"]}))
    ok(client.post("/api/labels", json=hit))
    ok(save(client, video="day two/blue.mp4", rejected=True))
    ok(save(client, video="ball.mp4", absent=True, **dict.fromkeys(TUBE)))
    right, wrong, absent = read_records(file)
    assert right.is_label and right.reviewed and right.boxes.tolist() == hit["boxes"]
    assert wrong.rejected and absent.absent and absent.frame_count == 16
    assert cli("validate", folder).code == 0
    (folder / "ball.mp4").unlink()
    counts = {"count": 2, "videos": 2, "rejected": 1, "missing": ["ball.mp4"], "unreadable": 0}
    assert ok(client.get("/api/label-counts")) == counts
    retyped = {"sentence": f" {LABEL['sentence'].upper()}!"}
    assert len(ok(client.get("/api/labels", params=retyped))) == 3


def test_other_lines_keep_their_bytes_and_undo_restores_the_file(file, client):
    file.write_bytes(original := b"".join(OTHERS))
    added = ok(save(client, id="new/1"))
    assert file.read_bytes().startswith(original)

    [mine] = ok(client.get("/api/labels", params={"sentence": "A man."}))
    changed = ok(save(client, id="mine", sentence="a man", revision=mine["revision"]))
    lines = file.read_bytes().splitlines(keepends=True)
    assert lines[:3] == OTHERS[:3] and lines[4] == OTHERS[4]
    assert b'"split":"test","note":1e3' in lines[3] and json.loads(lines[3])["end_frame"] == 4

    revision = {"revision": changed["label"]["revision"]}
    removed = ok(client.delete("/api/labels/mine", params=revision))
    assert b"mine" not in file.read_bytes()
    for change in (removed, changed, added):
        ok(undo(client, change))
    assert file.read_bytes() == original
    assert "undone already" in refusal(undo(client, added), 409)


def test_a_label_that_was_edited_meanwhile_is_never_overwritten(file, client):
    saved = ok(save(client, id="a"))
    file.write_bytes(edited := file.read_bytes().replace(b"in red", b"in pink"))
    stale = {"revision": saved["label"]["revision"]}
    assert "changed or removed elsewhere" in refusal(save(client, id="a", **stale), 409)
    assert "exists already" in refusal(save(client, id="a"), 409)
    assert refusal(client.delete("/api/labels/a", params=stale), 409)
    assert refusal(undo(client, saved), 409)
    assert file.read_bytes() == edited


def test_an_edit_in_the_middle_of_a_save_is_kept(file, client, monkeypatch):
    def edit_once(descriptor):
        if not file.exists():
            file.write_bytes(OTHERS[-1].strip())

    monkeypatch.setattr(shared_file.os, "fsync", edit_once)
    ok(save(client, id="ours"))
    assert [record.id for record in read_records(file)] == ["last", "ours"]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux tells how a file was opened")
def test_it_waits_for_a_program_that_has_the_file_open(file, client):
    with file.open("ab") as appending:
        assert "Another program" in refusal(save(client, id="ours"), 503)
        appending.write(OTHERS[-1])
    ok(save(client, id="ours"))
    assert [record.id for record in read_records(file)] == ["last", "ours"]


def test_two_servers_and_eight_clients_lose_no_label(folder, file, client):
    with client_of(folder) as other, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: ok(save([client, other][n % 2], id=str(n))), range(16)))
    assert sorted(int(record.id) for record in read_records(file)) == list(range(16))


def test_a_full_disk_leaves_the_file_as_it_was(folder, file, client, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    file.write_bytes(OTHERS[-1])
    monkeypatch.setattr(shared_file.os, "fsync", fail)
    assert "No space" in refusal(save(client), 500)
    assert file.read_bytes() == OTHERS[-1] and not list(folder.glob(".partial*"))


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_file_in_dvcs_cache_is_not_written_through_its_link(file, client, tmp_path, link):
    (cached := tmp_path / "cached").write_bytes(OTHERS[-1])
    cached.chmod(0o444)
    link(cached, file)
    ok(save(client))
    assert cached.read_bytes() == OTHERS[-1] and len(read_records(file)) == 2


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"end_frame": 5}, "one box each"),
        ({"start_frame": 15, "end_frame": 17}, "not within"),
        ({"start_frame": 0, "end_frame": 0, "boxes": []}, "span is empty"),
        ({"boxes": [[0.1, 0.1, 0.5, 0.5]] * 2}, "video's pixels"),
        ({"boxes": [[300, 10, 330, 40]] * 2}, "video's pixels"),
        ({"boxes": [[1, 2, 3]] * 2}, "boxes"),
        ({"absent": True}, "marked absent"),
        (dict.fromkeys(TUBE), "no span"),
    ],
)
def test_a_label_that_validate_would_set_aside_is_refused(file, client, fields, words):
    assert words in refusal(save(client, **fields), 422)
    assert not file.exists()


def test_absent_may_not_contradict_a_tube(client):
    ok(save(client, id="tube"))
    assert "'tube'" in refusal(save(client, absent=True, **dict.fromkeys(TUBE)), 409)
