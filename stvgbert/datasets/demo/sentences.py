"""Wording what a demo person does."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from stvgbert.datasets.demo.story import Act, Person

Choice = TypeVar("Choice")

SECOND_PERSON_SHARE = 0.3
NOUNS = {True: ["woman", "woman", "lady", "girl"], False: ["man", "man", "guy", "boy"]}
TOPS = ["shirt", "top", "jacket", "sweater", "coat"]
BOTTOMS = {True: ["skirt"], False: ["pants", "trousers"]}
VERBS = {
    "raise": ["raises both arms", "puts {their} hands up", "lifts {their} arms above {their} head"],
    "wave": ["waves", "waves {their} hand", "waves to someone"],
    "spread": ["spreads {their} arms", "stretches out {their} arms", "opens {their} arms wide"],
    "squat": ["squats down", "crouches", "squats on the ground"],
    "bend": ["bends over", "bows", "leans forward"],
    "kick": ["kicks", "lifts one leg", "kicks {their} leg out"],
}
ENDINGS = ["", "", "", " for a while", " and then stops"]


def describe(rng: np.random.Generator, person: Person, act: Act, others: Sequence[Person]) -> str:
    verb = _pick(rng, VERBS[act.action]).format(their="her" if person.look.female else "his")
    ending = _pick(rng, ENDINGS)
    if rng.random() < SECOND_PERSON_SHARE:
        other = _pick(rng, others)
        ahead = (person.feet - other.feet)[slice(*act.span), 0].mean()
        ending = f" to the {'right' if ahead > 0 else 'left'} of the {_name(rng, other)}"
    return f"The {_name(rng, person)} {verb}{ending}."


def _name(rng: np.random.Generator, person: Person) -> str:
    female = person.look.female
    noun, link = _pick(rng, NOUNS[female]), _pick(rng, ["in", "in", "wearing"])
    top = f"{person.top} {_pick(rng, TOPS)}"
    bottom = f"{person.bottom} {_pick(rng, BOTTOMS[female])}"
    one_top = _pick(rng, [f"the {top}", _with_article(top)])
    bottom = _with_article(bottom) if female else bottom
    clothes = rng.choice([one_top, f"{one_top} and {bottom}", bottom], p=[0.6, 0.3, 0.1])
    return f"{noun} {link} {clothes}"


def _with_article(phrase: str) -> str:
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def _pick(rng: np.random.Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]
