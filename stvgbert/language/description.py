"""What a sentence or a question asks to find, be it a person or any other thing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stvgbert.language.clothes import Worn, colours_in, outfit
from stvgbert.language.cues import PLACE_WORDS, Cues, find_cues
from stvgbert.language.grammar import (
    AUXILIARIES,
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    VERB_OF,
    is_adjective,
)
from stvgbert.language.people import person_noun
from stvgbert.language.phrases import Phrase, split_phrases
from stvgbert.language.vocabulary import GENDER_OF, SINGULAR_OF, Gender, is_worn, word_set

PERSON = "person"
AMOUNTS = word_set("group pair couple bunch herd flock one piece kind sort type")
NOT_THINGS = PLACE_WORDS | word_set(
    """picture frame screen view scene shot video thing something object hand hands arm arms
    head face leg legs foot feet body shoulder way time while step steps neck top bottom"""
)


@dataclass(frozen=True)
class Thing:
    kind: str | None
    """`person` for anyone, else a noun like "sports car"; None for the answer to "what"."""
    name: str = ""
    """The noun with the words before it: "little girl"."""
    details: tuple[str, ...] = ()
    """What follows and describes it: "in a red coat", "with a bag"."""
    gender: Gender | None = None
    outfit: tuple[Worn, ...] = ()
    colours: tuple[str, ...] = ()
    """Its own, if it is not a person."""


@dataclass(frozen=True)
class Description:
    subject: Thing
    cues: Cues
    partner: Thing | None = None
    """Whom or what it acts on, or is placed by."""
    needs_partner: bool = False
    """Whether the sentence holds only while the two are together, as in "kicks a ball"."""


def describe(sentence: str) -> Description:
    phrases = split_phrases(sentence) or [Phrase((), ())]
    opening = phrases[0].link
    if opening[:1] in (("he",), ("she",)):
        named = Phrase((), ("man" if opening[0] == "he" else "woman",))
        phrases = [named, replace(phrases[0], link=opening[1:] or (".",)), *phrases[1:]]
    elif opening[:1] in (("who",), ("whom",), ("what",)) and opening != ("what",):
        return _question(phrases)
    first = _first_noun(phrases)
    later = range(first + 1, len(phrases))
    other = next((index for index in later if _is_another_actor(phrases, index)), len(phrases))
    cues = find_cues([replace(phrases[first], link=()), *phrases[first + 1 : other]])
    action = next((index for index in later if _acts(phrases[index])), len(phrases))
    partner = _partner(phrases, action)
    if partner is None:
        return Description(_thing(phrases, first), cues)
    told = phrases[partner]
    is_object = told.has_main_verb and not PREPOSITIONS.intersection(told.link)
    needed = is_object and not is_worn(told.head)
    return Description(_thing(phrases, first), cues, _thing(phrases, partner), needed)


def _question(phrases: Sequence[Phrase]) -> Description:
    """Its answer is not named, so the first thing that is named leads to it."""
    asking, *rest = phrases[0].link
    subject = Thing(None) if asking == "what" else Thing(PERSON, PERSON)
    # In "who does the dog follow to the left", it is the dog that goes left.
    acts = not set(rest) <= AUXILIARIES | DETERMINERS
    cues = find_cues([Phrase((), ()), *phrases]) if acts else Cues()
    partner = _partner(phrases, 0)
    if partner is None:
        return Description(subject, cues)
    return Description(subject, cues, _thing(phrases, partner), needs_partner=True)


def _first_noun(phrases: Sequence[Phrase]) -> int:
    """Past "On the left,", "a group of" and "the man's"."""
    index = 0
    if phrases[0].link[:1] and phrases[0].link[0] not in DETERMINERS | {"there"}:
        index = next((i for i, phrase in enumerate(phrases) if "," in phrase.link), 0)
    for following in phrases[index + 1 :]:
        part = phrases[index].head in AMOUNTS | PLACE_WORDS and following.link[0] == "of"
        if not (following.words and (part or following.link == ("'s",))):
            break
        index += 1
    return index


def _acts(phrase: Phrase) -> bool:
    verbs = [verb for verb in phrase.verbs if VERB_OF.get(verb) not in ("wear", "dress")]
    placed = PREPOSITIONS.intersection(phrase.link) - {"in", "with", "of"}
    return bool(verbs or placed) or phrase.has_main_verb


def _is_another_actor(phrases: Sequence[Phrase], index: int) -> bool:
    """As in "watches a dog run to the left" and "while the boy leaves"."""
    if index == 1 or not (phrases[index].link and phrases[index].link[0] not in FUNCTION_WORDS):
        return bool({"who", "which"}.intersection(phrases[index].link[:1])) and index > 1
    before = phrases[index - 1]
    return before.has_main_verb and not is_worn(before.head)


def _partner(phrases: Sequence[Phrase], start: int) -> int | None:
    for index, phrase in enumerate(phrases[start:], start):
        link = [word for word in phrase.link if word not in DETERMINERS]
        describes = link[-1:] in (["in"], ["wearing"]) and is_worn(phrase.head)
        viewpoint = phrase.head == "camera" and bool(PREPOSITIONS.intersection(link))
        names_thing = phrase.words and phrase.head not in NOT_THINGS
        if names_thing and not (is_adjective(phrase.head) or describes or viewpoint):
            return index
    return None


def _thing(phrases: Sequence[Phrase], index: int) -> Thing:
    phrase = phrases[index]
    words = phrase.words or tuple(word for word in phrase.link if word not in FUNCTION_WORDS)
    name = " ".join(word for word in words if word not in PLACE_WORDS)
    details = []
    for after in phrases[index + 1 :]:
        link = [word for word in after.link if word not in DETERMINERS]
        if not after.words or person_noun(after):
            break
        if any(VERB_OF.get(word) in ("carry", "hold") for word in link):
            details.append(" ".join(("with", *after.words)))
        elif _acts(after):
            break
        elif "with" in link or is_worn(after.head) or colours_in(after.words[-1:]):
            details.append(" ".join(("with" if "with" in link else "in", *after.words)))
    worn = tuple(outfit(phrases, index))
    if noun := person_noun(phrase):
        genders = (GENDER_OF.get(SINGULAR_OF.get(word, word)) for word in (noun, *words))
        gender = next(filter(None, genders), None)
        return Thing(PERSON, name, tuple(details), gender, worn)
    if not name or words[-1] in ("thing", "something", "object", "one"):
        return Thing(None, name, colours=colours_in(words))
    modifiers = [i for i, word in enumerate(words[:-1]) if is_adjective(word) or word[-3:] == "ing"]
    kind = " ".join(words[max(modifiers, default=-1) + 1 :])
    return Thing(kind, name, tuple(details), None, worn, colours_in(words[:-1]))
