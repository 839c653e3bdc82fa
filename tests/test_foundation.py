import os
import subprocess
import sys

import numpy as np
import pytest

from stvgbert.files import atomic
from stvgbert.store import VideoStore
from stvgbert.telemetry import SWITCHES, switch_off_telemetry
from stvgbert.tube import Tube, box_iou


def test_a_tube_has_one_box_per_frame():
    with pytest.raises(ValueError, match="one box each"):
        Tube(3, 5, np.zeros((3, 4)))
    assert len(Tube.empty()) == 0


def test_interpolation_is_linear_between_samples_and_held_beyond():
    tube = Tube.interpolate([2, 4], [[0, 0, 10, 10], [4, 0, 14, 10]], (1, 6))
    assert tube.boxes[:, 0].tolist() == [0, 0, 2, 4, 4]
    assert tube.within((3, 99)).boxes[:, 0].tolist() == [2, 4, 4]
    assert tube.within((6, 9)).span == (0, 0)


def test_iou_of_all_pairs_including_empty_boxes():
    boxes = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 5, 5]])
    expected = [[1, 1 / 3, 0], [1 / 3, 1, 0], [0, 0, 0]]
    np.testing.assert_allclose(box_iou(boxes[:, None], boxes[None]), expected)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    target = tmp_path / "file.txt"
    target.write_text("old")
    with pytest.raises(ZeroDivisionError), atomic(target) as scratch:
        scratch.write_text("half")
        raise ZeroDivisionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_store_of_another_format_is_rebuilt(tmp_path):
    old, new = (VideoStore(tmp_path, ".bin", version, {}) for version in (1, 2))
    old.path("video").touch()
    assert "video" in old and "video" not in new
    assert new.prune(["video"]) == 1


def test_telemetry_is_off_unless_the_user_has_chosen(monkeypatch):
    monkeypatch.setattr(os, "environ", {"DO_NOT_TRACK": "0"})
    switch_off_telemetry()
    assert os.environ == SWITCHES | {"DO_NOT_TRACK": "0"}


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, stvgbert.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "pydantic", "dvc", "prefect", "av"} & set(loaded)
