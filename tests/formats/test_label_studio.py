"""Label Studio's frame numbers, addresses and results, as its player and server treat them."""

import json
from fractions import Fraction
from pathlib import Path
from urllib.parse import unquote

import av
import numpy as np
import pytest

from stvgbert.datasets.records import write_records
from tests.factories import make_video
from tests.formats.makers import attempt, keyframe, record, save, task

TICK = {"type": "choices", "value": {"choices": ["absent"]}}


def first_track(path):
    return json.loads(path.read_text())[0]["predictions"][0]["result"][0]["value"]


@pytest.mark.parametrize(
    "times", [(None, None), (30 / 30, 58 / 30), (1.03, 1.97), (1.0, 1.93), (1.033, 1.967)]
)
@pytest.mark.parametrize(("fps", "span"), [(30, (30, 59)), (60, (60, 118))])
def test_the_rate_of_script_made_predictions(tmp_path, load, times, fps, span):
    video = make_video(tmp_path / "a.mp4", frames=3 * fps, fps=fps)
    keys = keyframe(31, time=times[0]), keyframe(59, time=times[1], enabled=False)
    path = save(tmp_path / "t.json", task(attempt(*keys, framesCount=90, duration=3.0)))
    assert load(path, "label-studio", "--videos", video)[0][0].span == span


def test_a_keyframe_belongs_to_the_frame_on_screen_and_not_the_nearest(tmp_path, load):
    video = make_video(tmp_path / "a.mp4", fps=30)
    # Number 4 is at 3/24 s, three quarters of the way through frame 3.
    path = save(tmp_path / "t.json", task(attempt(keyframe(4, enabled=False))))
    assert load(path, "label-studio", "--videos", video)[0][0].start_frame == 3


def make_late_video(path):
    """75 frames at 25 fps, which start 0.4 s after the sound."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream("libx264", 25, width=64, height=48)
        sound = container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 27200), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence))
        for number in range(75):
            frame = av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), "rgb24")
            frame.pts, frame.time_base = number + 10, Fraction(1, 25)
            container.mux(picture.encode(frame))
        container.mux(picture.encode())
    return path


def test_a_picture_that_starts_after_the_sound(tmp_path, load, export, refusal):
    video = make_late_video(tmp_path / "late.mkv")
    drawn = attempt(keyframe(26, 25), keyframe(50, 25, enabled=False), framesCount=85, duration=3.4)
    (label,), _ = load(save(tmp_path / "t.json", task(drawn)), "label-studio", "--videos", video)
    assert label.span == (15, 40)
    path = export([label.replace(video=video.name)], "label-studio", "back.json")
    track = first_track(path)
    assert ([key["frame"] for key in track["sequence"]], track["framesCount"]) == ([26, 50], 85)
    video.unlink()
    assert "--videos" in refusal(path, "label-studio")


def test_repeated_timestamps_keep_the_rate_and_the_boxes(tmp_path, load, export):
    times = [frame / 25 for frame in range(10)]
    times[5] = times[4] + 0.001
    make_video(tmp_path / "videos/hall.mp4", times=times)
    boxes = [[frame % 3 * 5, 0, 30, 30] for frame in range(6)]
    path = export([record(end_frame=8, boxes=boxes, fps=None)], "label-studio", "t.json")
    assert json.loads(path.read_text())[0]["data"]["fps"] == 25
    (back,), _ = load(path, "label-studio")
    assert (back.span, back.boxes.tolist()) == ((2, 8), boxes)


@pytest.mark.parametrize(
    "address", ["/data/local-files/?d=clips%5Cyard.mp4", "/data/upload/3%5C0a1b2c3d-yard.mp4"]
)
def test_addresses_from_a_server_on_windows(tmp_path, load, address):
    clips = make_video(tmp_path / "clips/yard.mp4").parent
    path = save(tmp_path / "t.json", task(attempt(keyframe(1)), video=address))
    assert load(path, "label-studio", "--videos", clips)[0][0].video == "../clips/yard.mp4"


@pytest.mark.parametrize("name", ["hall #1.mp4", "deep/hall.mp4", "../elsewhere/hall.mp4"])
def test_videos_lie_in_a_storage_strictly_below_the_document_root(tmp_path, cli, name):
    clips, out = tmp_path / "clips", tmp_path / "t.json"
    write_records(clips / "annotations.jsonl", [record(video=name)])
    video = make_video(clips / name).resolve()
    said = cli("convert", clips, "--from", "tubes", "--to", "label-studio", "--out", out).err
    storage = tmp_path if name.startswith("..") else clips
    assert f"root is {storage.parent} and the storage is {storage}." in said
    address = json.loads(out.read_text())[0]["data"]["video"].partition("?d=")[2]
    assert Path(storage.parent, unquote(address)) == video


def test_predictions_that_are_only_ids_are_named(tmp_path, load):
    path = save(tmp_path / "t.json", [task() | {"predictions": [7]}])
    (query,), said = load(path, "label-studio")
    assert query.is_query and "submit them and export again: 1 (task 1)" in said


def test_absent_is_a_choice_that_a_drawn_box_overrides(tmp_path, load, export):
    absent = record().unanswered().replace(absent=True)
    tube_task, absent_task = json.loads(
        export([record(), absent.replace(id="two")], "label-studio", "t.json").read_text()
    )
    assert absent_task["predictions"][0]["result"][0].items() >= TICK.items()
    (box,) = tube_task["predictions"][0]["result"]
    tube_task["annotations"] = [{"result": [box, box, TICK]}]
    absent_task["annotations"] = [{"result": [box, TICK]}]
    path = save(tmp_path / "corrected.json", [tube_task, absent_task])
    assert load(path, "label-studio")[0] == [absent, record(id="two")]
