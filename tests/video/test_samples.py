"""Other people's awkward files, against a plain decode of every frame."""

import av
import numpy as np
import pytest

from stvgbert.video.decode import read_frames
from stvgbert.video.probe import probe, probe_by_decoding
from stvgbert.video.sampling import sample_frames

FRAME_COUNTS = {
    "asl_walk.mkv": 89,
    "rabbit320.webm": 234,
    "no_duration.webm": 74,
    "var_fps_video.mp4": 300,
    "video_90.mov": 3,
    "video_180.mov": 3,
    "av1_video.mkv": 125,
    "h265_10bits.mp4": 30,
    "carphone_pristine.mp4": 120,
    "bikes.mp4": 250,
    "one-by-one-person-detection.mp4": 1394,
}
SIDE = 32


@pytest.mark.parametrize("name", FRAME_COUNTS)
def test_count_and_sampled_frames(name, shared):
    path = shared / "samples" / "videos" / name
    video = probe(path)
    assert video.frame_count == probe_by_decoding(path).frame_count == FRAME_COUNTS[name]
    assert (np.diff(video.times) >= 0).all()
    sampled = dict(read_frames(video, sample_frames(video.times, 5)[:40], (SIDE, SIDE), 1))
    with av.open(path) as container:
        for index, frame in zip(range(max(sampled) + 1), container.decode(video=0), strict=False):
            if index in sampled:
                plain = frame.reformat(SIDE, SIDE, "rgb24", interpolation="AREA").to_ndarray()
                np.testing.assert_array_equal(sampled[index], np.rot90(plain, frame.rotation // 90))
