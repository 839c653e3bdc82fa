"""How well a candidate's colours fit those in the sentence."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stvgbert.language.clothes import Worn
from stvgbert.language.vocabulary import COLOURS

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


def colour_fit(shares: NDArray[np.float32], colours: Sequence[str], tone: str | None) -> float:
    """A log likelihood, at most about 0, from one region's share of each of COLOURS."""
    fits = []
    for colour in colours or filter(None, [tone]):
        credit = dict.fromkeys([*MISTAKEN_FOR[colour].split(), tone], NEAR_MISS) | {colour: 1}
        fits.append(np.log(FLOOR + shares @ [credit.get(name, 0) for name in COLOURS]))
    return float(np.mean(fits)) if fits else 0.0


def outfit_fit(regions: dict[str, NDArray[np.float32]], outfit: Sequence[Worn]) -> float:
    # "In red" is said of anyone whose top is red.
    shares = regions | {"cloth": (2 * regions["top"] + regions["bottom"]) / 3}
    told = [worn for worn in outfit if worn.colours or worn.tone]
    weights = np.array([HEAD_WEIGHT if worn.part == "head" else 1 for worn in told])
    fits = [colour_fit(shares[worn.part], worn.colours, worn.tone) for worn in told]
    # Bad light or a loose box spoils every part at once, so they are not independent evidence.
    return float(weights @ fits / np.sqrt(max(1, weights.sum())))
