"""Every frame shows its own number, so a wrong index cannot hide."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from stvgbert.video.decode import read_frames
from stvgbert.video.packed import PackedFrames, pack_frames
from stvgbert.video.probe import probe, probe_by_decoding
from stvgbert.video.sampling import sample_frames
from stvgbert.video.settings import FrameSettings
from tests.factories import make_video, read_number

COUNT = 60
B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:b-pyramid=normal:keyint=16:scenecut=0"}
OPEN_GOP = {"x264-params": "bframes=3:b-adapt=0:open-gop=1:keyint=14:scenecut=0:repeat-headers=1"}
HEVC = {"x265-params": "log-level=none:keyint=14:bframes=3:b-adapt=0:scenecut=0:pools=none"}
UNEVEN = np.cumsum(np.random.default_rng(0).choice([0.01, 0.04, 0.5], COUNT)).round(3)
KINDS = {
    "b-frames.mp4": {"options": B_FRAMES, "fps": 25},
    "b-frames.mkv": {"options": B_FRAMES, "fps": Fraction(30000, 1001)},
    "b-frames.avi": {"options": B_FRAMES},
    "b-frames.ts": {"options": B_FRAMES, "fps": 25},
    "b-frames.flv": {"options": B_FRAMES, "fps": 25},
    "bare.h264": {"options": B_FRAMES, "fps": 25},
    "open-gop.mp4": {"options": OPEN_GOP, "fps": 60},
    "open-gop.mkv": {"options": OPEN_GOP, "fps": 24},
    "fragmented.mp4": {"options": B_FRAMES, "container_options": {"movflags": "frag_keyframe"}},
    "interlaced.mp4": {"options": {"x264-params": "interlaced=1"}, "size": (64, 64)},
    "hevc.mp4": {"codec": "libx265", "options": HEVC, "size": (64, 64)},
    "hevc-10-bit.mkv": {"codec": "libx265", "options": HEVC, "pix_fmt": "yuv420p10le"},
    "h264-10-bit.mp4": {"pix_fmt": "yuv420p10le"},
    "vp8.webm": {"codec": "libvpx"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"cpu-used": "8"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}, "fps": 25},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "late-start.mp4": {"times": 3.3 + np.arange(COUNT) / 10},
    "late-start.mkv": {"times": 3.3 + np.arange(COUNT) / 10},
    "variable-rate.mp4": {"times": UNEVEN, "options": B_FRAMES},
    "variable-rate.webm": {"times": UNEVEN, "codec": "libvpx"},
    "slow.mp4": {"fps": 2},
    "odd.mp4": {"size": (47, 65), "pix_fmt": "yuv444p"},
    "odd.webm": {"size": (47, 65), "codec": "libvpx"},
}


def numbers(video, frames=None, size=None):
    return [(index, read_number(picture)) for index, picture in read_frames(video, frames, size, 1)]


@pytest.mark.parametrize("name", KINDS)
def test_any_choice_of_frames_gives_those_frames(name, tmp_path):
    path = make_video(tmp_path / name, COUNT, **KINDS[name])
    video = probe(path)
    assert (video.height, video.width) == KINDS[name].get("size", (48, 64))
    assert video.frame_count == COUNT
    np.testing.assert_allclose(probe_by_decoding(path).times, video.times)
    times = KINDS[name].get("times", np.arange(COUNT) / float(KINDS[name].get("fps", 10)))
    np.testing.assert_allclose(video.times[:-1], times - times[0], atol=0.002)
    choices = [range(COUNT), sample_frames(video.times, 5), range(13, COUNT, 7)]
    for frames in choices + [[frame] for frame in (0, 13, 14, 15, 16, 27, COUNT - 1)]:
        assert numbers(video, list(frames)) == [(frame, frame) for frame in frames]


def remux(source, target, skip_packets=0, hide_frames=0):
    """Cut without encoding again, as `ffmpeg -ss ... -c copy` does."""
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        packets = [packet for packet in reader.demux(video=0) if packet.size]
        for packet in packets[skip_packets:]:
            shift = hide_frames * packet.duration
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            writer.mux(packet)
    return target


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path):
    whole = make_video(tmp_path / "whole.mp4", COUNT, options=B_FRAMES)
    path = remux(whole, tmp_path / "cut.mp4", hide_frames=6)
    assert probe(path).frame_count == probe_by_decoding(path).frame_count == COUNT - 6
    assert numbers(probe(path), [0, 1, 11, 53]) == [(0, 6), (1, 7), (11, 17), (53, 59)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize(("options", "skip"), [(B_FRAMES, 5), (OPEN_GOP, 13)])
def test_a_cut_between_keyframes_counts_only_frames_that_show(suffix, options, skip, tmp_path):
    whole = make_video(tmp_path / "whole.mp4", COUNT, options=options)
    path = remux(whole, tmp_path / f"cut{suffix}", skip_packets=skip)
    video = probe(path)
    assert probe_by_decoding(path).frame_count == video.frame_count
    first = COUNT - video.frame_count
    assert first in (14, 16)
    assert numbers(video, [0, 9, 30]) == [(frame, first + frame) for frame in (0, 9, 30)]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_pictures_come_upright(rotation, mirrored, tmp_path):
    video = probe(make_video(tmp_path / "a.mov", 4, rotation=rotation, mirrored=mirrored))
    assert (video.height, video.width) == (48, 64)
    assert numbers(video, [1, 3]) == [(1, 1), (3, 3)]
    assert next(read_frames(video, size=(32, 96)))[1].shape == (32, 96, 3)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_video_shorter_than_a_step_has_one_sample(count, tmp_path):
    video = probe(make_video(tmp_path / "a.mp4", count, fps=30))
    assert (video.frame_count, video.fps) == (count, pytest.approx(30))
    assert numbers(video, sample_frames(video.times, 5)) == [(0, 0)]


@pytest.mark.parametrize(
    "name", ["a b/видео 视频.MP4", "-dash.mp4", "a:b.mp4", "100%d.mp4", "#?.mp4"]
)
def test_awkward_paths(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert numbers(probe(make_video(Path(name), 4)), [2]) == [(2, 2)]


def test_tags_that_are_not_utf8(tmp_path):
    path = make_video(tmp_path / "a.mp4", 4)
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert numbers(probe(path), [2]) == [(2, 2)]


def test_a_replaced_file_is_probed_again(tmp_path):
    assert probe(make_video(tmp_path / "a.mp4", 4)).frame_count == 4
    assert probe(make_video(tmp_path / "a.mp4", 7)).frame_count == 7


@pytest.mark.parametrize(
    ("fps", "expected"),
    [
        (25, range(0, 30, 5)),
        (30, range(0, 30, 6)),
        (2, range(30)),
        (24, [0, 5, 10, 14, 19, 24, 29]),
    ],
)
def test_packed_frames_know_their_native_index(fps, expected, tmp_path):
    source = make_video(tmp_path / "a.mp4", 30, fps, options=B_FRAMES, rotation=90)
    pack_frames(source, tmp_path / "a.zip", FrameSettings(size=(32, 64)))
    packed = PackedFrames(tmp_path / "a.zip")
    assert packed.frames.tolist() == list(expected)
    pictures = packed.read([3, 0, 3])
    assert pictures.shape == (3, 32, 64, 3)
    assert [read_number(picture) for picture in pictures] == [expected[i] for i in (3, 0, 3)]


def test_threads_read_the_same_and_different_videos_at_once(tmp_path):
    names = ["b-frames.mp4", "b-frames.ts", "vp8.webm"]
    paths = [make_video(tmp_path / name, COUNT, **KINDS[name]) for name in names]
    pack_frames(paths[0], tmp_path / "a.zip", FrameSettings(fps=25, size=(32, 64)))
    packed = PackedFrames(tmp_path / "a.zip")

    def read(job):
        frames = list(range(job, COUNT, 3))
        decoded = numbers(probe(paths[job % 3]), frames, (32 + 2 * job, 64))
        assert decoded == [(frame, frame) for frame in frames]
        assert [read_number(picture) for picture in packed.read(frames)] == frames

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(read, range(24)))
