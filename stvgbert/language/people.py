"""The people in a sentence, as the tube matcher paper's triples (section 2.1)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stvgbert.language.clothes import outfit
from stvgbert.language.grammar import CLAUSE_BREAKS, DETERMINERS
from stvgbert.language.phrases import Phrase
from stvgbert.language.vocabulary import (
    GENDER_OF,
    NUMBERS,
    PRONOUN_GENDER,
    SINGULAR_OF,
    Garment,
    Gender,
    is_person,
)

# These make compounds that are not people: "baby walker", "police car", "passenger seat".
ALSO_MODIFIERS = {"baby", "police", "passenger", "male", "female", "adult", "cowboy", "guard"}
ALSO_MODIFIERS |= {"student", "tourist", "pedestrian", "boxer", "chef", "nurse", "human"}


@dataclass(frozen=True)
class Person:
    gender: Gender | None = None
    colour: str | None = None
    """One of `COLOURS`: the garment's, never that of hair, a hat or something carried."""
    garment: Garment | None = None


@dataclass(frozen=True)
class _Mention:
    person: Person
    noun: str
    details: frozenset[str]
    count: int = 1
    is_new: bool = False
    """Introduced as "a man" or "another man"."""
    opens_clause: bool = False


def find_people(phrases: Sequence[Phrase]) -> tuple[Person, ...]:
    """Everyone in the sentence once, subject first. A plural with no number counts as two."""
    known: list[_Mention] = []
    for mention in _mentions(phrases):
        if mention.noun in PRONOUN_GENDER:
            _resolve_pronoun(mention, known)
        elif not _is_repeat(mention, known):
            known.append(mention)
    return tuple(mention.person for mention in known for _ in range(mention.count))


def person_noun(phrase: Phrase) -> str | None:
    """The word by which this phrase names a person, if it does."""
    nouns = [word for word in phrase.words if is_person(word) and word not in ALSO_MODIFIERS]
    if is_person(phrase.head) or phrase.names_person:
        return phrase.head
    if phrase.head in ("blond", "blonde") and phrase.link[-1:] in (("a",), ("the",)):
        return "person"
    return nouns[-1] if nouns else None


def _mentions(phrases: Sequence[Phrase]) -> Iterator[_Mention]:
    for index, phrase in enumerate(phrases):
        for word in phrase.link:
            if word in PRONOUN_GENDER:
                yield _Mention(Person(PRONOUN_GENDER[word]), word, frozenset())
        if noun := person_noun(phrase):
            yield _mention(phrases, index, noun)


def _mention(phrases: Sequence[Phrase], index: int, noun: str) -> _Mention:
    phrase = phrases[index]
    singular = SINGULAR_OF.get(noun, noun)
    genders = (GENDER_OF.get(word) for word in (singular, *phrase.words))
    clothes = [(worn.colours, worn.part) for worn in outfit(phrases, index) if worn.part != "head"]
    colours, garment = max(clothes, key=lambda item: bool(item[0]), default=((), None))
    details = set(phrase.words) - {noun}
    for after in phrases[index + 1 : index + 2]:
        if after.link[0] in ("in", "with", "wearing") and after.link[-1] not in PRONOUN_GENDER:
            details.update(after.words)
    stated = [NUMBERS[word] for word in phrase.words if word in NUMBERS]
    link = [word for word in phrase.link if word not in DETERMINERS]
    return _Mention(
        Person(next(filter(None, genders), None), colours[0] if colours else None, garment),
        singular,
        frozenset(details),
        count=(stated or [2])[0] if noun in SINGULAR_OF else 1,
        is_new=phrase.link[-1:] in (("a",), ("an",), ("another",)),
        opens_clause=bool(link) and link[-1] in CLAUSE_BREAKS | {"and"} and index > 1,
    )


def _is_repeat(mention: _Mention, known: Sequence[_Mention]) -> bool:
    """In "the man hits the man" there are two: only a new clause can name the subject again."""
    earlier = known if mention.opens_clause else known[1:]
    return not mention.is_new and any(
        (other.noun, other.count) == (mention.noun, mention.count)
        and mention.details <= other.details
        for other in earlier
    )


def _resolve_pronoun(pronoun: _Mention, known: list[_Mention]) -> None:
    """A pronoun means someone named already, and may tell their gender; or else someone new."""
    gender = pronoun.person.gender
    if any(mention.person.gender == gender for mention in known):
        return
    # "The child hugs him" is about someone else; "the child lifts his arm" is not.
    for index, mention in enumerate(known):
        if mention.person.gender is None and (index or pronoun.noun != "him"):
            known[index] = replace(mention, person=replace(mention.person, gender=gender))
            return
    known.append(pronoun)
