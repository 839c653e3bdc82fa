"""Separating what a sentence rules out from what it says."""

from dataclasses import dataclass

from stvgbert.language.grammar import (
    AUXILIARIES,
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    is_adjective,
)
from stvgbert.language.phrases import WORD, split_phrases
from stvgbert.language.vocabulary import COLOUR_OF, is_person, is_worn, word_set

NEGATIONS = word_set("not no non without never neither nor except")
_LEAD_INS = AUXILIARIES | word_set("who that which and but , with wearing wears he she")
_ADVERBS = word_set("longer even yet currently all any")


@dataclass(frozen=True)
class Negated:
    before: str
    """The sentence up to this part. If that names a second person, the part is about them."""
    words: tuple[str, ...]
    """The part as it would be said if it were true: "with a hat" for "without a hat"."""


def split_negation(text: str) -> tuple[str, list[Negated]]:
    """The text without its negated parts, and those parts."""
    negated: list[Negated] = []
    while True:
        found = list(WORD.finditer(text))
        words = [match[0] for match in found]
        at = next((i for i in range(len(words)) if _negates(words, i)), None)
        if at is None:
            return text, negated
        ends = _part_ends(words, at)
        start, end = _cut(words, at, ends[-1])
        before = text[: found[start].start()].rstrip()
        # In "waves to a boy and does not stop", the part is about the subject again.
        resumes = words[start] in ("and", "but") and words[at - 1] in AUXILIARIES
        for first, last in zip([at, *ends], ends, strict=False):
            part = [word for word in words[first + 1 : last] if word not in _ADVERBS]
            if part and part[0] in ("in", "with", "wearing") and first == at:
                opening = part[:1]
            elif first == at:
                opening = ["with"] if words[at] in ("no", "without") else []
            is_noun = part and not split_phrases(part)[0].verbs and part[0] not in PREPOSITIONS
            negated.append(
                Negated("" if resumes else before, tuple(opening + part if is_noun else part))
            )
        after = text[found[end - 1].end() :].lstrip(" -")
        text = f"{before} {after}".replace("( )", "").replace(" ,", ",").strip(" ,")


def _negates(words: list[str], index: int) -> bool:
    """Not in "no parking sign" or "not only"."""
    if words[index] not in NEGATIONS or index + 1 == len(words):
        return False
    in_a_name = words[index] == "no" and words[index + 2 : index + 3] in (["sign"], ["zone"])
    following = words[index + 1]
    return not in_a_name and following.isalpha() and following != "only"


def _part_ends(words: list[str], at: int) -> list[int]:
    """Where each negated part ends. "Without a hat or glasses" has two."""
    is_first = all(word in DETERMINERS for word in words[:at])
    if words[at] == "non" or (is_first and is_adjective(words[at + 1])):  # "A non-red car"
        return [at + 2]
    ends = [_part_end(words, at + 1)]
    while (end := ends[-1]) + 1 < len(words):
        # "No helmet and vest" rules out both; "no hat and a red coat" only the hat.
        also_missing = words[at] in ("no", "without") and is_worn(words[end + 1])
        if not (words[end] in ("or", "nor") or (words[end] == "and" and also_missing)):
            break
        ends.append(_part_end(words, end + 1))
    return ends


def _part_end(words: list[str], start: int) -> int:
    """A part is at most one verb and one noun phrase."""
    phrase = split_phrases(words[start:])[0]
    has_verb = False
    for index, word in enumerate(phrase.link):
        is_verb = word not in FUNCTION_WORDS | _ADVERBS and words[start + index - 1] != "to"
        goes_on = word in _LEAD_INS - {"with", "wearing"} or word in (
            "or",
            "nor",
            ".",
            ";",
            "while",
        )
        is_looks = has_verb and word in ("in", "with") and phrase.verbs[0] != "dressed"
        is_looks = is_looks and (is_worn(phrase.head) or phrase.head in COLOUR_OF)
        if index and (goes_on or is_looks or (is_verb and has_verb)):
            return start + index
        has_verb |= is_verb
    nouns = phrase.words
    if len(nouns) > 1 and is_person(nouns[-1]) and is_worn(nouns[-2]):  # "No helmet worker"
        nouns = nouns[:-1]
    end = start + len(phrase.link) + len(nouns)
    dangling = words[end : end + 1] in (["on"], ["up"], ["down"])  # "With no shirt on"
    return end + (dangling and words[end + 1 : end + 2] in ([], [","], ["and"]))


def _cut(words: list[str], at: int, end: int) -> tuple[int, int]:
    """The words to remove so that the rest still reads well."""
    for joint in ([",", "but"], [",", "and"], ["but"], ["and"]):
        if words[end : end + len(joint)] == joint:  # "Is [not running but] walking"
            return at - (at > 0 and words[at - 1] in ("do", "does", "did")), end + len(joint)
    start = at
    while start and words[start - 1] in _LEAD_INS and (start > 1 or words[0] not in ("he", "she")):
        start -= 1
    return start, end
