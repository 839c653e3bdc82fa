"""The pass over a video: detect on a few keyframes, and follow the picture between them.

Boxes are kept on steps, about 10 a second. A keyframe is a step that has detections.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from stvgbert.console import progress
from stvgbert.index.detections import FrameDetections
from stvgbert.index.tracking.changes import box_correlations, has_changed, is_same_scene
from stvgbert.index.tracking.flow import Flow, FlowEstimator, Grey
from stvgbert.proposals.scenes import SceneReader
from stvgbert.tube import Boxes, Image, box_area
from stvgbert.video.decode import Frame, picture_size
from stvgbert.video.probe import Video
from stvgbert.video.sampling import sample_frames

PICTURE_SIDE = 768
"""Of the detector's pictures. Until tracks are finished, boxes are in their pixels."""
FLOW_SIDE = 384
STEPS_PER_SECOND = 10
LEADING_BOXES = 3
RIGID_CORRELATION = 0.75
"""A carried box that resembles its detection less than this has changed shape, or been lost."""


class Step(NamedTuple):
    frame: int
    grey: Grey
    source: Frame
    flow: Flow | None
    """From the step before; None at the start of a scene."""
    scene_start: int


@dataclass(eq=False)
class Keyframe:
    step: Step
    detections: FrameDetections
    is_repeat: bool
    """Whether nothing had changed, so that the last keyframe's detections were used again."""
    lead_in: list[Step]
    """The steps since the last keyframe of its scene, ending with its own."""
    backward: list[Boxes]
    """For each of those steps, the shift of each box into it."""
    forward: list[Boxes] = field(default_factory=list)
    """The same for the steps up to the next keyframe."""


def find_keyframes(
    video: Video, detect: Callable[[Image], FrameDetections], fps: float, quiet: bool
) -> Iterator[Keyframe]:
    """In order. Every scene begins and ends with one, so that no box is held while it moves."""
    # After a matrix product, NumPy's threads go on spinning, on the cores that the detector needs.
    with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
        yield from _keyframes(video, detect, fps, quiet)


def _keyframes(
    video: Video, detect: Callable[[Image], FrameDetections], fps: float, quiet: bool
) -> Iterator[Keyframe]:
    size = picture_size(video, PICTURE_SIDE)
    steps = _steps(video, max(STEPS_PER_SECOND, 2 * fps), size[1], quiet)
    last: Keyframe | None = None
    detected: Grey | None = None
    waiting: list[Step] = []
    step: Step | None = next(steps)
    while step:
        following = next(steps, None)
        waiting.append(step)
        is_due = not (following and following.flow)
        if last and step.flow:
            last.forward.append(step.flow.shifts(last.detections.boxes + sum(last.forward)))
            # In units of the shortest gap. The margin allows for rates that do not divide evenly.
            waited = (video.times[step.frame] - video.times[last.step.frame]) * fps + 0.25
            is_due |= waited >= 2 or (waited >= 1 and _is_lively(last, step))
        if is_due or not step.flow:
            if last:
                yield last
            if last and step.flow and detected is not None and not has_changed(detected, step.grey):
                found, is_repeat = last.detections, True
            else:
                found, is_repeat, detected = detect(step.source.picture(size)), False, step.grey
            last = Keyframe(step, found, is_repeat, waiting, _backward(found.boxes, waiting))
            waiting = []
        step = following
    assert last
    yield last


def _steps(video: Video, rate: float, box_width: int, quiet: bool) -> Iterator[Step]:
    frames = np.union1d(sample_frames(video.times, rate), video.frame_count - 1)
    size = picture_size(video, FLOW_SIDE)
    reader = SceneReader(
        video, frames, size, is_still=lambda *pair: not has_changed(*map(_grey, pair))
    )
    estimate = FlowEstimator(box_width / size[1])
    no_motion = Flow(np.zeros((*size, 2), np.float32), estimate.scale)
    samples = reader if quiet else progress(reader, f"Tracking in {video.path.name}", len(frames))
    earlier: Grey | None = None
    scene = scene_start = 0
    for frame, number, picture, source in samples:
        grey, flow = _grey(picture), None
        if earlier is not None and number == scene and not has_changed(earlier, grey):
            # `earlier` stays as it is, so that a slow motion adds up until it shows.
            yield Step(frame, grey, source, no_motion, scene_start)
            continue
        if earlier is not None:
            flow = estimate(earlier, grey)
            if number != scene and not is_same_scene(earlier, grey, flow):
                flow, scene_start = None, reader.span(number)[0]
        yield Step(frame, grey, source, flow, scene_start)
        earlier, scene = grey, number


def _grey(picture: Image) -> Grey:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)


def _is_lively(last: Keyframe, step: Step) -> bool:
    """Whether flow no longer follows the leading objects. In a crowd, some always pass behind."""
    found = last.detections
    if not len(found) or found.is_crowded() or not step.flow:
        return False
    salience = found.scores * np.sqrt(box_area(found.boxes))
    leading = np.argsort(-salience)[:LEADING_BOXES]
    leading = leading[salience[leading] > salience.max() / 4]
    boxes, moved = (
        b[leading] / step.flow.scale for b in (found.boxes, found.boxes + sum(last.forward))
    )
    return bool(box_correlations(last.step.grey, boxes, step.grey, moved).min() < RIGID_CORRELATION)


def _backward(boxes: Boxes, steps: list[Step]) -> list[NDArray[np.float64]]:
    shifts: list[Boxes] = []
    for step in reversed(steps):
        if step.flow:
            shifts.insert(0, step.flow.shifts_into(boxes - sum(shifts)))
    return shifts
