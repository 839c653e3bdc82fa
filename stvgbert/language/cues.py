"""What a sentence says about where its subject is, its posture, and how it moves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stvgbert.language.grammar import DETERMINERS, VERB_OF
from stvgbert.language.phrases import Phrase
from stvgbert.language.posture import Posture, Vertical, find_posture
from stvgbert.language.vocabulary import word_set

Direction = Literal["left", "right", "nearer", "further"]
Place = Literal["left", "right", "middle", "top", "bottom", "front", "back"]
Event = Literal["enters", "leaves", "stops"]

PLACE_WORDS = word_set(
    """left right leftmost rightmost middle centre center front foreground background distance side
    nearest closest"""
)
_PLACES: dict[str, Place] = {
    **dict.fromkeys(["left", "leftmost"], "left"),
    **dict.fromkeys(["right", "rightmost"], "right"),
    **dict.fromkeys(["middle", "centre", "center"], "middle"),
    **dict.fromkeys(["front", "foreground", "nearest", "closest"], "front"),
    **dict.fromkeys(["back", "background", "distance", "smaller", "smallest"], "back"),
    "top": "top",
    "bottom": "bottom",
}

# The patterns read a sentence with its verbs in their base form and its determiners taken out.
_TRAVEL = (
    r"\b(?:walk|run|go|move|head|drive|ride|fly|swim|jog|stroll|cross|come|travel|roll|pass|step"
    r"|skate|ski|sail|crawl|drift|slide|hurry|hurries|cycle|cycles|cycling)"
)
VIEW = r"(?:picture|frame|view|sight|scene|shot|screen|image|video|room)"
_NOT_ITS_OWN = rf"\b(?! of (?!{VIEW})| (?:hand|arm|leg|foot|shoulder|side of (?!{VIEW})))"
_ALSO_NOUNS = set(VERB_OF) - {"hand", "head"}
_LOOKS = re.compile(
    r"\b(?:look|glance|point|face|lean|stare|turn (?:\w+ )?head)(?: \w+)?? "
    r"(?:to |towards? |at )?(?:left|right|camera)\b"
)


def _sideways(side: str, other: str) -> str:
    return (
        rf"(?:\b(?:to|towards?)|{_TRAVEL}(?: off| out| away)?) {side}(?:wards?)?{_NOT_ITS_OWN}"
        rf"|\bfrom {other}{_NOT_ITS_OWN}"
    )


_DIRECTIONS: dict[Direction, str] = {
    "left": _sideways("left", "right"),
    "right": _sideways("right", "left"),
    "nearer": r"\b(?:to|towards?|approach) (?:camera|viewer|us)\b|\bcome (?:closer|nearer)\b",
    "further": rf"\baway from (?:camera|viewer|us)\b|{_TRAVEL} away\b(?! from)|\binto distance\b",
}
_EVENTS: dict[Event, str] = {
    "enters": rf"\b(?:enter|appear|arrive|emerge)\b|{_TRAVEL} (?:in(?: from\b| ?[,.]| and\b|$)"
    rf"|into {VIEW})",
    "leaves": rf"\b(?:exit|disappear|leave (?:{VIEW}|to|on|through|[,.])|leave$)"
    rf"|{_TRAVEL} out(?: of {VIEW}| to\b| ?[,.]|$)",
    "stops": r"\b(?:stop|halt|pause)\b",
}
_PLACED = rf"\b(?:on|at|in(?! top| smaller)) (?:far )?({'|'.join(_PLACES)}){_NOT_ITS_OWN}"
_STILL = r"\b(?:stand|sit|wait|park|lie|rest|sleep|seated|stationary)\b(?! up| down)"
_STATES = word_set("stand sit seated wait park lie rest sleep kneel wear dress hold")


@dataclass(frozen=True)
class Cues:
    direction: Direction | None = None
    place: Place | None = None
    events: frozenset[Event] = frozenset()
    moving: bool | None = None
    """Whether it travels or stays in one place, where that is said."""
    posture: Posture | None = None
    """The posture that it is in, or ends in."""
    vertical: Vertical | None = None
    """Which way its body goes, if the sentence tells of a change."""


def find_cues(phrases: Sequence[Phrase]) -> Cues:
    """From the subject's own phrase, first, and those that tell what it does."""
    text = _LOOKS.sub("look", " ".join(word for phrase in phrases for word in _plain(phrase)))
    verbs = {VERB_OF.get(verb, verb) for phrase in phrases for verb in phrase.verbs}
    if verbs <= _STATES and not re.search(
        rf"{_TRAVEL}\b|(?:left|right) to", text
    ):  # "The man to the left" is a place.
        text = re.sub(r"\bto (?=(?:far )?(?:left|right))", "on ", text)
    text = re.sub(r"(\b(?:first|second|third|fourth|last)\b.*) from (?:left|right)", r"\1", text)
    direction = next((way for way, said in _DIRECTIONS.items() if re.search(said, text)), None)
    events = frozenset(event for event, said in _EVENTS.items() if re.search(said, text))
    travels, stays = bool(direction or re.search(_TRAVEL + r"\b", text)), re.search(_STILL, text)
    placed = re.search(_PLACED, text)
    named = [word for word in phrases[0].words if word in _PLACES and word != "top"]
    place = _PLACES[named[0]] if named else _PLACES[placed[1]] if placed else None
    moving = travels if travels != bool(stays) else None
    return Cues(direction, place, events, moving, *find_posture(phrases))


def _plain(phrase: Phrase) -> list[str]:
    """Its words as the patterns read them. The "stop" of "bus stop" is no verb, and is masked."""
    link = [VERB_OF.get(word, word) for word in phrase.link if word not in DETERMINERS]
    acting = [VERB_OF[w] for w in phrase.words[:-1] if w in VERB_OF and w.endswith(("ing", "ed"))]
    return [*link, *acting, *("it" if word in _ALSO_NOUNS else word for word in phrase.words)]
