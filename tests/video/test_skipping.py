"""Long stretches with no wanted frame are not decoded."""

import pytest

from stvgbert.video import decode
from stvgbert.video.container import open_video
from stvgbert.video.probe import probe
from tests.factories import make_video, read_number
from tests.video.test_indexing import KINDS

COUNT = 150
NAMES = ["b-frames.mp4", "b-frames.mkv", "open-gop.mp4", "open-gop.mkv", "hevc.mp4"]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", NAMES)
def test_far_apart_frames_equal_those_of_a_whole_pass(name, threads, tmp_path, monkeypatch):
    video = probe(make_video(tmp_path / name, COUNT, **KINDS[name]))
    every = dict(decode.read_frames(video))
    monkeypatch.delattr(decode, "_decode_from_start")
    for first in range(17):
        frames = [first, first + 1, first + 50, first + 90, COUNT - 1]
        found = dict(decode.read_frames(video, frames, threads=threads))
        assert list(found) == frames
        assert all((found[frame] == every[frame]).all() for frame in frames)


def test_only_the_groups_with_a_wanted_frame_reach_the_decoder(tmp_path):
    video = probe(make_video(tmp_path / "clip.mp4", COUNT, **KINDS["b-frames.mp4"]))
    with open_video(video.path) as (container, stream):
        needed = decode._needed_packets(container.demux(stream), set(video.pts[[3, 147]].tolist()))
        assert sum(bool(packet.size) for packet, _ in needed) <= 16


def test_keyframes_that_are_no_whole_picture_are_not_started_from(tmp_path):
    options = {"x264-params": "intra-refresh=1:keyint=20:bframes=0:scenecut=0"}
    video = probe(make_video(tmp_path / "clip.mp4", COUNT, options=options))
    frames = [2, 61, 122]
    assert [read_number(picture) for _, picture in decode.read_frames(video, frames)] == frames
