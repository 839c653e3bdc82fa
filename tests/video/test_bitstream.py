import pytest

from stvgbert.video.bitstream import stream_digest
from tests.factories import make_video
from tests.video.test_indexing import KINDS, remux


@pytest.mark.parametrize(
    ("name", "suffixes"),
    [
        ("b-frames.mp4", [".mkv", ".mov", ".ts", ".m2ts", ".flv", ".h264"]),
        ("b-frames.ts", [".mp4", ".mkv"]),
        ("hevc.mp4", [".mkv", ".ts"]),
        ("vp9.webm", [".mkv", ".mp4"]),
        ("mjpeg.avi", [".mov", ".mkv"]),
    ],
)
def test_the_digest_follows_the_pictures_and_not_the_container(name, suffixes, tmp_path):
    path = make_video(tmp_path / name, **KINDS[name])
    copies = [remux(path, tmp_path / f"copy{suffix}") for suffix in suffixes]
    assert {stream_digest(copy) for copy in copies} == {stream_digest(path)}
    other = make_video(tmp_path / f"other-{name}", shade=40, **KINDS[name])
    assert stream_digest(other) != stream_digest(path)


def test_frames_that_only_one_container_can_hide_make_no_difference(tmp_path):
    whole = make_video(tmp_path / "whole.mp4", **KINDS["b-frames.mp4"])
    cut = remux(whole, tmp_path / "cut.mp4", hide_frames=6)
    assert stream_digest(cut) == stream_digest(remux(cut, tmp_path / "cut.mkv"))
