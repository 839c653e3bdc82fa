"""What the subject does, as an -ing phrase."""

import re
from collections.abc import Sequence

from stvgbert.language.clothes import is_bare_colour
from stvgbert.language.cues import PLACE_WORDS, VIEW
from stvgbert.language.grammar import (
    AUXILIARIES,
    CLAUSE_BREAKS,
    DETERMINERS,
    FUNCTION_WORDS,
    INTRANSITIVE,
    VERB_OF,
    ing_form,
)
from stvgbert.language.phrases import Phrase
from stvgbert.language.things import find_looks, participles
from stvgbert.language.vocabulary import is_worn, word_set

_JOINTS = CLAUSE_BREAKS | word_set("and or who that which he she they")
_BE = word_set("is are was were be been being")
_NOT_ACTIONS = word_set("wear wears wearing wore worn dressed parked")
_PLACE = rf"(?:(?:far|top|bottom|upper|lower) )?(?:{'|'.join(sorted(PLACE_WORDS))}|top|bottom|back)"
_IN_THE_PICTURE = re.compile(
    rf"""(?:\ (?:in|out|off|away|over|across))?
    (?: \ (?:to|towards?|from|on|at|in|into)\ (?:the\ )?{_PLACE}(?:\ hand)?(?:\ side|\ corner)?
        (?:\ of\ (?:the\ )?{VIEW})?
      | \ (?:to|towards?|from|of|into|across|through|in)\ (?:the\ )?(?:{VIEW}|camera|viewer)
      | (?<=ing)(?<!turning)\ (?:the\ {VIEW}|(?:left|right)(?:wards?)?)
    )(?=$|\ (?!of\b)(?:{"|".join(sorted(FUNCTION_WORDS - {"."} - {"?"}))})\b)""",
    re.VERBOSE,
)


def find_action(phrases: Sequence[Phrase]) -> str:
    """From the subject's own phrase, first, and those that tell what it does."""
    clauses = [[word] for word in participles(phrases[0])]
    looks = find_looks(phrases, 0)
    is_open = False  # Whether the words being read belong to the last verb.
    for index, phrase in enumerate(phrases[1:], 1):
        link, words = list(phrase.link), phrase.words
        if _tells_clothes(phrase, index in looks):
            while link and link[-1] in DETERMINERS | _NOT_ACTIONS | {"in", "with", "all", "and"}:
                link.pop()
            words = ()
        before = ""
        for at, word in enumerate(link):
            following = [*link[at + 1 :], *words, ""][0]
            if verb := _opening_verb(before, word, following, continues=is_open and at > 0):
                clauses.append(verb.split())
                is_open = True
            elif word in _JOINTS | AUXILIARIES | _NOT_ACTIONS:
                # The "and" of "holds a bat and a ball" joins two objects.
                is_open &= word == "and" and bool(words) and set(link[at + 1 :]) <= DETERMINERS
                if is_open:
                    clauses[-1].append(word)
            elif is_open:
                clauses[-1].append(word)
            before = word
        if is_open:
            clauses[-1] += words
    told = (_IN_THE_PICTURE.sub("", " ".join(clause)) for clause in clauses)
    told = (re.sub(r"^((?:walk|runn|driv|mov)ing) (?:away|along)$", r"\1", text) for text in told)
    return " and ".join(dict.fromkeys(told)).replace(" 's", "'s").replace(" ,", ",")


def _tells_clothes(phrase: Phrase, is_subjects: bool) -> bool:
    """Whether the phrase ends in someone's clothes, and not in a thing that is handled."""
    link = [word for word in phrase.link if word not in DETERMINERS]
    if not link or not (is_worn(phrase.head) or is_bare_colour(phrase.words)):
        return False
    return link[-1] in _NOT_ACTIONS | {"in", "with"} or (is_subjects and link == ["and"])


def _opening_verb(before: str, word: str, following: str, continues: bool) -> str | None:
    """The -ing form of the word, if it is a verb that begins a clause."""
    if word in ("does", "do", "did") and following:
        return "doing"
    if (
        word in FUNCTION_WORDS
        or word in _NOT_ACTIONS
        or (word.endswith("ly") and word not in VERB_OF)
    ):
        return None
    if continues:  # "Tries to open" and "starts running" are one clause.
        return None
    if word == "seated":
        return "sitting"
    is_passive = before in _BE or (
        following == "by" and word.endswith("ed") and VERB_OF.get(word) not in INTRANSITIVE
    )
    return f"being {word}" if is_passive and not word.endswith("ing") else ing_form(word)
