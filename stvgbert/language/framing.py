"""Removing the words that make a sentence a request, and turning a question into a statement."""

import re
import unicodedata
from dataclasses import dataclass

from stvgbert.language.grammar import (
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    VERB_OF,
    is_adjective,
    third_person,
)
from stvgbert.language.vocabulary import ANIMALS, COLOUR_OF, is_person, is_worn

_FOOTAGE = (
    r"(?:video|clip|footage|recording|scene|shot|frame|moment|part|time|image|photo|picture)s?"
)
_OPENING = re.compile(
    rf"""^(?:(?:
        please | (?:can|could|would|do|did)\ you(?:\ see)? | (?:i\ am\ )?(?:look|search)ing\ for
        | i\ (?:want|need|would\ like)(?:\ to(?:\ see)?)? | (?:search|look)\ for | (?:get|give)\ me
        | (?:find|locate|detect|highlight|show(?!\ jump))(?:\ me|\ us)?
        | (?:track|follow|spot|search)(?=\ (?:a|an|the|all|every)\ )
        | (?:is|are|was|were)\ there | there\ (?:is|are|was|were)
        | (?:(?:where|when)\ )?(?:is|are|was|were) | (?:where|when)(?:\ does|\ do|\ did)?
        | (?:does|do|did)(?=\ (?:the|any\w*|some\w+|he|she)\ )
        | (?:(?:a|an|the|this)\ )?(?:(?:cctv|security|camera|video)\ )*{_FOOTAGE}
          \ (?:of|showing|shows|containing|with|where|when|in\ which|that\ shows?)
        | in\ (?:the|this)\ (?:video|clip|footage)
        | every | any | all(?:\ of)?(?!\ (?:in|black|white)\b)
    )[,:]?\ )+""",
    re.VERBOSE,
)
_CLOSING = re.compile(r"(?:,? please|,? in (?:the|this|my) (?:video|clip|footage)s?|[ .,;:!?。])+$")
_SPELLINGS = {
    "[\u2018\u2019\u02bc`]": "'",
    "[\u2010-\u2013]": "-",
    "[\"\u201c-\u201e\u00ab\u00bb\u200b\ufeff]|(?<!\\w)'(?!s\\b)|'(?!\\w)": "",
    r"\b(?:can't|cannot)\b": "can not",
    r"\b(is|are|was|were|does|do|did|has|have)n'?t\b": r"\1 not",
    r"\b(who|what|where|there|that|he|she)'s\b": r"\1 is",
    r"\bi'm\b": "i am",
    r"(?:\bno\.? ?|#)(?=\d)": "number ",
    r"\bw/o\b": "without",
    r"\s+": " ",
}


@dataclass(frozen=True)
class Statement:
    text: str
    answer: str | None = None
    """If it was a question, the words that stand for its answer: "a person" or "something"."""
    answer_is_object: bool = False
    """As in "what does the child hold?"."""


def to_statement(sentence: str) -> Statement:
    text = unicodedata.normalize("NFKC", sentence.replace("\u00b4", "'")).lower()
    for written, plain in _SPELLINGS.items():
        text = re.sub(written, plain, text)
    text = _OPENING.sub("", _CLOSING.sub("", text.strip()))
    asking, *rest = text.split(" ")
    if asking not in ("who", "whom", "what", "which") or not rest:
        return Statement(text)
    answer = "a person" if asking.startswith("who") else "something"
    if len(rest) > 2 and _is_inverted(rest[0], rest[1]):
        return _object_question(rest[0], rest[1:], answer)
    is_verb = rest[0] in FUNCTION_WORDS or rest[0] in VERB_OF or rest[0].endswith(("s", "ed"))
    if asking == "which" or (asking == "what" and not is_verb):  # "Which pony jumps?"
        return Statement(" ".join(["the", *rest]).replace("the of the ", "the "))
    return Statement(" ".join([answer, *rest]), answer)


def _is_inverted(auxiliary: str, following: str) -> bool:
    """Whether a subject follows the auxiliary: "what is the man...", but not "what is next to"."""
    names_subject = following in DETERMINERS | {"he", "she", "they"} or _is_noun(following)
    return names_subject and auxiliary in ("does", "do", "did", "is", "are", "was", "were")


def _object_question(auxiliary: str, words: list[str], answer: str) -> Statement:
    """Puts the verb after the subject, and the answer where the object belongs."""
    at = next((i for i in range(1, len(words)) if _is_verb(auxiliary, words, i)), None)
    if at is None and auxiliary.startswith("d"):
        at = len(words) - 1
    if at is None:  # "Who is the man in red?"
        return Statement(" ".join(words))
    if words[at] in ("do", "doing", "wear", "wearing"):  # These ask about the one who is named.
        return Statement(" ".join(words[:at] + words[at + 1 :]))
    end = at + 1
    while end < len(words) and _lacks_object(words, end):
        end += 1
    verb = {"do": words[at], "does": third_person(words[at]), "did": third_person(words[at])}
    told = [*words[:at], verb.get(auxiliary, f"{auxiliary} {words[at]}"), *words[at + 1 : end]]
    return Statement(" ".join([*told, answer, *words[end:]]), answer, answer_is_object=True)


def _is_verb(auxiliary: str, words: list[str], index: int) -> bool:
    before, word = words[index - 1 : index + 1]
    if before in DETERMINERS or _is_noun(word) or (word == "wearing" and words[index + 1 :]):
        return False
    if not auxiliary.startswith("d"):
        return word.endswith("ing") or _lacks_object(words, index)
    if word == "do" or VERB_OF.get(word) == word:
        return before in COLOUR_OF or not is_adjective(before) or before in ("left", "right")
    return _is_noun(before) and not (word in FUNCTION_WORDS or word.endswith(("ing", "ed")))


def _lacks_object(words: list[str], index: int) -> bool:
    """Whether this is a preposition left hanging, like the "on" of "lean on in the park"."""
    rest = words[index + 1 :]
    hangs = PREPOSITIONS.issuperset(rest[:2]) or rest[0] in PREPOSITIONS - {"to", "of"}
    return words[index] in PREPOSITIONS and hangs


def _is_noun(word: str) -> bool:
    return is_person(word) or is_worn(word) or word in ANIMALS
