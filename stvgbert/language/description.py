"""What a sentence or a question asks to find, be it a person or any other thing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from stvgbert.language.action import find_action
from stvgbert.language.cues import PLACE_WORDS, Cues, Place, find_cues
from stvgbert.language.framing import to_statement
from stvgbert.language.grammar import (
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    VERB_OF,
    is_adjective,
)
from stvgbert.language.negation import Negated, split_negation
from stvgbert.language.people import Person, find_people, person_noun
from stvgbert.language.phrases import WORD, Phrase, split_phrases
from stvgbert.language.subject import find_subject
from stvgbert.language.things import PERSON, Thing, find_looks, read_thing
from stvgbert.language.vocabulary import is_worn, word_set

__all__ = ["PERSON", "Description", "Thing", "describe"]

NOT_THINGS = PLACE_WORDS | word_set(
    """picture frame screen view scene shot video thing something object hand hands arm arms
    head face leg legs foot feet body shoulder way time while step steps neck top bottom"""
)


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
    statement = to_statement(sentence)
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
    phrases, first = find_subject(split_phrases(WORD.findall(text)))
    later = range(first + 1, len(phrases))
    end = next((i for i in later if _is_another_actor(phrases[first:], i - first)), len(phrases))
    own = [replace(phrases[first], link=()), *phrases[first + 1 : end]]
    partner, needed, partner_place = None, False, None
    if (at := _find_partner(phrases, first)) is not None:
        partner = _restore_hyphens(read_thing(phrases, at), text)
        is_object = phrases[at].has_main_verb and not PREPOSITIONS.intersection(phrases[at].link)
        needed = is_object and not is_worn(phrases[at].head)
        partner_place, placing = _partner_place(phrases, at)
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


def _find_partner(phrases: Sequence[Phrase], subject: int) -> int | None:
    """The first other thing named once the subject's looks have been told."""
    acted = False
    for index, phrase in enumerate(phrases[subject + 1 :], subject + 1):
        link = [word for word in phrase.link if word not in DETERMINERS]
        verbs = [verb for verb in phrase.verbs if VERB_OF.get(verb) not in ("wear", "dress")]
        placed = PREPOSITIONS.intersection(link) - {"in", "with", "of"}
        acted |= bool(verbs or placed) or phrase.has_main_verb
        is_clothes = find_looks(phrases, subject).get(index) == "in"
        viewpoint = phrase.head == "camera" and bool(PREPOSITIONS.intersection(link))
        names_thing = phrase.words and phrase.head not in NOT_THINGS
        if acted and names_thing and not (is_adjective(phrase.head) or is_clothes or viewpoint):
            return index
    return None


def _partner_place(phrases: Sequence[Phrase], partner: int) -> tuple[Place | None, Phrase | None]:
    """The partner's place, and the phrase that tells it if that says nothing of the subject."""
    named, looks = phrases[partner], find_looks(phrases, partner)
    is_person = bool(person_noun(named))
    after = (p for i, p in enumerate(phrases[partner + 1 :], partner + 1) if i not in looks)
    placing = next(after, Phrase((), ()))
    # "Carries a bag to the left" is the subject's direction.
    is_direction = "to" in placing.link and not (is_person and PREPOSITIONS & set(named.link))
    if placing.verbs or is_direction or {"and", ","} & set(placing.link):
        placing = Phrase((), ())
    place = find_cues([Phrase((), named.words), placing]).place
    # Someone who "sits on a bench on the left" is on the left too.
    is_apart = is_person or bool({"to", "toward", "towards", "at", "from"} & set(named.link))
    return place, placing if is_apart and placing.head in PLACE_WORDS | {"top", "back"} else None
