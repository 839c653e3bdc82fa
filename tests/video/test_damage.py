import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.errors import StvgbertError
from stvgbert.video.packed import PackedFrames
from stvgbert.video.probe import VideoError, probe, probe_by_decoding
from stvgbert.video.truncation import EBML, SEGMENT, is_incomplete
from tests.factories import make_video

CONTAINERS = {
    "index-last.mp4": {},
    "index-first.mp4": {"container_options": {"movflags": "faststart"}},
    "a.mkv": {},
    "a.webm": {"codec": "libvpx"},
    "a.avi": {"codec": "mpeg4"},
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_file_cut_anywhere_is_refused(name, tmp_path):
    path = make_video(tmp_path / name, 60, **CONTAINERS[name])
    whole = path.read_bytes()
    with av.open(path) as container:
        packet_starts = [packet.pos for packet in container.demux() if packet.size]
    for length in [0, 30, len(whole) // 2, *packet_starts[1::17], packet_starts[-1] + 3]:
        path.write_bytes(whole[:length])
        for check in (probe, probe_by_decoding):
            with pytest.raises(VideoError, match=name):
                check(path)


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
