"""Exports hold the few keyframes that give the tube back within half a pixel."""

import json
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.datasets.formats import keyframes
from stvgbert.datasets.formats.keyframes import TOLERANCE, needed_keyframes
from stvgbert.tube import Tube
from tests.factories import make_video
from tests.formats.makers import record


def worst_error(frames, boxes, keys):
    sides = [np.interp(frames, frames[keys], side) for side in boxes[keys].T]
    return np.abs(np.transpose(sides) - boxes).max()


@given(st.integers(0, 2**32), st.integers(1, 80), st.sampled_from([0, 0.2, 1, 30]))
def test_the_keyframes_are_enough_and_none_is_spare(seed, length, speed):
    random = np.random.default_rng(seed)
    frames = random.integers(1, 4, length).cumsum()
    boxes = random.normal(0, speed, (length, 4)).cumsum(axis=0)
    keys = needed_keyframes(frames, boxes)
    assert (keys[0], keys[-1]) == (0, length - 1) and worst_error(frames, boxes, keys) < 0.5
    for spare in range(1, len(keys) - 1):
        assert worst_error(frames, boxes, np.delete(keys, spare)) > TOLERANCE


def test_a_long_zigzag_takes_few_passes_over_the_tube():
    frames = np.arange(100_001)
    boxes = np.abs(frames % 20 - 10.0)[:, None] * [3, 0, 3, 0]
    with patch.object(keyframes, "_errors", wraps=keyframes._errors) as passes:
        keys = needed_keyframes(frames, boxes)
    assert keys.tolist() == list(range(0, 100_001, 10)) and passes.call_count < 80


@pytest.mark.parametrize("tool", ["cvat", "label-studio"])
def test_a_tube_goes_out_as_its_corners(export, load, tool):
    corners = [[0, 0, 10, 10], [31, 7, 45, 20], [5, 9, 20, 33]]
    boxes = Tube.interpolate([10, 47, 99], corners, (10, 100)).boxes.round(2)
    original = record(start_frame=10, end_frame=100, boxes=boxes, frame_count=100)
    path = export([original], tool, "out.xml" if tool == "cvat" else "out.json")
    if tool == "cvat":
        frames = [int(box.get("frame")) for box in ElementTree.parse(path).iter("box")]
    else:
        (result,) = json.loads(path.read_text())[0]["predictions"][0]["result"]
        frames = [key["frame"] - 1 for key in result["value"]["sequence"]]
    assert frames == [10, 47, 99]
    np.testing.assert_allclose(load(path, tool)[0][0].boxes, boxes, atol=0.01)


def test_label_studio_interpolates_a_variable_rate_video_over_its_own_numbers(
    tmp_path, export, load
):
    make_video(tmp_path / "videos/hall.mp4", times=[0, 0.1, 0.2, 0.3, 0.9, 1, 1.1, 1.2])
    boxes = np.array([[4.0 * frame, 0, 40, 30] for frame in range(8)])
    original = record(start_frame=0, end_frame=8, boxes=boxes, fps=None)
    path = export([original], "label-studio", "t.json")
    (result,) = json.loads(path.read_text())[0]["predictions"][0]["result"]
    # The box moves evenly from frame to frame, so in time it has corners at the long frame.
    assert 4 <= len(result["value"]["sequence"]) < 8
    np.testing.assert_allclose(load(path, "label-studio")[0][0].boxes, boxes, atol=0.5)
