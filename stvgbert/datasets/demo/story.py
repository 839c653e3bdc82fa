"""Who is in a demo video, where they walk and what they do."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from stvgbert.datasets.demo.figure import ACTIONS, Figure, Look, PerFrame, pose_of
from stvgbert.datasets.demo.settings import HEIGHT, WIDTH
from stvgbert.tube import Span

RATES = [Fraction(10), Fraction(12), Fraction(15), Fraction(25), Fraction(30000, 1001)]
SECONDS = (6.0, 9.0)
ACTION_SECONDS = (1.6, 3.4)
CUT_SHARE = 0.2
PALETTE = {
    "white": (240, 240, 236),
    "black": (26, 26, 30),
    "gray": (132, 132, 136),
    "red": (208, 34, 38),
    "orange": (244, 134, 26),
    "yellow": (240, 220, 44),
    "green": (44, 160, 66),
    "blue": (40, 84, 214),
    "purple": (134, 52, 176),
    "pink": (246, 150, 196),
    "brown": (118, 72, 36),
}
SKINS = [(250, 214, 184), (226, 178, 138), (182, 128, 88), (128, 86, 58)]
HAIRS = [(24, 20, 18), (84, 52, 28), (196, 160, 84), (150, 70, 34)]


@dataclass(frozen=True)
class Act:
    action: str
    span: Span


@dataclass(frozen=True)
class Person:
    look: Look
    top: str
    bottom: str
    feet: NDArray[np.float64]
    """(frames, 2): where the person stands."""
    acts: list[Act]

    def figures(self, seconds: PerFrame) -> list[Figure]:
        """The figure to draw on each frame. `seconds` is the clock by which the limbs swing."""
        figures = [Figure(self.look, self.feet, pose_of(None, seconds))] * len(self.feet)
        for act in self.acts:
            start, end = act.span
            acting = Figure(self.look, self.feet, pose_of(act.action, seconds))
            figures[start:end] = [acting] * (end - start)
        return figures


@dataclass(frozen=True)
class Story:
    fps: Fraction
    scenes: list[Span]
    people: list[Person]


def invent_story(rng: np.random.Generator) -> Story:
    fps = RATES[rng.integers(len(RATES))]
    frames = round(rng.uniform(*SECONDS) * fps)
    cut = round(frames * rng.uniform(0.4, 0.6))
    scenes = [(0, cut), (cut, frames)] if rng.random() < CUT_SHARE else [(0, frames)]
    count = int(rng.integers(2, 5))
    colours = rng.permutation(list(PALETTE)).tolist()
    walks = np.concatenate([_walks(rng, count, end - start, fps) for start, end in scenes], axis=1)
    people = []
    for feet in walks:
        top, bottom = colours.pop(), colours.pop()
        look = Look(
            female=bool(rng.integers(2)),
            height=rng.uniform(0.46, 0.58) * HEIGHT,
            top=_shade(rng, PALETTE[top]),
            bottom=_shade(rng, PALETTE[bottom]),
            skin=SKINS[rng.integers(len(SKINS))],
            hair=HAIRS[rng.integers(len(HAIRS))],
            facing=int(rng.choice([-1, 1])),
        )
        people.append(Person(look, top, bottom, feet, _acts(rng, scenes, fps)))
    return Story(fps, scenes, people)


def _shade(rng: np.random.Generator, colour: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(np.clip(np.add(colour, rng.integers(-12, 13, 3)), 0, 255).tolist())


def _walks(rng: np.random.Generator, count: int, frames: int, fps: Fraction) -> NDArray[np.float64]:
    """(count, frames, 2). People start apart and drift, so neighbours sometimes overlap."""
    seconds = np.arange(frames) / float(fps)
    lane = 0.8 * WIDTH / count
    homes = 0.1 * WIDTH + lane * (rng.permutation(count) + 0.5)

    def drift(reach: float) -> NDArray[np.float64]:
        pace, phase = rng.uniform(0.4, 1.0, (count, 1)), rng.uniform(0, 2 * np.pi, (count, 1))
        return reach * rng.uniform(0.5, 1, (count, 1)) * np.sin(pace * seconds + phase)

    x = np.clip(homes[:, None] + drift(0.45 * lane), 0.1 * WIDTH, 0.9 * WIDTH)
    y = HEIGHT * rng.uniform(0.76, 0.91, (count, 1)) + drift(0.06 * HEIGHT)
    return np.stack([x, y], axis=2)


def _acts(rng: np.random.Generator, scenes: list[Span], fps: Fraction) -> list[Act]:
    """One or two different actions, each inside one scene and clear of the other."""
    acts: list[Act] = []
    for action in rng.choice(ACTIONS, 2, replace=False).tolist():
        first, end = scenes[rng.integers(len(scenes))]
        length = min(round(rng.uniform(*ACTION_SECONDS) * fps), end - first)
        start = int(rng.integers(first, end - length + 1))
        if all(start > act.span[1] or start + length < act.span[0] for act in acts):
            acts.append(Act(action, (start, start + length)))
    return acts
