"""Choosing the few crops of each track that the encoder is shown. They are what an index costs."""

from collections.abc import Sequence

import numpy as np

from stvgbert.index.tracking.smoothing import SceneSteps, Sighting
from stvgbert.tube import Boxes, box_area, clip_boxes, intersection_over_area

NARROW_ASPECT = 0.6
"""A crop narrower than this is encoded at half the width, for half the cost."""
MOST_PER_SECOND = 2.5
"""Of one track."""
START_SECONDS = 2.5
"""A scene's budget is for the time in which it changes and, as all is new at first, this long."""
THING_SALIENCE = 0.25
MIN_GAIN = 0.06
MIN_CONTEXT_HEIGHT = 64
"""In pixels. Around anyone smaller, what they hold or do cannot be made out."""
MAX_NEIGHBOUR_SHARE = 0.18
"""Of a wide crop, the most that other people may fill."""

Crop = tuple[int, Boxes]
"""A step, and the part of its picture."""


def choose_crops(
    objects: Sequence[tuple[bool, Sequence[Sighting]]], scene: SceneSteps, per_second: float
) -> list[list[Crop]]:
    """For each (is_person, sightings). `per_second` counts a narrow crop as a half."""
    people: dict[int, list[Sighting]] = {}
    for is_person, sightings in objects:
        for seen in sightings if is_person else ():
            people.setdefault(seen.step, []).append(seen)

    def crop(is_person: bool, seen: Sighting) -> Crop:
        return seen.step, _frame(seen, people[seen.step] if is_person else [], scene.size)

    # A picture that has not changed shows nothing new.
    fresh = [[s for s in seen if not s.is_repeat] or seen[:1] for _, seen in objects]
    offers = []
    for number, ((is_person, _), sightings) in enumerate(zip(objects, fresh, strict=True)):
        cost = np.mean([_cost(crop(is_person, seen)[1]) for seen in _clearest(sightings, 3)])
        offers += [(gain, number, cost) for gain in _gains(is_person, sightings, scene)]
    changing = scene.seconds[sorted({seen.step for sightings in fresh for seen in sightings})]
    budget = per_second * (np.diff(changing).clip(max=1).sum() + START_SECONDS)
    counts = [0] * len(objects)
    for _, number, cost in sorted(offers, reverse=True):
        if (budget := budget - cost) < 0:
            break
        counts[number] += 1
    return [
        [crop(is_person, seen) for seen in _clearest(sightings, count)]
        for (is_person, _), sightings, count in zip(objects, fresh, counts, strict=True)
    ]


def _gains(is_person: bool, sightings: Sequence[Sighting], scene: SceneSteps) -> list[float]:
    """What a first, a second and each further crop is worth. People do more than things do."""
    boxes = np.array([seen.box for seen in sightings])
    size = np.sqrt(np.median(box_area(boxes)) / np.prod(scene.size))
    salience = np.mean([seen.score for seen in sightings]) * np.sqrt(size)
    seconds = np.diff(scene.seconds[[seen.step for seen in sightings]]).clip(max=1).sum()
    worth = salience * (3 + seconds if is_person else THING_SALIENCE * (3 + min(seconds, 3)))
    most = min(len(sightings), int(1 + MOST_PER_SECOND * seconds))
    gains = worth / np.arange(1, most + 1) ** (1.3 if is_person else 2)
    gains[0] *= 2 if is_person else 1  # Without any crop, nothing is known of what they do.
    return gains[gains > MIN_GAIN].tolist()


def _clearest(sightings: Sequence[Sighting], count: int) -> list[Sighting]:
    """The largest, surest and least hidden sighting in each of `count` equal stretches."""
    clarity = np.array([s.score * s.visibility**2 * np.sqrt(box_area(s.box)) for s in sightings])
    parts = np.array_split(np.arange(len(sightings)), max(count, 1))[:count]
    return [sightings[part[clarity[part].argmax()]] for part in parts if len(part)]


def _frame(seen: Sighting, people: Sequence[Sighting], size: tuple[int, int]) -> Boxes:
    """An action shows in its surroundings, so they are included unless they show someone else."""
    centre, (width, height) = (seen.box[:2] + seen.box[2:]) / 2, seen.box[2:] - seen.box[:2]

    def around(width: float, height: float) -> Boxes:
        half = np.array([width, height]) / 2
        return clip_boxes(np.concatenate([centre - half, centre + half]), *size[::-1])

    wide = around(max(1.3 * width, 0.8 * height), max(1.1 * height, 0.8 * width))
    others = [one.box for one in people if one is not seen and one.score > seen.score / 3]
    crowding = intersection_over_area(wide, np.reshape(others, (-1, 4))).sum()
    if not people or (crowding < MAX_NEIGHBOUR_SHARE and max(width, height) >= MIN_CONTEXT_HEIGHT):
        return wide
    return around(max(1.15 * width, 0.45 * height), 1.05 * height)


def _cost(box: Boxes) -> float:
    return 0.5 if box[2] - box[0] < NARROW_ASPECT * (box[3] - box[1]) else 1.0
