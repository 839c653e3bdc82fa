"""CVAT's exports as it really writes them, and ours as it really keeps them."""

from xml.etree import ElementTree

import pytest

from tests.factories import make_video
from tests.formats.makers import cvat_box, cvat_document, record, save

INTERPOLATED = 'keyframe="0"'
EVERY_THIRD = "<task><frame_filter>step=3</frame_filter></task>"
WITHOUT_BOXES = {
    "query": record().unanswered(),
    "span": record(boxes=None),
    "empty": record(start_frame=0, end_frame=0, boxes=[]),
    "absent": record().unanswered().replace(absent=True),
}


@pytest.mark.parametrize(
    ("frames", "closing", "more", "meta", "spans"),
    [
        ([0, 1, 60, 61], 62, INTERPOLATED, "", [(0, 2), (60, 62)]),
        ([0, 1, 60, 61], 62, "", "<dumped>2024</dumped>", [(0, 2), (60, 62)]),
        ([0, 1, 2], 60, INTERPOLATED, "", [(0, 3)]),
        ([0, 3, 12, 15], 18, INTERPOLATED, EVERY_THIRD, [(0, 4), (12, 18)]),
        ([0, 1, 60, 61], 62, "", "", [(0, 62)]),
        ([0, 30, 60], 62, "", "<dumped>2024</dumped>", [(0, 62)]),
    ],
)
def test_deleted_frames_get_no_boxes(tmp_path, load, frames, closing, more, meta, spans):
    boxes = [cvat_box(frame, more=more) for frame in frames] + [cvat_box(closing, outside=1)]
    records, _ = load(save(tmp_path / "a.xml", cvat_document(*boxes, meta=meta)), "cvat")
    assert [one.span for one in records] == spans


def test_a_closing_box_written_twice(tmp_path, load):
    boxes = cvat_box(0), cvat_box(5, outside=1), cvat_box(5, 3, outside=1)
    assert load(save(tmp_path / "a.xml", cvat_document(*boxes)), "cvat")[0][0].span == (0, 5)


@pytest.mark.parametrize("file", ["annotations.xml", "job_7_annotations.xml", "export.xml"])
def test_job_exports_are_named_by_their_folders_or_refused(tmp_path, load, refusal, file):
    for name in ("hall", "yard"):
        save(tmp_path / "jobs" / name / file, cvat_document(cvat_box(0), meta="<job/>"))
    clips = make_video(tmp_path / "clips/hall.mp4").parent
    assert "does not name its video" in refusal(tmp_path / "jobs", "cvat")
    assert "holds one video" in refusal(tmp_path / "jobs", "cvat", "--videos", clips)
    make_video(clips / "yard.mp4")
    records, _ = load(tmp_path / "jobs", "cvat", "--videos", clips)
    assert [one.video for one in records] == ["../clips/hall.mp4", "../clips/yard.mp4"]


def project(*starts):
    """Three tasks of 10 frames. The first two share a subset, and the first has a frame step."""
    tasks = [
        f"<task><id>{number}</id><size>10</size><subset>{subset}</subset>{more}"
        f"<source>{number}.mp4</source></task>"
        for number, subset, more in [
            (0, "a", "<start_frame>5</start_frame><frame_filter>step=2</frame_filter>"),
            (1, "a", ""),
            (2, "b", ""),
        ]
    ]
    tracks = [
        f'<track task_id="{number}">{cvat_box(start)}{cvat_box(start + 2, outside=1)}</track>'
        for number, start in enumerate(starts)
    ]
    meta = f"<meta><project><tasks>{''.join(tasks)}</tasks></project></meta>"
    return f"<annotations>{meta}{''.join(tracks)}</annotations>"


def test_a_project_export_counts_frames_across_the_tasks_of_a_subset(tmp_path, load, refusal):
    records, _ = load(save(tmp_path / "p.xml", project(7, 25 + 3, 4)), "cvat")
    found = [(one.video, one.span) for one in records]
    assert found == [("0.mp4", (7, 9)), ("1.mp4", (3, 5)), ("2.mp4", (4, 6))]
    assert "lies before its task" in refusal(save(tmp_path / "p.xml", project(7, 3)), "cvat")


@pytest.mark.parametrize("name", WITHOUT_BOXES)
def test_a_record_without_boxes_survives_the_upload(export, load, name):
    path = export([WITHOUT_BOXES[name]], "cvat", "a.xml")
    tree = ElementTree.parse(path)
    # CVAT keeps only tracks that are visible somewhere, and exports two decimals.
    assert [box.get("outside") for box in tree.iter("box")] == ["0", "1"]
    for box in tree.iter("box"):
        box.attrib |= {side: f"{float(box.get(side)):.2f}" for side in ("xtl", "ytl", "xbr", "ybr")}
    tree.write(path)
    assert load(path, "cvat")[0] == [WITHOUT_BOXES[name]]


@pytest.mark.parametrize("name", WITHOUT_BOXES)
def test_a_box_drawn_later_on_its_track_is_the_label(export, load, name):
    path = export([WITHOUT_BOXES[name]], "cvat", "a.xml")
    drawn = cvat_box(6) + cvat_box(8, outside=1)
    save(path, path.read_text().replace("</track>", f"{drawn}</track>"))
    expected = record(start_frame=6, end_frame=8, boxes=[[0, 0, 10, 20]] * 2)
    assert load(path, "cvat")[0] == [expected]


def test_a_placeholder_that_was_moved_is_a_label(export, load):
    path = export([WITHOUT_BOXES["query"].replace(segment=(4, 9))], "cvat", "a.xml")
    save(path, path.read_text().replace('xtl="2.25"', 'xtl="7"'))
    (label,), _ = load(path, "cvat")
    assert (label.id, label.span, label.boxes[0, 0]) == ("one", (4, 5), 7)


def test_the_absent_checkbox_can_be_ticked_and_cleared(export, load):
    path = export([record()], "cvat", "a.xml")
    save(path, path.read_text().replace('"absent">false', '"absent">true'))
    assert load(path, "cvat")[0] == [WITHOUT_BOXES["absent"]]
    path = export([WITHOUT_BOXES["absent"]], "cvat", "b.xml")
    save(path, path.read_text().replace('"absent">true', '"absent">false'))
    assert load(path, "cvat")[0] == [WITHOUT_BOXES["query"]]
