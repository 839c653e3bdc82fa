"""From a video's keyframes to its tracks, scene by scene."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from stvgbert.index.crops import choose_crops
from stvgbert.index.tracking.keyframes import PICTURE_SIDE, Keyframe
from stvgbert.index.tracking.smoothing import SceneSteps, smooth_boxes, steps_in_view, travelled
from stvgbert.index.tracking.tracker import ObjectTracker
from stvgbert.index.tracks import IndexedTrack
from stvgbert.tube import Span
from stvgbert.video.decode import picture_size
from stvgbert.video.probe import Video
from stvgbert.video.sampling import span_of


def find_tracks(
    video: Video, keyframes: Iterable[Keyframe], crops_per_second: float
) -> list[IndexedTrack]:
    """With their crops chosen, but not yet encoded."""
    size = picture_size(video, PICTURE_SIDE)
    to_shares = 1 / np.tile(size[::-1], 2)
    tracks = []
    for bounds, scene, key_steps, trackers in _track_scenes(video, keyframes):
        objects = [(tracker.people, found) for tracker in trackers for found in tracker.finish()]
        crops = choose_crops(
            [(is_person, found.sightings) for is_person, found in objects], scene, crops_per_second
        )
        for (is_person, found), cropped in zip(objects, crops, strict=True):
            steps = steps_in_view(found.sightings, scene)
            boxes = smooth_boxes(found.sightings, scene, steps, found.in_crowd)
            chances = np.diff(np.searchsorted(key_steps, [steps.start, steps.stop]))[0]
            tracks.append(
                IndexedTrack(
                    span=span_of(scene.frames, steps.start, steps.stop - 1, bounds),
                    is_person=is_person,
                    seen_share=len(found.sightings) / chances,
                    vector=found.vector,
                    colours=found.colours,
                    frames=scene.frames[steps],
                    seconds=scene.seconds[steps],
                    boxes=boxes * to_shares,
                    path=travelled(boxes, scene.cameras[steps]),
                    crop_frames=scene.frames[[step for step, _ in cropped]],
                    crop_boxes=np.reshape([box for _, box in cropped], (-1, 4)) * to_shares,
                    embeddings=np.zeros((0, 0), np.float32),
                )
            )
    return tracks


def _track_scenes(
    video: Video, keyframes: Iterable[Keyframe]
) -> Iterator[tuple[Span, SceneSteps, list[int], list[ObjectTracker]]]:
    """Each scene's frames, its steps, which of those are keyframes, and its trackers."""
    size = picture_size(video, PICTURE_SIDE)
    scenes = groupby(keyframes, lambda keyframe: keyframe.step.scene_start)
    start, of_scene = next(scenes)
    while start < video.frame_count:
        trackers = [ObjectTracker(people, video.times) for people in (True, False)]
        frames, cameras, key_steps = [], [], []
        for keyframe in of_scene:
            for step in keyframe.lead_in:
                frames.append(step.frame)
                cameras.append(step.flow.camera if step.flow else np.eye(2, 3))
            key_steps.append(len(frames) - 1)
            for tracker in trackers:
                tracker.add(keyframe, key_steps[-1])
        steps = SceneSteps(np.array(frames), video.times[frames], np.array(cameras), size)
        end, of_scene = next(scenes, (video.frame_count, of_scene))
        yield (start, end), steps, key_steps, trackers
        start = end
