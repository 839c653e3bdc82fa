"""The posture that a sentence gives its subject, and whether its body goes up or down."""

import re
from collections.abc import Sequence
from typing import Literal

from stvgbert.language.grammar import DETERMINERS, FUNCTION_WORDS, ing_form
from stvgbert.language.phrases import Phrase

Posture = Literal["standing", "sitting", "lying", "low"]
"""`low` is kneeling, crouching or bending."""
Vertical = Literal["down", "up"]

# The patterns read verbs in their -ing form. Where two match at one word, the earlier one holds.
_POSTURES: dict[str, tuple[Posture | None, Vertical | None]] = {
    "sitting down|taking seat": ("sitting", "down"),
    "sitting up": ("sitting", "up"),
    "sitting|seated|seating": ("sitting", None),
    "falling asleep": ("lying", None),
    "(?:lying|laying) down|falling|collapsing|tripping|fainting|tumbling": ("lying", "down"),
    "slipping(?! into| through| past| away| out)": ("lying", "down"),
    "lying|laying (?:on|in)|sleeping|napping|asleep|unconscious|fallen": ("lying", None),
    "(?:standing|getting) (?:back )?up|rising|getting (?:to feet|out of bed)": ("standing", "up"),
    "standing|walking|running|jogging|strolling": ("standing", None),
    "(?:bending|crouching|kneeling|squatting|stooping|ducking) (?:down|over)"
    "|picking (?:\\w+ ){0,3}?up": ("low", "down"),
    "bending|crouching|kneeling|squatting|stooping|crawling": ("low", None),
    "jumping|leaping|hopping": (None, "up"),
}
_PATTERN = re.compile("|".join(rf"\b({said})\b" for said in _POSTURES))
_LOWERING = {"bending", "crouching", "kneeling", "squatting", "stooping"}


def find_posture(phrases: Sequence[Phrase]) -> tuple[Posture | None, Vertical | None]:
    """The last posture told. Its change is kept: "stands up and walks" is standing, up."""
    words = [word for word in phrases[0].words if word not in DETERMINERS]
    for phrase in phrases[1:]:
        words += [_verb(word) for word in phrase.link if word not in DETERMINERS]
        # A noun such as "running shoes" tells no posture.
        words += ["it" if word.endswith("ing") else word for word in phrase.words]
    text = " ".join(words)
    posture = vertical = None
    for match in _PATTERN.finditer(text):
        told, change = list(_POSTURES.values())[(match.lastindex or 1) - 1]
        posture, vertical = told, change or (vertical if told == posture else None)
    has_verb = any(ing_form(verb) != "wearing" for phrase in phrases[1:] for verb in phrase.verbs)
    if not (posture or has_verb) and re.search(r"\bon (?:floor|ground)\b", text):
        return "lying", None
    return posture, vertical


def _verb(word: str) -> str:
    """A verb's -ing form. "Crouches" gains a "down", since "crouching" alone is a state."""
    if word in FUNCTION_WORDS:
        return word
    verb = ing_form(word)
    return f"{verb} down" if verb in _LOWERING and verb != word else verb
