"""The default models, on a clip made of photographs that our dependencies ship."""

import json

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from sklearn.datasets import load_sample_image

from stvgbert.tube import box_iou
from stvgbert.video.encode import write_video

pytestmark = pytest.mark.slow
FRAMES = 15


def portrait_box(frame):
    return [30 + 4 * frame, 150, 200 + 4 * frame, 350]


def flower_box(frame):
    return [450 - 4 * frame, 40, 600 - 4 * frame, 190]


def test_each_sentence_gets_its_own_thing_and_an_absent_one_nothing(cli, tmp_path):
    portrait = cv2.imread(get_sample_data("grace_hopper.jpg", asfileobj=False))[..., ::-1]
    flower = load_sample_image("flower.jpg")[80:380, 160:460]

    def picture(frame):
        drawn = np.full((360, 640, 3), (70, 90, 80), np.uint8)
        for photo, (x1, y1, x2, y2) in (
            (portrait, portrait_box(frame)),
            (flower, flower_box(frame)),
        ):
            drawn[y1:y2, x1:x2] = cv2.resize(photo, (x2 - x1, y2 - y1))
        return drawn

    write_video(video := tmp_path / "clip.mp4", map(picture, range(FRAMES)), 10)
    sentences = ["a person in a dark uniform", "an orange flower", "a dahlia", "a giraffe"]
    outcome = cli("ground", video, *sentences, "--explain")
    *found, absent = map(json.loads, outcome.out.splitlines())

    for record, box in zip(found, (portrait_box, flower_box, flower_box), strict=True):
        assert (record["start_frame"], record["end_frame"]) == (0, FRAMES), record["sentence"]
        truth = np.array([box(frame) for frame in range(FRAMES)])
        assert box_iou(np.array(record["boxes"]), truth).mean() > 0.6, record["sentence"]
        assert record["model"] == "zero-shot"
    assert absent["boxes"] == []
    assert 0 < absent["score"] < min(record["score"] for record in found)
    assert "kind: giraffe" in outcome.err
    assert sorted(tmp_path.iterdir()) == [video]
