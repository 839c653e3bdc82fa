import av
import cv2
import numpy as np
import pytest

from stvgbert.index.tracking import keyframes
from stvgbert.index.tracking.flow import FlowEstimator
from stvgbert.video.decode import Frame
from stvgbert.video.probe import probe


def wall(seed):
    coarse = np.random.default_rng(seed).integers(256, size=(12, 16, 3), dtype=np.uint8)
    return cv2.resize(coarse, (160, 120), interpolation=cv2.INTER_CUBIC)


def steps_of(path, pictures):
    rng = np.random.default_rng(0)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "15"})
        stream.width, stream.height = 160, 120
        for picture in pictures:
            noisy = (picture + rng.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
        container.mux(stream.encode())
    return list(keyframes._steps(probe(path), 10, 160, quiet=True))


def test_still_frames_get_no_flow_and_no_scaling_and_a_cut_keeps_its_frame(tmp_path, monkeypatch):
    flows, scaled, flow, picture = [], [], FlowEstimator.__call__, Frame.picture
    monkeypatch.setattr(FlowEstimator, "__call__", lambda *args: flows.append(1) or flow(*args))
    monkeypatch.setattr(Frame, "picture", lambda *args: scaled.append(1) or picture(*args))
    steps = steps_of(tmp_path / "cut.mp4", [wall(0)] * 31 + [wall(1)] * 29)
    assert {step.scene_start for step in steps} == {0, 31}
    assert (len(flows), len(scaled)) == (1, len(steps) + 2)


def test_a_drift_too_slow_to_show_in_one_step_adds_up(tmp_path):
    shifts = (np.array([[1, 0, frame / 20], [0, 1, 0]]) for frame in range(120))
    pictures = [cv2.warpAffine(wall(0), s, (160, 120), borderMode=cv2.BORDER_WRAP) for s in shifts]
    box = np.array([[40.0, 30, 120, 90]])
    moved = sum(step.flow.shifts(box) for step in steps_of(tmp_path / "drift.mp4", pictures)[1:])
    assert moved[0, :2] == pytest.approx([6, 0], abs=1)
