from fractions import Fraction

import av
import numpy as np
import pytest

from stvgbert.errors import StvgbertError
from stvgbert.tube import Tube
from stvgbert.video.decode import read_frames
from stvgbert.video.encode import write_video
from stvgbert.video.lettering import MAX_LINES, letter
from stvgbert.video.probe import probe, probe_by_decoding
from stvgbert.video.render import (
    PREDICTIONS,
    TRUTH,
    Overlay,
    display_size,
    draw_boxes,
    render,
)
from tests.factories import make_video, numbered_picture, read_number

BOX = [40, 30, 56, 42]
TUBE = Tube.interpolate([0], [BOX], (2, 5))


def coloured(picture, colour):
    return np.abs(picture.astype(int) - colour).max(axis=-1) < 60


@pytest.mark.parametrize(
    ("kind", "aspect"),
    [
        ({}, 64 / 48),
        ({"rotation": 90}, 64 / 48),
        ({"times": [0.5, 0.54, 1.1, 1.11, 1.5, 1.9]}, 64 / 48),
        ({"size": (47, 65), "pix_fmt": "yuv444p"}, 65 / 47),
        ({"pixel_aspect": Fraction(3, 2)}, 2),
        ({"pixel_aspect": Fraction(2), "rotation": 270}, 32 / 48),
    ],
)
def test_the_box_is_in_its_place_on_its_frames(kind, aspect, tmp_path):
    video = probe(make_video(tmp_path / "in.mp4", 6, **kind))
    render(video, tmp_path / "out.mp4", [Overlay("a man", TUBE, "truth")])
    drawn = probe_by_decoding(tmp_path / "out.mp4")
    np.testing.assert_allclose(drawn.times, video.times, atol=1e-3)
    height, width = display_size(video)
    assert drawn.width / height == pytest.approx(aspect, abs=0.01)
    for index, picture in read_frames(drawn):
        assert read_number(picture[:height]) == index
        rows, columns = np.nonzero(coloured(picture[:height], TRUTH))
        assert bool(len(rows)) == (2 <= index < 5)
        if len(rows):
            found = np.array([columns.min(), rows.min(), columns.max(), rows.max()])
            scale = [video.width / width, video.height / height] * 2
            np.testing.assert_allclose(found * scale, BOX, atol=0.6)


def test_the_timeline_shows_spans_and_a_moving_playhead(tmp_path):
    video = probe(make_video(tmp_path / "in.mp4", 8))
    overlays = [Overlay("", (0, 2), "truth"), Overlay("", (4, 8)), Overlay("", Tube.empty())]
    render(video, tmp_path / "out.mp4", overlays)
    top = display_size(video)[0]
    lanes = [picture[top:, 76:] for _, picture in read_frames(probe(tmp_path / "out.mp4"))]
    true, predicted = (coloured(lanes[3], c).any(axis=0) for c in (TRUTH, PREDICTIONS[0]))
    assert predicted.sum() == pytest.approx(2 * true.sum(), abs=8)
    assert np.flatnonzero(true).max() < np.flatnonzero(predicted).min()
    playheads = [(picture.min(axis=-1) > 150).sum(axis=0).argmax() for picture in lanes]
    np.testing.assert_allclose(np.diff(playheads), true.sum() / 2, atol=4)


def test_a_segment_is_rendered_alone(tmp_path):
    video = probe(make_video(tmp_path / "in.mp4", 30))
    overlay = Overlay("a man", Tube.interpolate([0], [BOX], (22, 24)), "truth")
    render(video, tmp_path / "out.mp4", [overlay], (21, 25))
    drawn, top = probe(tmp_path / "out.mp4"), display_size(video)[0]
    np.testing.assert_allclose(drawn.times, np.arange(5) / 10)
    pictures = [picture for _, picture in read_frames(drawn)]
    assert [read_number(picture[:top]) for picture in pictures] == [21, 22, 23, 24]
    assert [coloured(picture[:top], TRUTH).any() for picture in pictures] == [0, 1, 1, 0]
    lane = coloured(pictures[0][top:, 76:], TRUTH).any(axis=0)
    assert lane.mean() == pytest.approx(0.5, abs=0.03)
    with pytest.raises(StvgbertError, match="holds none of the 30 frames"):
        render(video, tmp_path / "out.mp4", [], (30, 40))


def test_browsers_can_play_what_is_written(tmp_path):
    write_video(tmp_path / "a.mp4", [numbered_picture(n, (47, 65)) for n in range(3)], 29.97)
    content = (tmp_path / "a.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(tmp_path / "a.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 66, 48)


def test_the_source_is_never_overwritten(tmp_path):
    video = probe(make_video(tmp_path / "in.mp4", 2))
    with pytest.raises(StvgbertError, match="is an input"):
        render(video, tmp_path / "in.mp4", [])


def test_boxes_scale_to_a_smaller_picture_and_leave_it_untouched():
    picture = np.zeros((50, 100, 3), np.uint8)
    drawn = draw_boxes(picture, [([40, 40, 1e12, 80], TRUTH)], (100, 400))
    assert not picture.any()
    assert tuple(drawn[20, 50]) == tuple(drawn[30, 10]) == tuple(drawn[30, 99]) == TRUTH
    assert not drawn[30, 50].any()


@pytest.mark.parametrize("text", ["the man in red " * 4, "Ж" * 40, "رجل يمشي " * 8, "$\\x$ " * 12])
def test_text_wraps_inside_its_width(text, capsys):
    ink = letter(text, 200, 14)
    assert len(ink) >= 2 * len(letter("x", 200, 14))
    assert ink[-20:].any() and not ink[:, -1].any()
    assert capsys.readouterr().err == ""


def test_endless_text_is_cut_and_a_character_without_a_font_is_named(capsys):
    assert len(letter("word " * 5000, 100, 10)) == (MAX_LINES + 1) * 14
    letter("a \U00012500", 100, 10)
    assert "No installed font has" in capsys.readouterr().err
