from dataclasses import replace

import pytest

from stvgbert.language.cues import Cues
from stvgbert.language.description import describe


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("The small brown fox sniffs a bin.", "fox"),
        ("a fire engine reversing", "fire engine"),
        ("There is a green kettle on the stove.", "kettle"),
        ("On the left, a goat chews.", "goat"),
        ("The farmer's tractor stalls.", "tractor"),
        ("a flock of geese", "goose"),
        ("find the red kite", "kite"),
        ("Show me the bus stop", "bus stop"),
        ("Where is the cat?", "cat"),
        ("Which pony jumps?", "pony"),
        ("the second goldfish from the left", "goldfish"),
        ("a running horse", "horse"),
        ("running horse", "horse"),
        ("train", "train"),
        ("a black and white cow grazes", "cow"),
        ("the pig wallows in mud", "pig"),
        ("The surfer falls.", "person"),
        ("He opens a gate.", "person"),
        ("A fall in the hall", "person"),
        ("Who opens the gate?", "person"),
        ("What does the girl throw?", None),
    ],
)
def test_the_kind_of_thing_to_find(sentence, kind):
    assert describe(sentence).subject.kind == kind


@pytest.mark.parametrize(
    ("sentence", "cues"),
    [
        ("A van drives from left to right.", Cues("right", moving=True)),
        ("A duck swims left.", Cues("left", moving=True)),
        ("A girl runs towards the camera.", Cues("nearer", moving=True)),
        ("A girl runs away from the dog.", Cues(moving=True)),
        ("A boy comes in from the right.", Cues("left", None, frozenset({"enters"}), True)),
        ("A boy leaves the room.", Cues(events=frozenset({"leaves"}))),
        ("A boy leaves a bag.", Cues()),
        ("A tram stops.", Cues(events=frozenset({"stops"}))),
        ("A boy waits at the bus stop.", Cues(moving=False)),
        ("A boy looks to the left.", Cues()),
        ("A boy raises his left hand.", Cues()),
        ("A boy is to the left of a tree.", Cues()),
        ("A boy watches a dog running to the left.", Cues()),
        ("the sheep on the right", Cues(place="right")),
        ("the leftmost sheep", Cues(place="left")),
        ("a sheep in front of a barn", Cues()),
    ],
)
def test_cues_are_the_subjects_own(sentence, cues):
    assert replace(describe(sentence).cues, posture=None) == cues


@pytest.mark.parametrize(
    ("sentence", "partner", "needed"),
    [
        ("A girl in blue kicks a red balloon.", "red balloon", True),
        ("A girl walks past a fountain.", "fountain", False),
        ("What does the girl in blue throw?", "girl", True),
        ("A girl waves to the camera.", None, False),
    ],
)
def test_the_partner(sentence, partner, needed):
    description = describe(sentence)
    assert (description.partner and description.partner.name) == partner
    assert description.needs_partner == needed
