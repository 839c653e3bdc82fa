"""How well a track's measured colours fit those in the sentence.

The encoder mixes up which garment has which colour, and sees little of small people.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stvgbert.language.things import Thing
from stvgbert.language.vocabulary import COLOURS
from stvgbert.proposals.colours import REGIONS

MISTAKEN_FOR = {
    "white": "gray",
    "black": "gray",
    "gray": "white black",
    "red": "orange pink",
    "orange": "red yellow brown",
    "yellow": "orange brown",
    "green": "yellow",
    "blue": "purple",
    "purple": "blue pink",
    "pink": "red purple",
    "brown": "orange red",
}
"""What each colour may measure as in shade or in coloured light."""
NEAR_MISS = 0.2
"""The credit for such a colour, and for the white in a light shade or the black in a dark one."""
FLOOR = 0.05
"""Keeps one wrong or hidden colour from outweighing everything else."""
HEAD_WEIGHT = 0.35
"""Hair and hats are a few pixels, and boxes seldom frame them well."""
USUAL_SHARE = 0.25
"""The share of a named colour at which it counts neither for nor against."""


def colour_evidence(colours: NDArray[np.float32], thing: Thing) -> float:
    """A log likelihood ratio, from the (regions, colours) shares. 0 if no colour is named."""
    return float(colour_fits(colours, thing))


def colour_fits(colours: NDArray[np.float32], thing: Thing) -> NDArray[np.float64]:
    """`colour_evidence` for one track, or for many from (tracks, regions, colours) shares."""
    if not (thing.colours or any(worn.colours or worn.tone for worn in thing.outfit)):
        return np.zeros(colours.shape[:-2])
    shares = dict(zip(REGIONS, np.moveaxis(colours, -2, 0), strict=True))
    # "In red" is said of anyone whose top is red.
    shares["cloth"] = (2 * shares["top"] + shares["bottom"]) / 3
    outfit = [(str(worn.part), worn.colours, worn.tone) for worn in thing.outfit]
    told = [part for part in (*outfit, ("whole", thing.colours, None)) if part[1] or part[2]]
    weights = np.array([HEAD_WEIGHT if part == "head" else 1 for part, _, _ in told])
    fits = [_fit(shares[part], named, tone) for part, named, tone in told]
    # Bad light or a loose box spoils every part at once, so they are not independent evidence.
    return np.asarray(weights @ fits / np.sqrt(max(1, weights.sum())))


def _fit(shares: NDArray[np.float32], colours: Sequence[str], tone: str | None) -> NDArray[Any]:
    fits = []
    for colour in colours or filter(None, [tone]):
        credit = dict.fromkeys([*MISTAKEN_FOR[colour].split(), tone], NEAR_MISS) | {colour: 1}
        fits.append(FLOOR + shares @ [credit.get(name, 0) for name in COLOURS])
    return np.asarray(np.log(np.array(fits) / (FLOOR + USUAL_SHARE)).mean(0))
