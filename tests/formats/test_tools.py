import json
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pytest

from stvgbert.datasets.formats import context
from tests.factories import make_video
from tests.formats.makers import attempt, cvat_box, cvat_document, keyframe, record, save, task


def test_cvat_interpolates_and_splits_at_gaps(tmp_path, load):
    sentence = '<attribute name="sentence">A cat &amp; a dog.</attribute>'
    boxes = cvat_box(4, 8), cvat_box(0, inside=sentence), cvat_box(6, 8, 1), cvat_box(9.0, 1)
    (first, second), _ = load(save(tmp_path / "hall.xml", cvat_document(*boxes)), "cvat")
    assert (first.span, first.boxes[:, 0].tolist()) == ((0, 6), [0, 2, 4, 6, 8, 8])
    assert (second.span, second.sentence, second.video) == ((9, 10), "A cat & a dog.", "hall.mp4")


def test_cvat_turned_box_becomes_the_box_around_it(tmp_path, load):
    path = save(tmp_path / "a.xml", cvat_document(cvat_box(0, 20, more='rotation="90"')))
    assert load(path, "cvat")[0][0].boxes.tolist() == [[15, 5, 35, 15]]


def test_cvat_export_is_closed_within_the_video(export):
    path = export([record(), record(id="last", start_frame=8, end_frame=10)], "cvat", "a.xml")
    tracks = ElementTree.parse(path).findall("track")
    flags = [[(b.get("frame"), b.get("outside")) for b in track] for track in tracks]
    assert flags == [[("2", "0"), ("3", "0"), ("4", "1")], [("8", "0"), ("9", "0")]]
    assert {box.get("keyframe") for track in tracks for box in track} == {"1"}


def test_a_track_added_in_a_tool_joins_the_others(export, load):
    records = [record(split="val", group="film")]
    xml, folder = export(records, "cvat", "a.xml"), export(records, "mot", "out")
    as_a_job = xml.read_text().replace("<source>videos/hall.mp4</source>", "")
    save(xml, as_a_job.replace("</annotations>", f"<track>{cvat_box(0)}</track></annotations>"))
    rows = next(folder.rglob("gt.txt"))
    save(rows, rows.read_text() + "1,2,0,0,10,20")
    for source, tool in [(xml, "cvat"), (folder, "mot")]:
        (kept, added), _ = load(source, tool)
        assert (added.video, added.split, added.group) == ("videos/hall.mp4", "val", "film")
        assert kept == records[0] and added.id != kept.id


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>', "entities"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "a.xml">]><annotations>&b;</annotations>', "entities"),
        ("<annotations><image/></annotations>", "CVAT for video"),
        ("<annotations><meta><project/></meta><track/></annotations>", "each task"),
        (cvat_document(cvat_box(0), cvat_box(10**7)), "1,000,000 frames"),
        (cvat_document(cvat_box(1), cvat_box(1, 5)), "two boxes"),
        (cvat_document(cvat_box(1, float("nan"))), "track 0, frame 1: xtl"),
        ("<annotations>" + "<a>" * 5000 + "</a>" * 5000 + "</annotations>", "nothing to convert"),
    ],
    ids=range(8),
)
def test_cvat_refusals(tmp_path, refusal, content, cause):
    assert cause in refusal(save(tmp_path / "a.xml", content), "cvat")


def test_a_zip_is_never_unpacked_and_has_a_size_limit(tmp_path, load, refusal, monkeypatch):
    path = tmp_path / "in" / "a.zip"
    path.parent.mkdir()
    with ZipFile(path, "w", compression=8) as archive:
        archive.writestr("../annotations.xml", cvat_document(cvat_box(3)) + " " * 5000)
        archive.writestr("../escaped.txt", "")
    assert load(path, "cvat")[0][0].span == (3, 4)
    assert {p.name for p in tmp_path.rglob("*.*")} == {"a.zip", "annotations.jsonl"}
    monkeypatch.setattr(context, "MAX_FILE_BYTES", 4000)
    assert "annotations.xml in" in refusal(path, "cvat")


def test_label_studio_default_rate_is_mapped_through_seconds(tmp_path, load):
    make_video(tmp_path / "videos/deep/my hall.MP4", frames=90, fps=30)
    drawn = attempt(keyframe(25), keyframe(49, x=50, enabled=False), keyframe(61), framesCount=73)
    path = save(tmp_path / "tasks.json", [task(drawn)])
    (first, held), _ = load(path, "label-studio", "--videos", tmp_path / "videos")
    assert (first.span, held.span) == ((30, 61), (75, 90))
    assert first.boxes[[0, 15, 30], 0].tolist() == [0, 16, 32]
    assert first.video == "../videos/deep/my hall.MP4"


def test_label_studio_takes_the_latest_annotation(tmp_path, load):
    video = make_video(tmp_path / "a.mp4", fps=24)
    latest = attempt(keyframe(2, x=50, rotation=90)) | {"updated_at": "2024-02-01"}
    older = attempt(keyframe(5)) | {"updated_at": "2024-01-01"}
    skipped = attempt(keyframe(7)) | {"updated_at": "2024-03-01", "was_cancelled": True}
    tasks = [task(latest, older, skipped) | {"predictions": [4]}, task(skipped)]
    path = save(tmp_path / "tasks.json", tasks)
    (label, query), said = load(path, "label-studio", "--videos", video)
    assert (label.span, label.boxes.tolist(), query.span) == ((1, 2), [[8, 0, 32, 32]], None)
    assert "several annotations" in said


def test_label_studio_refusals(tmp_path, refusal):
    video = make_video(tmp_path / "a.mp4")
    for content, cause in [
        ([{"video": "a.mp4", "box": []}], "JSON-MIN"),
        (task(attempt(keyframe(500))), "past the end"),
        (task(attempt(keyframe(2, time=0.15), keyframe(5))), "one frame rate"),
    ]:
        assert cause in refusal(
            save(tmp_path / "t.json", content), "label-studio", "--videos", video
        )


def test_label_studio_export_has_what_the_editor_needs(tmp_path, export):
    (written,) = json.loads(export([record(score=0.5)], "label-studio", "t.json").read_text())
    assert written["data"]["video"] == f"/data/local-files/?d={tmp_path.name}/videos/hall.mp4"
    value = written["predictions"][0]["result"][0]["value"]
    assert (written["data"]["fps"], value["framesCount"], value["duration"]) == (30, 10, 10 / 30)
    keys = [(key["frame"], key["time"], key["enabled"]) for key in value["sequence"]]
    assert keys == [(3, 3 / 30, True), (4, 4 / 30, False)]
    assert value["sequence"][0]["x"] == 100 / 64


def test_label_studio_keeps_every_frame_of_a_variable_rate_video(tmp_path, export, load):
    make_video(
        tmp_path / "videos/hall.mp4", times=[0, 0.02, 0.04, 0.5, 0.55, 0.57, 1, 1.2, 1.23, 1.3]
    )
    boxes = [[frame % 2 * 20, 0, 30, 30] for frame in range(8)]
    original = record(start_frame=1, end_frame=9, boxes=boxes, fps=None)
    path = export([original], "label-studio", "t.json")
    (back,), _ = load(path, "label-studio")
    assert (back.span, back.boxes.tolist()) == ((1, 9), boxes)
    keys = json.loads(path.read_text())[0]["predictions"][0]["result"][0]["value"]["sequence"]
    np.testing.assert_allclose(keys[2]["time"], 0.5, atol=0.03)


def test_mot_gaps_ignored_rows_and_sentences(tmp_path, load):
    rows = [
        "2,7,5,6,10,20,1,1,1",
        "1,7,4,6,10,20,1,1,1",
        "3,7,0,0,1,1,0,1,1",
        "4.0e+00,7,9,6,10,20",
    ]
    save(tmp_path / "hall/gt/gt.txt", "\ufeff" + "\r\n\r\n".join(rows))
    save(tmp_path / "hall/sentences.json", {"7": "A cat sits."})
    (first, second), said = load(tmp_path / "hall/gt/gt.txt", "mot")
    assert (first.span, first.boxes.tolist()) == ((0, 2), [[4, 6, 14, 26], [5, 6, 15, 26]])
    assert (second.span, second.sentence, second.video) == ((3, 4), "A cat sits.", "hall.mp4")
    assert "marked to ignore: 1" in said


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,1,1,1,1,1", "counts from 0, add 1 to the frame of every row"),
        ("1,-1,1,1,1,1", "belong to no track: 1"),
        ("1,1,1,1,1,1\n1,1,2,2,2,2", "line 2: track 1 has two boxes"),
        ("1;1;1,5;1;1;1", "line 1: left"),
    ],
)
def test_mot_refusals(tmp_path, refusal, rows, cause):
    assert cause in refusal(save(tmp_path / "gt.txt", rows), "mot")


def test_mot_export(export):
    rows = next(export([record()], "mot", "out").glob("*/gt/gt.txt")).read_text()
    assert rows == "3,1,1,2,10,20,1,1,1\n4,1,2,3,10.5,20,1,1,1\n"
