"""Everyday captions, against which a sentence's own logit is measured.

Some crops score high for any text and others low. What tells is how much better the sentence fits
a crop than other things that might have been said of it.
"""

from stvgbert.index import categories
from stvgbert.language.posture import Posture
from stvgbert.language.vocabulary import COLOURS

_ACTIONS = """standing, walking, running, sitting, lying down, kneeling, crouching, bending over,
    jumping, climbing, crawling, dancing, stretching, exercising, lifting weights, swimming,
    cycling, riding a horse, driving, skating, skiing, playing football, playing tennis,
    playing a ball game, playing an instrument, fighting, throwing something, catching something,
    hitting something, pulling something, carrying something, holding something, lifting something,
    opening a door, pointing, raising an arm, shaking hands, hugging someone, talking, singing,
    laughing, waiting, looking around, turning around, talking on a phone, taking a photo, reading,
    writing, typing, watching television, eating, drinking, cooking, cleaning, washing, shopping,
    getting dressed, sleeping, smoking, digging, fishing, repairing something, using a tool,
    playing with a toy"""
ACTIONS = tuple(f"a person {action.strip()}" for action in _ACTIONS.split(","))

_WEARERS = ("man", "woman")
_GARMENTS = ("shirt", "jacket", "trousers", "dress", "coat", "shorts", "hat")
APPEARANCES = (
    *(
        f"a {wearer} in {colour} {_GARMENTS[(2 * place + turn) % len(_GARMENTS)]}"
        for place, colour in enumerate(COLOURS)
        for turn, wearer in enumerate(_WEARERS)
    ),
    *("a person", "a man", "a woman", "a boy", "a girl", "a baby", "an old man", "an old woman"),
    *("a person with a bag", "a person in uniform", "a person in sportswear", "a group of people"),
)

_NO_THING = ("building", "street", "room", "wall", "field", "person", "blurry picture")
THINGS = tuple(f"a {noun}" for noun in (*categories.THINGS, *_NO_THING))
"""Every noun that the detector is asked about, so that a camel does not pass for a horse."""
BROAD_NOUNS = ("animal", "vehicle", "furniture", "machine", "tool", "toy", "food", "fruit")
"""The detector scores these low even for a clear example, so it cannot rule them out."""

GAITS = (
    *("walking", "strolling", "going", "coming", "moving", "heading", "travelling", "traveling"),
    *("crossing", "passing", "stepping", "approaching", "standing", "waiting", "parking"),
)
"""Nearly everyone does these, and the boxes show them better than a still picture does."""

POSTURES: dict[Posture, tuple[str, ...]] = {
    "standing": ("a person standing", "a person walking", "a person standing upright"),
    "sitting": ("a person sitting", "a person seated on a chair", "a person sitting on the floor"),
    "lying": ("a person lying down", "a person lying on the floor", "a person sleeping"),
    "low": ("a person kneeling", "a person crouching", "a person bending over"),
}
