"""Streams as cameras and recorders leave them: wrapped, joined, or without real keyframes."""

from fractions import Fraction

import av
import numpy as np
import pytest

from stvgbert.video.decode import read_frames
from stvgbert.video.probe import VideoError, probe, probe_by_decoding
from tests.factories import make_video, numbered_picture
from tests.video.test_indexing import B_FRAMES, HEVC, numbers


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(("codec", "options"), [("libx264", B_FRAMES), ("libx265", HEVC)])
def test_timestamps_in_decoding_order(codec, options, suffix, tmp_path):
    source = make_video(tmp_path / "source.mp4", 40, 25, codec=codec, options=options)
    path = tmp_path / f"wrapped{suffix}"
    with av.open(source) as reader, av.open(path, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for index, packet in enumerate(one for one in reader.demux() if one.size):
            packet.pts = packet.dts = index * packet.duration
            packet.stream = stream
            writer.mux(packet)
    for video in (probe(path), probe_by_decoding(path)):
        assert (video.frame_count, video.fps) == (40, 25)
        for frames in (range(40), range(0, 40, 5), [21]):
            assert numbers(video, frames) == [(frame, frame) for frame in frames]


def part(path, frames, start):
    """An MPEG-TS file of these numbered frames at 25 fps, whose clock starts at frame `start`."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, B_FRAMES, width=64, height=48)
        for pts, number in enumerate(frames, start):
            frame = av.VideoFrame.from_ndarray(numbered_picture(number), "rgb24")
            frame.pts, frame.time_base = pts, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path.read_bytes()


@pytest.mark.parametrize("second_start", [10, 25, 50, 9000], ids=["again", "back", "on", "later"])
def test_recordings_joined_end_to_end_play_on(second_start, tmp_path, capsys):
    path = tmp_path / "joined.ts"
    path.write_bytes(part(path, range(40), 10) + part(path, range(40, 75), second_start))
    for video in (probe(path), probe_by_decoding(path)):
        np.testing.assert_allclose(video.times, np.arange(76) / 25)
        assert numbers(video, [0, 39, 40, 74]) == [(frame, frame) for frame in (0, 39, 40, 74)]
    assert capsys.readouterr().err == ""


def test_frames_lost_before_a_keyframe_are_not_taken_for_a_join(tmp_path):
    path = tmp_path / "a.ts"
    path.write_bytes(part(path, range(37), 10) + part(path, range(40, 75), 50))
    with pytest.raises(VideoError, match="cannot be decoded in full"):
        probe_by_decoding(path)


@pytest.mark.parametrize(("name", "pause"), [("a.ts", 5), ("a.mp4", 60), ("a.mkv", 60)])
def test_a_pause_is_kept(name, pause, tmp_path):
    times = np.arange(20) / 10 + pause * (np.arange(20) >= 10)
    np.testing.assert_allclose(probe(make_video(tmp_path / name, times=times)).times[:-1], times)


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", {"x264-params": "intra-refresh=1:keyint=12:bframes=0:scenecut=0"}),
        ("libx265", {"x265-params": "log-level=none:intra-refresh=1:keyint=12:pools=none"}),
    ],
)
def test_any_frame_can_be_read_without_a_keyframe_after_the_first(codec, options, tmp_path):
    video = probe(make_video(tmp_path / "a.mp4", 40, size=(64, 192), codec=codec, options=options))
    for index, picture in list(read_frames(video))[::2]:
        np.testing.assert_array_equal(next(read_frames(video, [index]))[1], picture)
