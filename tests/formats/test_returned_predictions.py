"""What a prediction becomes in a labelling tool depends on what a person did with it."""

import json
import re

import numpy as np
import pytest

from tests.formats.makers import attempt, cvat_box, cvat_document, keyframe, record, save, task

CURVE = [[1 + frame**2 / 7, 2, 30.33, 22] for frame in range(8)]
HIT = record(end_frame=10, boxes=CURVE, score=0.6, model="zero-shot", reviewed=False)
EMPTY = HIT.replace(start_frame=0, end_frame=0, boxes=np.zeros((0, 4)))
SIZE = {"original_width": 64, "original_height": 48}


def state(one):
    states = {"absent": one.absent, "rejected": one.rejected, "query": one.is_query}
    states |= {"label": one.is_label, "prediction": one.is_unreviewed}
    return next(name for name, holds in states.items() if holds)


def submitted(one):
    one["annotations"] = one["predictions"]


def exported_unsubmitted(one):
    one["predictions"] = [7]


def emptied(one):
    one |= {"annotations": [{"result": []}], "predictions": [7]}


def marked_on_the_timeline(one):
    one |= {"annotations": [{"result": [{"type": "timelinelabels"}]}], "predictions": [7]}


def skipped(one):
    one["annotations"] = [{"result": [], "was_cancelled": True}]


@pytest.mark.parametrize(
    ("offered", "action", "expected"),
    [
        (HIT, len, "prediction"),
        (HIT.replace(reviewed=None), len, "prediction"),
        (HIT, exported_unsubmitted, "query"),
        (HIT, skipped, "query"),
        (HIT, submitted, "label"),
        (HIT, emptied, "rejected"),
        (EMPTY, len, "prediction"),
        (EMPTY, emptied, "absent"),
        (HIT, marked_on_the_timeline, "query"),
        (EMPTY, marked_on_the_timeline, "prediction"),
        (HIT.unanswered(), lambda one: one.update(annotations=[{"result": []}]), "query"),
        (HIT.replace(reviewed=True), len, "label"),
    ],
)
def test_label_studio(export, load, offered, action, expected):
    path = export([offered], "label-studio", "tasks.json")
    (one,) = json.loads(path.read_text())
    action(one)
    (back,), _ = load(save(path, [one]), "label-studio")
    assert state(back) == expected
    if expected in ("label", "rejected"):
        assert back.reviewed and back.span == HIT.span
        assert np.allclose(back.boxes, CURVE, atol=0.5)


def test_label_studio_tasks_that_we_did_not_write(tmp_path, load):
    tube = attempt(keyframe(1, 30), keyframe(3, 30, enabled=False))
    tube["result"][0] |= SIZE
    tasks = [task() | {"predictions": [tube]}, task({"result": []}) | {"predictions": [7]}]
    records, _ = load(save(tmp_path / "a.json", [*tasks, task(tube)]), "label-studio")
    assert list(map(state, records)) == ["prediction", "absent", "label"]


def ticking(name):
    return lambda xml: xml.replace("</box>", f'<attribute name="{name}">true</attribute></box>')


def rounded(xml):
    return re.sub(r'"(\d+\.\d+)"', lambda number: f'"{float(number[1]):.2f}"', xml)


@pytest.mark.parametrize(
    ("offered", "action", "expected"),
    [
        (HIT, rounded, "prediction"),
        (HIT, lambda xml: xml.replace('ybr="22.0"', 'ybr="23"', 1), "label"),
        (HIT, ticking("reviewed"), "label"),
        (HIT, ticking("rejected"), "rejected"),
        (HIT, lambda xml: xml.replace(">false<", ">true<"), "absent"),
        (HIT, lambda xml: xml.replace('outside="0"', 'outside="1"'), "absent"),
        (EMPTY, str, "prediction"),
        (EMPTY, ticking("reviewed"), "absent"),
    ],
)
def test_cvat(export, load, offered, action, expected):
    path = export([offered], "cvat", "a.xml")
    (back,), _ = load(save(path, action(path.read_text())), "cvat")
    assert state(back) == expected


@pytest.mark.parametrize(("source", "expected"), [("auto", "prediction"), ("semi-auto", "label")])
def test_a_track_from_one_of_cvats_own_models(tmp_path, load, source, expected):
    xml = cvat_document(cvat_box(0)).replace("<track>", f'<track source="{source}">')
    assert state(load(save(tmp_path / "a.xml", xml), "cvat")[0][0]) == expected


@pytest.mark.parametrize(("rows", "expected"), [(8, "prediction"), (7, "label"), (0, "rejected")])
def test_mot(export, load, rows, expected):
    folder = export([HIT], "mot", "out")
    path = next(folder.rglob("gt.txt"))
    save(path, "\n".join(path.read_text().splitlines()[:rows]))
    assert state(load(folder, "mot")[0][0]) == expected


@pytest.mark.parametrize(("tool", "name"), [("cvat", "a.xml"), ("hcstvg", "test.json")])
def test_a_rejected_tube_is_never_exported_as_a_true_one(export, tool, name):
    wrong = record(id="wrong", video="b.mp4", sentence="A dog sits.", rejected=True)
    written = export([record(), wrong], tool, name).read_text()
    assert "hall.mp4" in written and "b.mp4" not in written
