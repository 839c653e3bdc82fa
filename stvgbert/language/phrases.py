"""Cutting a sentence into noun phrases, by word lists and word order alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from stvgbert.language.grammar import (
    AUXILIARIES,
    DETERMINERS,
    FUNCTION_WORDS,
    NOUNS_IN_ING,
    PREPOSITIONS,
    VERB_OF,
    is_adjective,
    is_compound,
)
from stvgbert.language.vocabulary import (
    ANIMALS,
    COLOUR_OF,
    SINGULAR_OF,
    WEARING_OF,
    is_person,
    is_worn,
)

WORD = re.compile(r"(?<=\w)'s\b|[^\W_]+(?:-ups?\b)?|[,.;:!?]")
"""Words and punctuation. Hyphens part words, except in the likes of "pull-ups"."""


@dataclass(frozen=True)
class Phrase:
    """In "walks to the red car", the link is "walks to the" and the words are "red car"."""

    link: tuple[str, ...]
    words: tuple[str, ...]
    """Empty only in the last phrase, when the sentence ends on a link."""
    names_person: bool = False
    """Set where the rest of the sentence shows that an unlisted noun names a person."""

    @property
    def head(self) -> str:
        return self.words[-1] if self.words else ""

    @property
    def verbs(self) -> list[str]:
        return [word for word in self.link if word not in FUNCTION_WORDS]

    @property
    def has_main_verb(self) -> bool:
        """Whether the link says what happens ("walks") and does not just describe ("walking")."""
        finite = (verb for verb in self.verbs if VERB_OF.get(verb) not in ("wear", "dress"))
        return any(not verb.endswith("ing") for verb in finite) or bool(
            AUXILIARIES.intersection(self.link) and not {"who", "that"}.intersection(self.link)
        )


def split_phrases(tokens: Sequence[str]) -> list[Phrase]:
    phrases: list[Phrase] = []
    link: list[str] = []
    words: list[str] = []
    for word, following in zip(tokens, [*tokens[1:], "."], strict=False):
        if _continues_phrase(link, words, word, following):
            words.append(word)
            continue
        if words:
            phrases.append(Phrase(tuple(link), tuple(words)))
            link, words = [], []
        link.append(word)
    return [*phrases, Phrase(tuple(link), tuple(words))] if link or words else phrases


def _continues_phrase(link: list[str], words: list[str], word: str, following: str) -> bool:
    if word in FUNCTION_WORDS:
        joins_adjectives = bool(words) and is_adjective(words[-1]) and is_adjective(following)
        return word in ("and", ",") and joins_adjectives
    if is_person(word) or is_worn(word) or word in NOUNS_IN_ING:
        return True
    if is_compound(word, following) or (words and is_compound(words[-1], word)):
        return True
    if not words:
        before = link[-1] if link else ""
        if before in DETERMINERS or before == "'s":
            return True
        follows_subject = before in ("he", "she", "they", "who", "then") and not is_adjective(word)
        if follows_subject or (following in DETERMINERS and before not in PREPOSITIONS - {"to"}):
            return False
        is_listed = before in ("and", ",") and len(link) > 1 and link[-2] not in FUNCTION_WORDS
        if is_listed and _has_s_ending(word):  # "Sweeps, mops and dusts"
            return False
        modifies = is_person(following) or is_worn(following)
        if word.endswith("ing"):
            return modifies and (not link or before in ("in", "with"))
        return word not in VERB_OF or (before in PREPOSITIONS and before != "to")
    if is_adjective(words[-1]) and words[-2:-1] != ["number"]:
        return _follows_adjective(link, words, word, following)
    return not _is_verb_after_noun(link, words[-1], word, following)


def _follows_adjective(link: list[str], words: list[str], word: str, following: str) -> bool:
    """An adjective awaits its noun, except in the likes of "in red" and "on the left"."""
    if is_worn(following) or (word in WEARING_OF and following not in FUNCTION_WORDS):
        return True
    bare_colour = words[-1] in COLOUR_OF and link[-1:] in (["in"], ["wearing"])
    if bare_colour or words[-1] in ("left", "right", "middle", "front", "opposite"):
        return not (word in VERB_OF or word.endswith(("s", "ing")) or _is_past(word, following))
    if word.endswith("ing"):
        return following not in FUNCTION_WORDS
    return VERB_OF.get(word, word) == word or not PREPOSITIONS.intersection(link)


def _is_verb_after_noun(link: list[str], noun: str, word: str, following: str) -> bool:
    if word in WEARING_OF and is_person(following):
        return False
    if word.endswith("ing"):
        return True
    if VERB_OF.get(word) == word:
        # "A bus stop" is one thing; "the dogs run" and "car turn left" are not.
        acts = noun in ANIMALS or following in DETERMINERS | {"left", "right", "up", "down", "away"}
        return _has_s_ending(noun) or is_person(noun) or is_worn(noun) or acts
    if word in VERB_OF:
        return True
    if (word.endswith("ed") and word != "red" and is_person(noun)) or _is_past(word, following):
        return True
    if noun in SINGULAR_OF and not is_adjective(word):  # "People argue"
        return True
    if not _has_s_ending(word):
        return False
    # "The goat chews" has a verb; "the tennis rackets are" and "with tennis rackets" have none.
    if following in VERB_OF or following in AUXILIARIES:
        return is_person(noun) or is_worn(noun)
    is_subject = bool(link) and not any(part in PREPOSITIONS or part in VERB_OF for part in link)
    is_subject = is_subject or (not link and (noun in ANIMALS or noun.isdigit()))
    return is_subject or is_person(noun) or is_worn(noun) or following not in ",."


def _is_past(word: str, following: str) -> bool:
    return word.endswith("ed") and len(word) > 5 and following in FUNCTION_WORDS


def _has_s_ending(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is"))
