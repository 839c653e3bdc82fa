"""A person or another thing that a sentence names, and how it looks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from stvgbert.language.clothes import Worn, colours_in, is_bare_colour, outfit, says_wear
from stvgbert.language.cues import PLACE_WORDS
from stvgbert.language.grammar import (
    DETERMINERS,
    INTRANSITIVE,
    NOUNS_IN_ING,
    VERB_OF,
    is_adjective,
    is_compound,
)
from stvgbert.language.people import person_noun
from stvgbert.language.phrases import Phrase
from stvgbert.language.vocabulary import (
    ANIMALS,
    CARRIED,
    GENDER_OF,
    NUMBERS,
    Gender,
    is_worn,
    singular,
    word_set,
)

PERSON = "person"
_ANYONE = word_set("someone somebody anyone anybody everyone everybody one")
_NOT_LOOKS = word_set("first second third last other few several many")
_UNCOUNTED = word_set(
    "something hair clothing attire armor armour sportswear underwear fur food luggage"
)


@dataclass(frozen=True)
class Thing:
    kind: str | None
    """`person` for anyone, else a noun like "sports car"; None for the answer to "what"."""
    name: str = ""
    """The noun with the words before it: "little girl"."""
    details: tuple[str, ...] = ()
    """What follows and describes it: "in red coat", "with bag"."""
    gender: Gender | None = None
    outfit: tuple[Worn, ...] = ()
    colours: tuple[str, ...] = ()
    """Its own, if it is not a person."""
    caption: str = ""
    """The thing with its looks only: "a woman in a red jacket with a yellow bag"."""


def read_thing(phrases: Sequence[Phrase], index: int) -> Thing:
    phrase = phrases[index]
    words = [word for word in phrase.words if word not in PLACE_WORDS]
    name = " ".join(words)
    looks = [(link, phrases[at].words) for at, link in find_looks(phrases, index).items()]
    details = tuple(" ".join((link, *told)) for link, told in looks)
    noun = person_noun(phrase)
    counts = set() if "number" in words else set(NUMBERS)  # A number that is worn can be seen.
    plain = [word for word in words if word not in {*_NOT_LOOKS, *counts, *participles(phrase)}]
    if not plain:
        return Thing(None, name, caption="something")
    plain[-1] = PERSON if noun and plain[-1] in _ANYONE else singular(plain[-1])
    if not noun and len(looks) == 1 and is_bare_colour(looks[0][1]):  # "A car that is red"
        plain, looks = [*looks[0][1], *plain], []
    caption, previous = _with_article(plain), ""
    for link, told in looks:
        joint = link if link != previous else "and in" if is_bare_colour(told) else "and"
        caption += f" {joint} {_with_article(told)}"
        previous = link
    worn = tuple(outfit(phrases, index))
    if noun:
        genders = (GENDER_OF.get(singular(word)) for word in (noun, *words))
        return Thing(PERSON, name, details, next(filter(None, genders), None), worn, (), caption)
    if plain[-1] in ("thing", "something", "anything", "object", "one"):
        return Thing(None, name, colours=colours_in(plain), caption=caption)
    start = max((i + 1 for i, word in enumerate(plain[:-1]) if is_adjective(word)), default=0)
    return Thing(
        " ".join(plain[start:]), name, details, None, worn, colours_in(plain[:-1]), caption
    )


def participles(phrase: Phrase) -> list[str]:
    """The words before a noun that tell what it does: "falling man", but not "washing machine"."""
    is_alive = person_noun(phrase) or singular(phrase.head) in ANIMALS
    return [
        word
        for word, following in pairwise(phrase.words)
        if not is_compound(word, following)
        if word.endswith("ing") and word not in NOUNS_IN_ING and word not in ("looking", "wearing")
        if is_alive or VERB_OF.get(word) in INTRANSITIVE
    ]


def find_looks(phrases: Sequence[Phrase], index: int) -> dict[int, str]:
    """The later phrases that tell how `phrases[index]` looks, each with "in" or "with"."""
    looks: dict[int, str] = {}
    for at, phrase in enumerate(phrases[index + 1 :], index + 1):
        link = [word for word in phrase.link if word not in DETERMINERS]
        if person_noun(phrase) or link == ["'s"]:
            break
        if not phrase.words or phrase.head in PLACE_WORDS | {"something"}:
            continue
        last = link[-1] if link else ","
        is_clothing = is_bare_colour(phrase.words) or (
            is_worn(phrase.head) and phrase.head not in CARRIED
        )
        # In "walks to the car with red doors", the doors are not the walker's.
        adjoins = at - 1 == index or at - 1 in looks or phrases[at - 1].head in PLACE_WORDS
        owns = last in ("with", "has", "have") and (adjoins or is_worn(phrase.head))
        is_listed = set(link) <= {"and", ","} and at - 1 in looks
        if owns or VERB_OF.get(last) in ("carry", "hold"):
            looks[at] = "with"
        elif says_wear(phrase) or (last in ("in", "is") and is_clothing):
            looks[at] = "with" if phrase.head in CARRIED else "in"
        elif is_listed and (is_worn(phrase.head) or not phrases[at + 1 :] or link == ["and"]):
            looks[at] = looks[at - 1] if is_clothing else "with"
    return looks


def _with_article(words: Sequence[str]) -> str:
    text = " ".join(words).replace(" ,", ",")
    is_plural = words[-1].endswith("s") and not words[-1].endswith(("ss", "us", "is"))
    if (
        is_plural
        or words[-1] in _UNCOUNTED
        or is_bare_colour(words)
        or words[0] in ("number", "both")
    ):
        return text
    if not text[0].isascii():  # An English article does not suit another script.
        return text
    starts_with_vowel = text[0] in "aeiou" and not text.startswith(("uni", "one", "eu"))
    return f"{'an' if starts_with_vowel else 'a'} {text}"
