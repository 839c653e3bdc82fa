"""Finding the subject, also among keywords that lack the small words of a sentence."""

from dataclasses import replace

from stvgbert.language.clothes import is_bare_colour, says_wear
from stvgbert.language.cues import PLACE_WORDS
from stvgbert.language.grammar import DETERMINERS, INTRANSITIVE, PREPOSITIONS, VERB_OF
from stvgbert.language.people import person_noun
from stvgbert.language.phrases import Phrase
from stvgbert.language.vocabulary import (
    ANIMALS,
    CARRIED,
    GARMENT_OF,
    VEHICLES,
    is_person,
    is_worn,
    singular,
    word_set,
)

AMOUNTS = word_set("group pair couple bunch herd flock one piece kind sort type")
_ANYONE = Phrase((), ("person",))


def find_subject(phrases: list[Phrase]) -> tuple[list[Phrase], int]:
    """The phrases with what was left unsaid filled in, and the index of the subject's."""
    if not phrases:
        return [Phrase((), ())], 0
    first = _first_noun(phrases)
    subject, *rest = _name_subject(phrases[first], phrases[first + 1 :])
    if first == 1 and says_wear(phrases[0]):  # "Wearing a red coat, the man..."
        phrases, first, rest = [], 0, [phrases[0], *rest]
    is_listed = rest and set(rest[0].link) - DETERMINERS == {","} and not person_noun(rest[0])
    if is_listed and (is_worn(rest[0].head) or is_bare_colour(rest[0].words)):
        rest[0] = _worn(rest[0].words)  # "Woman, red jacket"
    if not person_noun(subject) and _is_treated_as_person(subject, rest):
        subject = replace(subject, names_person=True)
    return [*phrases[:first], subject, *rest], first


def _first_noun(phrases: list[Phrase]) -> int:
    """Past "On the left,", "Red jacket,", "a group of" and "the man's"."""
    index = 0
    opening = phrases[0]
    if opening.link[:1] and opening.link[0] not in DETERMINERS | {"he", "she"}:
        named = (i for i, p in enumerate(phrases) if "," in p.link and p.words)
        index = next((i for i in named if not person_noun(opening)), 0)
        if phrases[index].link[-1] not in DETERMINERS | {","} or is_worn(phrases[index].head):
            index = 0
    for following in phrases[index + 1 :]:
        part = phrases[index].head in AMOUNTS | PLACE_WORDS and following.link[0] == "of"
        if not (following.words and (part or following.link == ("'s",))):
            break
        index += 1
    return index


def _name_subject(phrase: Phrase, rest: list[Phrase]) -> list[Phrase]:
    """Gives the subject a phrase of its own, and puts its clothes after it."""
    link, words = phrase.link, phrase.words
    if link[:1] in (("he",), ("she",)):
        named = Phrase((), ("man" if link[0] == "he" else "woman",))
        return [named, Phrase(link[1:] or (".",), words), *rest]
    noun = person_noun(phrase)
    if len(link) == 1 and phrase.verbs and words and _describes(link[0], phrase):
        return [Phrase((), link + words), *rest]  # "Running horse"
    unnamed = (phrase.verbs and "," not in link) or (link and link[0] in ("in", "with"))
    if unnamed and not noun and "'s" not in link:
        return [_ANYONE, phrase, *rest]  # "Falling", "holding a bat", "in red"
    if noun in words[:-1] and (is_worn(phrase.head) or is_bare_colour(words[-1:])):
        end = words.index(noun) + 1  # "Woman red jacket"
        return [Phrase(link, words[:end]), _worn(words[end:]), *rest]
    end = max((i + 1 for i, word in enumerate(words) if word in GARMENT_OF), default=0)
    if noun and 1 < end < len(words) and not phrase.verbs:  # "Red jacket woman"
        return [Phrase(link, words[end:]), _worn(words[:end]), *rest]
    if not noun and is_worn(phrase.head) and phrase.head not in CARRIED and not _is_put(rest):
        if rest and rest[0].link == (",",) and person_noun(rest[0]):  # "Red jacket, woman"
            return [Phrase((), rest[0].words), _worn(words), *rest[1:]]
        return [_ANYONE, _worn(words), *rest]  # "Red jacket"
    return [phrase, *rest]


def _worn(words: tuple[str, ...]) -> Phrase:
    return Phrase(("with" if words[-1] in CARRIED else "in",), words)


def _describes(verb: str, phrase: Phrase) -> bool:
    """Whether the verb describes the noun ("falling tree") or acts on it ("playing football")."""
    if phrase.head in PLACE_WORDS or verb.endswith("s"):
        return False
    if not verb.endswith("ing"):  # "Parked car" and "ski lift", but not "open door".
        return (verb.endswith(("ed", "en")) and verb != "open") or is_person(phrase.head)
    is_animal = singular(phrase.head) in ANIMALS
    return VERB_OF.get(verb) in INTRANSITIVE or (is_animal and verb not in VERB_OF)


def _is_put(rest: list[Phrase]) -> bool:
    """Whether a garment is somewhere by itself, as in "a coat on the chair"."""
    if not rest or rest[0].head in PLACE_WORDS or is_worn(rest[0].head):
        return False
    verbs = {VERB_OF.get(verb) for verb in rest[0].verbs}
    return bool(verbs & {"hang", "lie"} or (not verbs and PREPOSITIONS.intersection(rest[0].link)))


def _is_treated_as_person(subject: Phrase, rest: list[Phrase]) -> bool:
    """An unlisted noun names a person if it wears something, or is called "who", "he" or "she"."""
    if not subject.words or singular(subject.head) in ANIMALS | VEHICLES or is_worn(subject.head):
        return False
    if subject.head in ("everyone", "everybody"):
        return True
    for index, phrase in enumerate(rest):
        link = [word for word in phrase.link if word not in DETERMINERS]
        if {"he", "she", "himself", "herself"} & set(link) or (index == 0 and "who" in link):
            return True
        if person_noun(phrase):
            break
        is_clothing = is_worn(phrase.head) and phrase.head not in CARRIED
        if says_wear(phrase) or (
            link[-1:] == ["in"] and (is_clothing or is_bare_colour(phrase.words))
        ):
            return True
    return False
