from dataclasses import replace

import pytest

from stvgbert.language.clothes import Worn
from stvgbert.language.description import PERSON, describe


@pytest.mark.parametrize(
    ("sentence", "caption"),
    [
        ("Video of a woman in a red jacket.", "a woman in a red jacket"),
        ("Please find CCTV footage showing a van", "a van"),
        ("\u201cSHOW ME THE MAN IN A T\u2011SHIRT, PLEASE!\u201d", "the man in a t-shirt"),
        ("Is there a dog on the sofa?", "a dog on the sofa"),
        ("every person in red", "person in red"),
        ("show jumping horse", "show jumping horse"),
        ("no parking sign", "no parking sign"),
        ("красная машина 🚗", "красная машина 🚗"),
        ("who holds the bat?", "a person holds the bat"),
        ("what does the child hold?", "the child holds something"),
        ("what does the child lean on in the park", "the child leans on something in the park"),
        ("What is the woman juggling?", "the woman is juggling something"),
        ("Who is the man in red?", "the man in red"),
    ],
)
def test_the_caption(sentence, caption):
    assert describe(sentence).caption == caption


@pytest.mark.parametrize(
    ("sentence", "caption"),
    [
        ("woman, red jacket", "a woman in a red jacket"),
        ("woman red jacket", "a woman in a red jacket"),
        ("red jacket woman", "a woman in a red jacket"),
        ("the red jacket man", "a man in a red jacket"),
        ("red jacket", "a person in a red jacket"),
        ("the intruder in a red jacket", "an intruder in a red jacket"),
        ("Wearing a red jacket, the monk sweeps.", "a monk in a red jacket"),
        ("girl dancing in a red jacket", "a girl in a red jacket"),
        ("man in red jacket carries yellow bag", "a man in a red jacket with a yellow bag"),
    ],
)
def test_a_person_in_a_red_jacket_however_it_is_worded(sentence, caption):
    subject = describe(sentence).subject
    assert (subject.kind, subject.caption) == (PERSON, caption)
    assert subject.outfit == (Worn("top", ("red",)),)


@pytest.mark.parametrize(
    ("sentence", "kind", "caption"),
    [
        ("the glazier who waves", PERSON, "a glazier"),
        ("the glazier", "glazier", "a glazier"),
        ("someone fell over", PERSON, "a person"),
        ("old lady with walking stick", PERSON, "an old lady with a walking stick"),
        ("a dog in a red jacket", "dog", "a dog in a red jacket"),
        ("the white dog with black patches runs", "dog", "a white dog with black patches"),
        ("player no. 7 scores", PERSON, "a player number 7"),
        ("two puppies", "puppy", "a puppy"),
        ("buses", "bus", "a bus"),
        ("scissors", "scissors", "scissors"),
        ("red backpack", "backpack", "a red backpack"),
        ("a coat on the chair", "coat", "a coat"),
        ("washing machine", "washing machine", "a washing machine"),
        ("what is next to the bin?", None, "something"),
    ],
)
def test_the_subject(sentence, kind, caption):
    subject = describe(sentence).subject
    assert (subject.kind, subject.caption) == (kind, caption)


@pytest.mark.parametrize(
    ("sentence", "action"),
    [
        ("the man who falls down", "falling down"),
        ("a man in red is holding a bat", "holding a bat"),
        ("The boy does pull-ups.", "doing pull-ups"),
        ("a child picks something up", "picking something up"),
        ("A woman walks to the left.", "walking"),
        ("a man on the right walks in from the left", "walking"),
        ("a man opens the door and sits down", "opening the door and sitting down"),
        ("man sweeps, mops and dusts", "sweeping and mopping and dusting"),
        ("the clown juggles", "juggling"),
        ("she vacuums the floor", "vacuuming the floor"),
        ("a worker is welding", "welding"),
        ("the vase toppled over", "toppling over"),
        ("the man is chased by a dog", "being chased by a dog"),
        ("the man left the shop", "leaving the shop"),
        ("A man waves while the boy leaves.", "waving"),
        ("a man takes a few steps and sits", "taking a few steps and sitting"),
        ("a woman throwing dog snacks", "throwing dog snacks"),
        ("who fell", "falling"),
        ("the falling man", "falling"),
        ("falling", "falling"),
        ("fall", "falling"),
        ("people fighting", "fighting"),
        ("playing football", "playing football"),
        ("what does the child hold?", "holding something"),
        ("a woman wearing a hat", ""),
    ],
)
def test_the_action(sentence, action):
    assert describe(sentence).action == action


@pytest.mark.parametrize(
    ("sentence", "rest", "excluded"),
    [
        ("a man not in red", "a man", ["a man in red"]),
        ("a man without a hat waves", "a man waves", ["a man with a hat"]),
        ("no helmet", "a person", ["a person with a helmet"]),
        ("a man with no hat or vest", "a man", ["a man with a hat", "a man with a vest"]),
        ("the man isn\u2019t wearing a hat", "the man", ["a man in a hat"]),
        ("a man who is not running", "a man", ["a man running"]),
        ("a man not running but sitting", "a man sitting", ["a man running"]),
        ("the man in black doesn't sit down", "the man in black", ["a man in black sitting down"]),
        ("a car that is not red", "a car", ["a red car"]),
        ("a girl waves to the man without a hat", "a girl waves to the man", []),
        ("a girl waves to a man and does not stop", "a girl waves to a man", ["a girl stopping"]),
    ],
)
def test_negated_parts_reach_only_excluded(sentence, rest, excluded):
    description = describe(sentence)
    assert [thing.caption for thing in description.excluded] == excluded
    assert replace(description, excluded=()) == describe(rest)


def test_what_is_excluded_has_its_outfit():
    assert describe("a man not in red").excluded[0].outfit == (Worn("cloth", ("red",)),)


@pytest.mark.parametrize(
    ("actions", "posture", "vertical"),
    [
        (["sits", "is seated", "sits on the floor"], "sitting", None),
        (["sits down", "takes a seat", "walks in and sits down"], "sitting", "down"),
        (["falls", "collapses", "trips", "faints", "lies down", "fell"], "lying", "down"),
        (["lies", "sleeps", "is on the floor"], "lying", None),
        (["stands up", "gets up", "rises", "stands up and walks"], "standing", "up"),
        (["stands", "walks", "runs", "who is standing"], "standing", None),
        (["sits up"], "sitting", "up"),
        (["bends down", "crouches", "picks something up"], "low", "down"),
        (["is kneeling"], "low", None),
        (["jumps"], None, "up"),
        (["waves", "drops a cup on the floor", "does sit-ups", "is not sitting"], None, None),
    ],
)
def test_the_posture(actions, posture, vertical):
    for action in actions:
        cues = describe(f"the man {action}").cues
        assert (cues.posture, cues.vertical) == (posture, vertical), action


@pytest.mark.parametrize(
    ("sentence", "place", "direction", "partner_place"),
    [
        ("The man in black walks to the woman on the right", None, None, "right"),
        ("a man walks to the woman in pink to the right", None, None, "right"),
        ("the woman on the left talks to the man on the right", "left", None, "right"),
        ("a man sitting on a bench on the left", "left", None, "left"),
        ("a man carries a bag to the left", None, "left", None),
        ("the man to the left", "left", None, None),
        ("the man standing to the left", "left", None, None),
        ("the man who holds a bat walks to the left", None, "left", None),
        ("what does the child on the left hold?", None, None, "left"),
    ],
)
def test_a_place_goes_to_whom_it_is_said_of(sentence, place, direction, partner_place):
    description = describe(sentence)
    assert (description.cues.place, description.cues.direction) == (place, direction)
    assert description.partner_place == partner_place


def test_the_partner_acts_only_where_the_answer_is_the_object():
    assert describe("what does the child hold?").partner_acts
    assert describe("whom does the dog follow?").partner_acts
    assert not describe("who holds the bat?").partner_acts
