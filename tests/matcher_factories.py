"""Block figures and hand-made proposals, for the tests of proposals and the tube matcher."""

import numpy as np

from stvgbert.datasets.demo.story import PALETTE
from stvgbert.proposals.settings import ProposalSettings
from stvgbert.proposals.store import Proposal
from stvgbert.proposals.track import Track

TINY_PROPOSALS = ProposalSettings(
    detector="background",
    reid="histogram",
    picture_side=96,
    features={"weights": None, "stages": 1, "grid": (2, 1)},
)


def figures(people, wall=(150, 170, 150)):
    """A 192 x 112 picture with each (box, colour) filled in."""
    picture = np.full((112, 192, 3), wall, np.uint8)
    for (x1, y1, x2, y2), colour in people:
        picture[y1:y2, x1:x2] = PALETTE[colour]
    return picture


def proposal_of(span, box):
    """One box on every frame of `span`."""
    frames = np.arange(*span)
    boxes = np.tile(np.array(box, float), (len(frames), 1))
    return Proposal(Track(frames, frames / 10, boxes, np.ones(len(frames)), frames), span, span)
