import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.datasets.inspection import inspect_videos
from stvgbert.errors import StvgbertError
from stvgbert.video.decode import read_frames
from stvgbert.video.packed import PackedFrames
from stvgbert.video.probe import VideoError, probe, probe_by_decoding
from stvgbert.video.render import render
from stvgbert.video.truncation import EBML, SEGMENT, is_incomplete
from tests.factories import make_video, read_number

CONTAINERS = {
    "index-last.mp4": {},
    "index-first.mp4": {"container_options": {"movflags": "faststart"}},
    "a.mkv": {},
    "a.webm": {"codec": "libvpx"},
    "a.avi": {"codec": "mpeg4"},
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_file_cut_anywhere_never_passes_for_whole(name, tmp_path):
    path = make_video(tmp_path / name, 60, **CONTAINERS[name])
    whole = path.read_bytes()
    with av.open(path) as container:
        packet_starts = [packet.pos for packet in container.demux() if packet.size]
    for length in [0, 30, len(whole) // 2, *packet_starts[1::17], packet_starts[-1] + 3]:
        path.write_bytes(whole[:length])
        with pytest.raises(VideoError, match=name):
            probe_by_decoding(path)
        if name == "index-last.mp4" or length < packet_starts[1]:
            with pytest.raises(VideoError, match=name):
                probe(path)
        else:
            video = probe(path)
            assert video.damage and 0 < len(list(read_frames(video))) == video.frame_count <= 60


@pytest.mark.parametrize("name", ["index-first.mp4", "a.mkv", "a.webm"])
def test_a_download_that_reserved_its_space_and_stopped(name, tmp_path):
    path = make_video(tmp_path / name, 60, **CONTAINERS[name])
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 3 // 4].ljust(len(whole), b"\0"))
    with pytest.raises(VideoError, match=name):
        probe_by_decoding(path)


@given(st.sampled_from([b"RIFF", EBML, EBML + b"\x80" + SEGMENT]), st.binary(max_size=40))
def test_any_header_gets_a_verdict(tmp_path_factory, start, rest):
    path = tmp_path_factory.getbasetemp() / "header"
    path.write_bytes(start + rest)
    assert is_incomplete(path) in (True, False)


def test_a_live_recording_with_no_stated_length_is_sound(tmp_path):
    path = make_video(tmp_path / "a.webm", 12, codec="libvpx", container_options={"live": "1"})
    assert probe_by_decoding(path).frame_count == 12


def test_damage_inside_a_file_shows_on_decoding(tmp_path):
    path = make_video(tmp_path / "a.mp4", 60)
    with av.open(path) as container:
        start = [packet.pos for packet in container.demux()][30]
    content = bytearray(path.read_bytes())
    content[start : start + 200] = bytes(200)
    path.write_bytes(content)
    with pytest.raises(VideoError, match="download it again"):
        probe_by_decoding(path)
    video = probe(path)
    assert 30 <= len(list(read_frames(video))) == video.frame_count < 60


def lost_packet(folder):
    """Frame 33 is missing, and the transport stream's counter shows it."""
    path = make_video(folder / "a.ts", 60, 25, options={"x264-params": "keyint=1"})
    with av.open(path) as container:
        starts = [packet.pos for packet in container.demux()]
    content = path.read_bytes()
    path.write_bytes(content[: starts[33]] + content[starts[34] :])
    return path, [*range(33), *range(34, 60)]


def power_cut(folder):
    """The last fragment stops in the middle of frame 45."""
    path = make_video(
        folder / "a.mp4",
        60,
        options={"x264-params": "keyint=20:bframes=0:scenecut=0"},
        container_options={"movflags": "frag_keyframe+empty_moov"},
    )
    with av.open(path) as container:
        packet = list(container.demux())[45]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size // 2])
    return path, list(range(45))


@pytest.mark.parametrize("make", [lost_packet, power_cut])
def test_the_frames_that_decode_are_used_with_a_message(make, tmp_path, capsys):
    path, expected = make(tmp_path)
    video = probe(path)
    assert f"Using the {len(expected)} frames that decode" in capsys.readouterr().err
    assert [read_number(picture) for _, picture in read_frames(video)] == expected
    assert read_number(next(read_frames(video, [40]))[1]) == expected[40]
    render(video, tmp_path / "out.mp4", [])
    assert probe(tmp_path / "out.mp4").frame_count == len(expected)
    sound, faults = inspect_videos(tmp_path, [path.name], None)
    assert not sound and "labels may not match its frames" in faults[path.name]


def test_files_that_are_no_video(tmp_path):
    (tmp_path / "text.mp4").write_text("<html>Not found</html>")
    with av.open(tmp_path / "sound.mp4", "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux(stream.encode(silence) + stream.encode())
    (tmp_path / "folder.mp4").mkdir()
    for name in ("text.mp4", "sound.mp4", "folder.mp4", "absent.mp4"):
        with pytest.raises(VideoError, match=name):
            probe(tmp_path / name)


def test_a_damaged_packed_file_names_its_remedy(tmp_path):
    (tmp_path / "a.zip").write_bytes(b"PK")
    with pytest.raises(StvgbertError, match="Delete it"):
        PackedFrames(tmp_path / "a.zip")
