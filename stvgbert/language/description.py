"""What a sentence or a question asks to find, be it a person or any other thing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from stvgbert.language.action import find_action
from stvgbert.language.cues import Cues, Place, find_cues
from stvgbert.language.framing import to_statement
from stvgbert.language.grammar import (
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    is_adjective,
)
from stvgbert.language.negation import Negated, split_negation
from stvgbert.language.partner import NOT_THINGS, find_partner, find_partner_place
from stvgbert.language.people import Person, find_people, person_noun
from stvgbert.language.phrases import WORD, Phrase, split_phrases
from stvgbert.language.subject import find_subject
from stvgbert.language.things import PERSON, Thing, read_thing
from stvgbert.language.vocabulary import is_worn

__all__ = ["PERSON", "Description", "Thing", "describe"]

EVENT_NOUN = re.compile(r"^\s*(?:an?|the) (fall|fight|hug|jump|dance|kick|throw)\b", re.IGNORECASE)
"""A search for "a fall" is one for someone who falls."""


@dataclass(frozen=True)
class Description:
    subject: Thing
    cues: Cues
    partner: Thing | None = None
    """Whom or what it acts on, or is placed by."""
    needs_partner: bool = False
    """Whether the sentence holds only while the two are together, as in "kicks a ball"."""
    partner_place: Place | None = None
    partner_acts: bool = False
    """Whether the action is the partner's, as in "what does the child hold?"."""
    caption: str = ""
    """The whole sentence as a lower-case statement, without its framing and negated parts."""
    action: str = ""
    """What is done, as an -ing phrase with its objects: "holding a bat"."""
    excluded: tuple[Thing, ...] = ()
    """For each negated part, the subject as it would be if that part were true."""
    people: tuple[Person, ...] = ()
    """Everyone named, as the tube matcher's triples."""


def describe(sentence: str) -> Description:
    statement = to_statement(EVENT_NOUN.sub(r"someone \1s", sentence))
    caption, negated = split_negation(statement.text)
    caption = caption or ("a person" if negated else "")  # A bare "no helmet" is about a person.
    told = _read(caption)
    if statement.answer_is_object:
        answer = _read(statement.answer or "").subject
        return replace(
            told,
            subject=answer if answer.kind else replace(answer, name=""),
            cues=Cues(),
            partner=told.subject,
            needs_partner=True,
            partner_place=told.cues.place,
            partner_acts=True,
        )
    if statement.answer:  # Its answer is not named, so the thing that is named leads to it.
        subject = told.subject if told.subject.kind else replace(told.subject, name="")
        told = replace(told, subject=subject, needs_partner=told.partner is not None)
    own = (part for part in negated if part.words and _is_about_subject(part))
    return replace(told, excluded=tuple(_if_true(told.subject, part) for part in own))


def _read(text: str) -> Description:
    """Reads a statement that has no negation."""
    # Before an article, "left" is a verb: "the man left the room".
    words = WORD.findall(
        re.sub(r"(?<!the )(?<!to )(?<!on )\bleft(?= (?:the|an?) )", "leaves", text)
    )
    phrases, first = find_subject(split_phrases(words))
    later = range(first + 1, len(phrases))
    end = next((i for i in later if _is_another_actor(phrases[first:], i - first)), len(phrases))
    own = [replace(phrases[first], link=()), *phrases[first + 1 : end]]
    partner, needed, partner_place = None, False, None
    if (at := find_partner(phrases, first)) is not None:
        partner = _restore_hyphens(read_thing(phrases, at), text)
        is_object = phrases[at].has_main_verb and not PREPOSITIONS.intersection(phrases[at].link)
        needed = is_object and not is_worn(phrases[at].head)
        partner_place, placing = find_partner_place(phrases, at)
        own = [phrase for phrase in own if phrase is not placing]
    cues = find_cues(own)
    if first and not cues.place:  # "On the left, a goat chews."
        cues = replace(cues, place=find_cues([Phrase((), ()), *phrases[:first]]).place)
    return Description(
        _restore_hyphens(read_thing(phrases, first), text),
        cues,
        partner,
        needed,
        partner_place,
        caption=text,
        action=_hyphenate(find_action(own), text),
        people=find_people(phrases),
    )


def _restore_hyphens(thing: Thing, text: str) -> Thing:
    return replace(thing, caption=_hyphenate(thing.caption, text))


def _hyphenate(words: str, text: str) -> str:
    """Joins the words that a hyphen joins in the text."""
    for compound in re.findall(r"\b\w+(?:-\w+)+", text):
        words = words.replace(compound.replace("-", " "), compound)
    return words


def _is_about_subject(part: Negated) -> bool:
    """In "walks to the man without a hat", the hat is the other man's."""
    phrases, first = find_subject(split_phrases(WORD.findall(part.before)))
    return not any(map(person_noun, phrases[first + 1 :]))


def _if_true(subject: Thing, part: Negated) -> Thing:
    words = " ".join(part.words)
    if all(map(is_adjective, part.words)):  # "A car that is not red"
        return _read(re.sub(r"^(?:an? )?", f"a {words} ", subject.caption)).subject
    if not split_phrases(part.words)[0].link[:1] or part.words[0] in DETERMINERS:
        other = _read(words).subject  # "A person who is not a child"
        if not other.outfit:
            return other
        words = f"in {words}"
    told = _read(f"{subject.caption} {words}")
    if told.action and not told.subject.caption.endswith(part.words[-1]):
        return replace(told.subject, caption=f"{told.subject.caption} {told.action}")
    is_looks = told.subject.caption != subject.caption
    return told.subject if is_looks else replace(told.subject, caption=told.caption)


def _is_another_actor(phrases: Sequence[Phrase], index: int) -> bool:
    """As in "watches a dog run to the left" and "while the boy leaves"."""
    phrase, before = phrases[index], phrases[index - 1]
    if index == 1 and phrase.link[:1] not in (("while",), ("as",), ("when",)):
        return False
    link = [word for word in phrase.link if word not in DETERMINERS]
    if link and link[-1] in ("while", "as", "when", "and", ",", "then") and phrase.words:
        following = phrases[index + 1 : index + 2]
        has_acted = any(earlier.verbs for earlier in phrases[1 : index + 1])
        is_clause = bool(following) and following[0].link[0] not in FUNCTION_WORDS - {"is", "are"}
        if is_clause and has_acted and not is_worn(phrase.head) and not phrase.verbs:
            return True
    if phrase.link[0] in FUNCTION_WORDS:
        return (
            phrase.link[0] in ("who", "which")
            and not is_worn(before.head)
            and before.head not in NOT_THINGS
            and not is_adjective(before.head)
        )
    is_relative = index == 2 and before.link[0] in ("who", "that")
    return before.has_main_verb and not (is_worn(before.head) or is_relative)
