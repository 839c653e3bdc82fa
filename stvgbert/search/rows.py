"""Tracks as rows of numbers, whose dot product with a sentence's vector estimates the rank logit.

A row is a track's named columns, its detector vector and, if it has crops, their embedding. The
columns hold the evidence for each cue that a sentence could give, as the ranker itself computes it.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from stvgbert.index.categories import PEOPLE
from stvgbert.index.entry import VideoIndex
from stvgbert.index.entry_file import DamagedEntry
from stvgbert.index.models import Models
from stvgbert.index.tracks import IndexedTrack
from stvgbert.language.clothes import Worn
from stvgbert.language.cues import Cues, Direction, Event, Place
from stvgbert.language.posture import Posture, Vertical
from stvgbert.language.things import PERSON, Thing
from stvgbert.language.vocabulary import COLOURS, Garment
from stvgbert.systems.zero_shot import everyday, motion
from stvgbert.systems.zero_shot.colour_match import colour_fits
from stvgbert.systems.zero_shot.evidence import track_evidence, window_evidence
from stvgbert.systems.zero_shot.partner import PartnerProximity
from stvgbert.systems.zero_shot.question import Caption, Question, read_question
from stvgbert.systems.zero_shot.timeline import Timeline
from stvgbert.vectors import Vectors

CROPS_PER_ROW = 4
"""A track with more has several rows, so that a brief action is not averaged away."""
SUBJECTS = [(is_person, by_looks) for is_person in (True, False) for by_looks in (True, False)]
"""A sentence is about a person or a thing, and tells of its looks or only of what it does."""
CUES: dict[str, tuple[Any, ...]] = {
    "direction": get_args(Direction),
    "posture": get_args(Posture),
    "change of posture": get_args(Posture),
    "rising or sinking": get_args(Vertical),
    "moving": (True, False),
    "event": get_args(Event),
}
"""By the name of its evidence, what each cue can be."""
PARTS: tuple[Any, ...] = (*get_args(Garment), "head")
COLOURED = [
    *(Thing(None, colours=(colour,)) for colour in COLOURS),
    *(Thing(PERSON, outfit=(Worn(part, (colour,)),)) for part in PARTS for colour in COLOURS),
]
RIVALS = [
    (everyday.APPEARANCES,),
    (everyday.THINGS,),
    (everyday.APPEARANCES, everyday.ACTIONS),
    (everyday.THINGS, everyday.ACTIONS),
]
"""The lists of everyday captions that a sentence's captions are measured against."""

Column = str | tuple[str, Any]
COLUMNS: list[Column] = [
    *("gender", "duration", "no crop", "likeliest", "likeliest thing"),
    *((name, subject) for name in ("kind", "size") for subject in SUBJECTS),
    *((name, value) for name, values in CUES.items() for value in values),
    *(("place", place) for place in get_args(Place)),
    *(("colours", number) for number in range(len(COLOURED))),
    *(("rivals", number) for number in range(len(RIVALS))),
]


@dataclass(frozen=True, eq=False)
class Rows:
    values: NDArray[np.float16]
    tracks: NDArray[np.int32]
    """The number of each row's track in its video."""


Tables = tuple[Rows, Rows]
"""The rows of the tracks without crops, which are shorter, and of those with crops."""


class RowMaker:
    def __init__(self, models: Models) -> None:
        self.woman, what = (read_question(text, models) for text in ("a woman", "what?"))
        self.subjects = {
            (is_person, by_looks): replace(
                self.woman if is_person else what,
                appearance=self.woman.appearance if by_looks else None,
                action=self.woman.caption,
            )
            for is_person, by_looks in SUBJECTS
        }
        self.rivals = rival_vectors(models)
        self.probes = [self._probe(turn) for turn in range(max(map(len, CUES.values())))]

    def rows(self, index: VideoIndex) -> Tables:
        values: tuple[list[Any], list[Any]] = [], []
        numbers: tuple[list[int], list[int]] = [], []
        shares = np.array([track.colours for track in index.tracks])
        colours = [colour_fits(shares, thing) for thing in COLOURED] if index.tracks else []
        for number, track in enumerate(index.tracks):
            found = self._columns(track, index)
            found |= {("colours", place): fits[number] for place, fits in enumerate(colours)}
            has_crops = bool(len(track.embeddings))
            for looks, baselines in self._looks(track) if has_crops else [(track.vector[:0], {})]:
                row = found | baselines
                columns = [row.get(column, 0) for column in COLUMNS]
                values[has_crops].append(np.concatenate([columns, track.vector, looks]))
                numbers[has_crops].append(number)
        bare, cropped = (
            Rows(np.array(part, np.float16), np.array(tracks, np.int32))
            for part, tracks in zip(values, numbers, strict=True)
        )
        return bare, cropped

    def _probe(self, turn: int) -> tuple[Question, dict[str, Any]]:
        """A question that gives one value of every cue at once, and those values."""
        told = {name: values[turn % len(values)] for name, values in CUES.items()}
        cues = Cues(
            direction=told["direction"],
            posture=told["posture"],
            vertical=told["rising or sinking"],
            moving=told["moving"],
            events=frozenset([told["event"]]),
        )
        return replace(self.woman, description=replace(self.woman.description, cues=cues)), told

    def _columns(self, track: IndexedTrack, index: VideoIndex) -> dict[Column, float]:
        logits = self.woman.categories @ track.vector
        found: dict[Column, float] = {
            "likeliest": logits.max(),
            "likeliest thing": logits[len(PEOPLE) :].max(),
            **{("place", place): motion.place_fit(place, track.boxes) for place in get_args(Place)},
        }
        searched = (0, index.frame_count), float(index.times[-1])
        for question, told in self.probes:
            timeline = Timeline(question, track, *searched, PartnerProximity(question, []))
            evidence = window_evidence(timeline, slice(None))
            # The ranker's window will be where the posture is clearer than on average.
            evidence["posture"] = (timeline.posture.mean() + timeline.posture.max()) / 2
            found |= {(name, value): evidence.get(name, 0) for name, value in told.items()}
        found |= {name: evidence.get(name, 0) for name in ("gender", "duration", "no crop")}
        for subject, question in self.subjects.items():
            evidence = track_evidence(question, track, searched[1])
            found |= {(name, subject): evidence[name] for name in ("kind", "size")}
        return found

    def _looks(self, track: IndexedTrack) -> list[tuple[Vectors, dict[Column, float]]]:
        """For each run of crops, their embedding and what `Caption.fit` takes off their logits.

        Looks are judged on all of a track's crops and an action on a few, so each counts half.
        """
        crops = track.embeddings
        baselines = [Caption("", rivals.mean(0), rivals).fit(crops) for rivals in self.rivals]
        found = []
        for run in np.array_split(np.arange(len(crops)), -(-len(crops) // CROPS_PER_ROW)):
            shares = np.full(len(crops), 0.5 / len(crops))
            shares[run] += 0.5 / len(run)
            columns = {("rivals", place): shares @ one for place, one in enumerate(baselines)}
            found.append((shares @ crops, dict[Column, float](columns.items())))
        return found


def rival_vectors(models: Models) -> list[Vectors]:
    return [np.concatenate([models.captions(*t, keep=True) for t in lists]) for lists in RIVALS]


def rows_bytes(tables: Tables) -> bytes:
    return save({f"{k} {n}": v for n, rows in enumerate(tables) for k, v in vars(rows).items()})


def read_rows(path: Path) -> Tables:
    try:
        arrays = load_file(path)
    except (SafetensorError, FileNotFoundError) as error:
        raise DamagedEntry(path, error) from None
    bare, cropped = (Rows(arrays[f"values {n}"], arrays[f"tracks {n}"]) for n in (0, 1))
    return bare, cropped
