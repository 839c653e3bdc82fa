"""Weighing the evidence that a candidate is the one meant."""

import numpy as np

from stvgbert.language.cues import Cues, Direction, Place
from stvgbert.language.description import Description
from stvgbert.proposals.kalman import centre_and_size
from stvgbert.systems.zero_shot.analysis import Analysis
from stvgbert.systems.zero_shot.candidates import Candidate
from stvgbert.systems.zero_shot.colour_match import colour_fit, outfit_fit
from stvgbert.systems.zero_shot.company import Company
from stvgbert.systems.zero_shot.prompts import Prompts

WEIGHTS = {
    "kind": 1.0,
    "details": 1.0,
    "gender": 1.5,
    "outfit": 3.0,
    "colour": 1.0,
    "direction": 2.5,
    "moving": 1.0,
    "place": 3.0,
    "events": 1.0,
    "company": 1.5,
    "duration": 2.0,
    "size": 8.0,
}
"""In log odds for one unit of each kind of evidence."""
HEADINGS: dict[Direction, tuple[float, float, float]] = {
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "nearer": (0, 0, 3),
    "further": (0, 0, -3),
}
"""A step along `Candidate.path`. Coming one's own size nearer adds about a third to that size."""
CLEAR_SPEED = 0.2
"""In own sizes a second: faster than a box's jitter, and slower than a stroll."""
SOLID_SECONDS = 1.5
"""A track much shorter than this is seldom what anyone describes."""


class Ranker:
    """One sentence, on one video."""

    def __init__(self, description: Description, analysis: Analysis, prompts: Prompts) -> None:
        self.subject, self.cues, self.analysis = description.subject, description.cues, analysis
        self.kind = prompts.kind(self.subject)
        self.details, self.gender = prompts.details(self.subject), prompts.gender(self.subject)
        partner = description.partner
        self.company = Company(analysis, prompts.whole(partner)) if partner else None

    def score(self, candidate: Candidate) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.evidence(candidate).items())

    def evidence(self, candidate: Candidate) -> dict[str, float]:
        """What the sentence does not mention is the same for every candidate."""
        times = self.analysis.video.times
        seconds = times[candidate.span[1]] - times[candidate.span[0]]
        seen = seconds * len(candidate.track) / len(candidate.frames)
        boxes = centre_and_size(candidate.track.boxes) / np.tile(self.analysis.size[::-1], 2)
        across, down = boxes[:, :2].mean(0)
        size = float(np.median(np.sqrt(boxes[:, 2] * boxes[:, 3])))
        return {
            "kind": float((self.kind @ candidate.vector).max()),
            "details": float(self.details @ candidate.vector),
            "gender": float(np.tanh(self.gender @ candidate.vector)),
            "outfit": outfit_fit(candidate.colours, self.subject.outfit),
            "colour": colour_fit(candidate.colours["whole"], self.subject.colours, None),
            **_motion(candidate, self.cues, seconds),
            "place": _place(self.cues.place, across, down, size),
            "events": self._events(candidate),
            "company": float(self.company.nearness(candidate).mean()) if self.company else 0,
            "duration": float(np.log(seen / (seen + SOLID_SECONDS))),
            "size": size,
        }

    def _events(self, candidate: Candidate) -> float:
        """Whoever enters was not there at first, and whoever leaves is not there at the end."""
        enters = "enters" in self.cues.events and candidate.span[0] > 0
        leaves = (
            "leaves" in self.cues.events and candidate.span[1] < self.analysis.video.frame_count
        )
        return enters + leaves


def _motion(candidate: Candidate, cues: Cues, seconds: float) -> dict[str, float]:
    # The half second keeps a few jittery frames from passing for speed.
    clear = CLEAR_SPEED * (seconds + 0.5)
    direction = moving = 0.0
    if cues.direction:
        along = candidate.path @ HEADINGS[cues.direction]
        # Going there and back again still counts as going there.
        there, back = ((way - np.minimum.accumulate(way)).max() for way in (along, -along))
        direction = float(np.tanh((there - back * (0.5 if there > clear else 1)) / clear))
    if cues.moving is not None:
        extent = np.ptp(candidate.path, axis=0) * np.add((1, 1, 0), HEADINGS["nearer"])
        moving = float(np.tanh(np.linalg.norm(extent) / clear)) * (1 if cues.moving else -1)
    return {"direction": direction, "moving": moving}


def _place(place: Place | None, across: float, down: float, size: float) -> float:
    """`across`, `down` and `size` are shares of the picture."""
    fits = {
        "left": -4 * across,
        "right": 4 * across,
        "middle": -4 * abs(across - 0.5),
        "top": -4 * down,
        "bottom": 4 * down,
        "front": 2 * size,
        "back": -5 * size,
    }
    return fits[place] if place else 0
