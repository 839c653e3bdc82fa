import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stvgbert.proposals.camera import CameraMotion
from stvgbert.proposals.cleanup import clean, reconnect, remove_duplicates, smooth
from stvgbert.proposals.settings import TrackingSettings
from stvgbert.proposals.track import Track
from stvgbert.proposals.tracker import Tracker

LOOKS = np.eye(4)


def box(x, y=0):
    return [x, y, x + 40, y + 100]


def follow(frames, camera=None, tracker=None):
    """Each frame lists (x, who, score). Returns every track's identities, step by step."""
    tracker, seen = tracker or Tracker(TrackingSettings()), []
    for number, found in enumerate(frames):
        xs, who, scores = np.reshape(found, (-1, 3)).T
        boxes = np.reshape([box(x) for x in xs], (-1, 4))
        motion = camera and camera(number)
        tracker.update(number * 5, number / 5, boxes, scores, LOOKS[who.astype(int)], motion)
        seen += who.astype(int).tolist()
    return [[seen[index] for index in track.detections] for track in tracker.finish()]


def track_of(steps, xs, score=1.0):
    steps = np.array(steps)
    boxes = np.array([box(x) for x in np.broadcast_to(xs, steps.shape)], float)
    return Track(steps * 5, steps / 5, boxes, np.full(len(steps), score), steps)


def test_people_who_meet_and_turn_back_keep_their_identities():
    gaps = [60, 45, 30, 15, 2, 15, 30, 45, 60]
    frames = [[(200 - gap, 0, 1), (200 + gap, 1, 1)] for gap in gaps]
    assert follow(frames) == [[0] * 9, [1] * 9]


def test_a_track_survives_an_occlusion_but_not_a_long_absence():
    def hidden_for(samples):
        shown = [*range(5), *range(5 + samples, 10 + samples)]
        return follow([[(15 * n, 0, 1)] if n in shown else [] for n in range(10 + samples)])

    assert hidden_for(6) == [[0] * 10]
    assert hidden_for(20) == [[0] * 5] * 2


def test_a_stranger_in_the_same_place_starts_a_new_track():
    assert follow([[(50, 0, 1)]] * 4 + [[(50, 1, 1)]] * 4) == [[0] * 4, [1] * 4]


def test_weak_detections_continue_tracks_and_never_start_them():
    frames = [[(0, 0, 1 if n < 3 else 0.5), (300, 1, 0.5)] for n in range(6)]
    assert follow(frames) == [[0] * 6]


def test_a_lone_detection_counts_only_in_a_scene_of_one_sample():
    assert follow([[], [(0, 0, 1)], []]) == []
    assert follow([[(0, 0, 1)]]) == [[0]]


def test_no_track_continues_into_the_next_scene():
    tracker = Tracker(TrackingSettings())
    for scene in range(2):
        for number in range(3 * scene, 3 * scene + 3):
            tracker.update(number, number / 5, np.array([box(0)], float), np.ones(1), LOOKS[:1])
        (track,) = tracker.finish()
        assert track.detections.tolist() == [3 * scene, 3 * scene + 1, 3 * scene + 2]


def test_camera_motion_carries_tracks_through_a_jolt():
    frames = [[(0 if n < 4 else 150, 0, 1)] for n in range(8)]
    assert len(follow(frames)) == 2
    assert len(follow(frames, lambda n: np.array([[1, 0, 150 * (n == 4)], [0, 1, 0.0]]))) == 1


def test_camera_motion_is_measured_in_the_pictures_pixels():
    noise = np.random.default_rng(0).integers(0, 255, (30, 50, 3), np.uint8)
    world, camera = cv2.resize(noise, (700, 420), interpolation=cv2.INTER_CUBIC), CameraMotion()
    assert camera(world[10:370, 30:670]) is None
    motion = camera(world[16:376, 10:650])
    assert motion == pytest.approx(np.array([[1, 0, 20], [0, 1, -6]]), abs=0.5)


@given(
    st.lists(
        st.lists(
            st.tuples(st.integers(0, 150), st.integers(0, 3), st.sampled_from([0.5, 1])), max_size=3
        ),
        max_size=8,
    )
)
def test_tracks_run_forward_and_share_no_detection(frames):
    settings = TrackingSettings()
    tracker = Tracker(settings)
    for number, found in enumerate(frames):
        xs, who, scores = np.reshape(found, (-1, 3)).T
        boxes = np.reshape([box(x) for x in xs], (-1, 4))
        tracker.update(number, number / 5, boxes, scores, LOOKS[who.astype(int)])
    tracks = clean(tracker.finish(), settings)
    used = [index for track in tracks for index in track.detections]
    assert len(used) == len(set(used))
    assert all((np.diff(t.frames) > 0).all() and np.isfinite(t.boxes).all() for t in tracks)


def test_only_a_covered_track_is_a_duplicate():
    long, copy = track_of(range(10), 0), track_of(range(2, 8), 3)
    beside, later = track_of(range(10), 35), track_of(range(8, 20), 0)
    assert remove_duplicates([copy, long, beside, later], 0.6) == [long, beside, later]


def test_broken_tracks_are_reconnected():
    parts = [track_of(range(6), 0), track_of(range(4, 9), 4), track_of(range(10, 14), 8)]
    elsewhere, much_later = track_of(range(14, 18), 200), track_of(range(30, 34), 8)
    joined, *others = reconnect([*parts, elsewhere, much_later], 0.4)
    assert joined.detections.tolist() == [*range(9), *range(10, 14)]
    assert [track.frames[0] for track in others] == [70, 150]


def test_smoothing_calms_jitter_and_leaves_steady_motion_alone():
    steps = np.array([*range(8), *range(14, 22)])
    steady = track_of(steps, 12.0 * steps)
    assert smooth(steady, 0.2).boxes == pytest.approx(steady.boxes)
    shaky = track_of(range(12), [5, -5] * 6)
    assert np.abs(smooth(shaky, 0.2).boxes[2:-2, 0]).max() < 1
    assert smooth(shaky, 0).boxes == pytest.approx(shaky.boxes)


def test_a_tube_reaches_halfway_to_the_next_sample_or_to_its_scenes_edge():
    sampled = np.arange(0, 60, 5)
    track = track_of([2, 3, 5], [0, 10, 30])
    assert track.span(sampled, (6, 50)) == (6, 28)
    assert track.boxes_at(np.array([6, 20]))[:, 0].tolist() == [0, 20]
