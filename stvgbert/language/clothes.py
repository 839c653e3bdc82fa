"""What a sentence says that someone wears."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from stvgbert.language.grammar import CLAUSE_BREAKS, DETERMINERS, VERB_OF, is_adjective
from stvgbert.language.phrases import Phrase
from stvgbert.language.vocabulary import (
    COLOUR_OF,
    COLOURS,
    GARMENT_OF,
    ON_THE_HEAD,
    TONE_OF,
    WEARING_OF,
    Garment,
    is_person,
    is_worn,
)

NEVER_SKIN = set(COLOURS) - {"white", "black", "brown", "gray"}
"""So "the purple man" wears purple."""


@dataclass(frozen=True)
class Worn:
    part: Garment | Literal["head"]
    """`head` is hair or a hat."""
    colours: tuple[str, ...]
    tone: str | None = None
    """`white` for a light shade, `black` for a dark one."""


def outfit(phrases: Sequence[Phrase], index: int) -> list[Worn]:
    """What the person named by `phrases[index]` wears, in the order told."""
    worn = list(_items(phrases[index].words))
    acted = listing = False
    for phrase in phrases[index + 1 :]:
        link = [word for word in phrase.link if word not in DETERMINERS]
        if any(map(is_person, phrase.words)) or link == ["'s"]:
            break
        acted |= phrase.has_main_verb
        if acted and CLAUSE_BREAKS.intersection(link):
            break
        # Once the action has begun, "with a red coat" is as likely a thing handled as one worn.
        describes = link[-1:] == ["in"] or (link[-1:] in (["with"], ["has"]) and not acted)
        listing = says_wear(phrase) or describes or (listing and set(link) <= {"and", ","})
        if not listing or (acted and {"his", "her"}.intersection(phrase.link[-1:])):
            continue
        worn += _items(phrase.words)
        if is_bare_colour(phrase.words) and "with" not in link:
            worn.append(Worn("cloth", colours_in(phrase.words), _tone(phrase.words)))
    return worn


def colours_in(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(COLOUR_OF[word] for word in words if word in COLOUR_OF))


def _tone(words: Sequence[str]) -> str | None:
    return next((TONE_OF[word] for word in words if word in TONE_OF), None)


def says_wear(phrase: Phrase) -> bool:
    return bool(phrase.verbs) and VERB_OF.get(phrase.verbs[-1]) == "wear"


def is_bare_colour(words: Sequence[str]) -> bool:
    plain = all(is_adjective(word) or word in ("and", ",", "color", "colour") for word in words)
    return plain and bool(colours_in(words))


def _items(words: Sequence[str]) -> Iterator[Worn]:
    """Each colour goes to the next thing named: "white-haired black-suited man" has two items."""
    start = 0
    for index, (word, following) in enumerate(zip(words, [*words[1:], ""], strict=False)):
        colours, tone = colours_in(words[start:index]), _tone(words[start:index])
        garment = GARMENT_OF.get(word) or WEARING_OF.get(word)
        if garment and not _only_qualifies(word, following):
            yield Worn(garment, colours, tone)
        elif word in ON_THE_HEAD:
            yield Worn("head", colours, tone)
        elif is_person(word) and {"blond", "blonde"}.intersection(words[start:index]):
            yield Worn("head", ("yellow",))
        elif is_person(word) and index and words[index - 1] in NEVER_SKIN:
            yield Worn("cloth", colours)
        elif word not in ("bearded", "skinned", "eyed") and (garment or not is_worn(word)):
            continue
        start = index + 1


def _only_qualifies(word: str, following: str) -> bool:
    """As in "suit jacket", "top hat" and "dress shoes"."""
    return is_worn(following) and (word in GARMENT_OF or following in GARMENT_OF)
