"""A colour must read the same however the file stores it."""

import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange

from stvgbert.video.colour import HLG, PQ
from stvgbert.video.decode import read_frames
from stvgbert.video.probe import VideoError, probe, probe_by_decoding

BT709_TO_BT2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)


@pytest.mark.parametrize("levels", [ColorRange.MPEG, ColorRange.JPEG])
def test_colours_follow_the_files_own_matrix_and_range(levels, tmp_path):
    colour, bt709 = (200, 60, 30), 1
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48, pix_fmt="yuv420p")
        stream.codec_context.colorspace, stream.codec_context.color_range = bt709, levels
        frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), colour, np.uint8), "rgb24")
        frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range=levels)
        container.mux(stream.encode(frame) + stream.encode())
    _, picture = next(read_frames(probe(tmp_path / "a.mp4")))
    np.testing.assert_allclose(picture[20, 20], colour, atol=4)


def flat_video(path, signal, pix_fmt, **tags):
    """One frame of this R'G'B' signal, from 0 to 1, stored with BT.2020's matrix."""
    red, _, blue = signal
    luma = np.dot(signal, [0.2627, 0.6780, 0.0593])
    codes = [16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8814, 128 + 224 * (red - luma) / 1.4746]
    scale, dtype = (4, np.uint16) if "10" in pix_fmt else (1, np.uint8)
    frame = av.VideoFrame(64, 48, pix_fmt)
    for plane, code in zip(frame.planes, codes, strict=True):
        np.frombuffer(plane, dtype)[:] = round(code * scale)
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "libx264", 10, {"qp": "1"}, width=64, height=48, pix_fmt=pix_fmt
        )
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        container.mux(stream.encode(frame) + stream.encode())
    return path


def read_hdr(path, colour, transfer, gain=1):
    """Store a standard colour as HDR, as ITU-R BT.2408 maps it, and read it back."""
    nits = 203 * gain * BT709_TO_BT2020 @ (np.array(colour) / 255) ** 2.4
    if transfer == PQ:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000) ** (-0.2 / 1.2)
        upper = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    flat_video(path, signal, "yuv420p10le", colorspace=9, color_primaries=9, color_trc=transfer)
    return next(read_frames(probe(path), size=(24, 32)))[1][12, 16]


@pytest.mark.parametrize("transfer", [HLG, PQ])
@pytest.mark.parametrize("colour", [(200, 30, 30), (60, 170, 70), (40, 60, 200), (128, 128, 128)])
def test_hdr_reads_as_the_standard_picture_does(colour, transfer, tmp_path):
    np.testing.assert_allclose(read_hdr(tmp_path / "a.mov", colour, transfer), colour, atol=8)


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_highlights_keep_their_order_and_their_hue(transfer, tmp_path):
    whites = [read_hdr(tmp_path / f"{gain}.mov", [255] * 3, transfer, gain) for gain in (1, 2, 4)]
    assert 235 < whites[0].min() < whites[1].min() < whites[2].min()
    red, green, blue = read_hdr(tmp_path / "orange.mov", (255, 128, 60), transfer, 3) / 255
    np.testing.assert_allclose([green / red, blue / red], [128 / 255, 60 / 255], atol=0.03)


@pytest.mark.parametrize("matrix", range(1, 15))
def test_a_colour_matrix_is_either_read_or_named_when_probing(matrix, tmp_path):
    path = flat_video(
        tmp_path / "a.mp4", np.divide([200, 30, 30], 255), "yuv420p", colorspace=matrix
    )
    if matrix == 8 or matrix > 10:
        for check in (probe, probe_by_decoding):
            with pytest.raises(VideoError, match=f"colour matrix .*number {matrix}"):
                check(path)
    else:
        picture = next(read_frames(probe_by_decoding(path)))[1]
        np.testing.assert_allclose(picture[20, 20], (200, 30, 30), atol=4 if matrix > 8 else 16)
