"""Whom or what the subject acts on or is placed by, and where that is."""

from collections.abc import Sequence

from stvgbert.language.cues import PLACE_WORDS, Place, find_cues
from stvgbert.language.grammar import DETERMINERS, PREPOSITIONS, VERB_OF, is_adjective
from stvgbert.language.people import person_noun
from stvgbert.language.phrases import Phrase
from stvgbert.language.things import find_looks
from stvgbert.language.vocabulary import word_set

NOT_THINGS = PLACE_WORDS | word_set(
    """picture frame screen view scene shot video thing something object hand hands arm arms
    head face leg legs foot feet body shoulder way time while step steps neck top bottom
    hair eyes nose mouth teeth knee knees floor ground"""
)


def find_partner(phrases: Sequence[Phrase], subject: int) -> int | None:
    """The first other thing named once the subject's looks have been told."""
    acted, looks = False, find_looks(phrases, subject)
    for index, phrase in enumerate(phrases[subject + 1 :], subject + 1):
        link = [word for word in phrase.link if word not in DETERMINERS]
        verbs = [verb for verb in phrase.verbs if VERB_OF.get(verb) not in ("wear", "dress")]
        placed = PREPOSITIONS.intersection(link) - {"in", "with", "of"}
        acted |= bool(verbs or placed) or phrase.has_main_verb
        is_clothes = looks.get(index) == "in"
        viewpoint = phrase.head == "camera" and bool(PREPOSITIONS.intersection(link))
        is_activity = bool({"do", "does", "did", "doing"}.intersection(link))  # "Does pull-ups"
        names_thing = phrase.words and phrase.head not in NOT_THINGS and not is_activity
        if acted and names_thing and not (is_adjective(phrase.head) or is_clothes or viewpoint):
            return index
    return None


def find_partner_place(
    phrases: Sequence[Phrase], partner: int
) -> tuple[Place | None, Phrase | None]:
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
