import math

import numpy as np
import pytest
import torch

from stvgbert.language.people import Person
from stvgbert.language.vocabulary import COLOURS
from stvgbert.systems.tube_matcher import filters
from stvgbert.systems.tube_matcher.loss import UNSTATED, equation_3
from stvgbert.systems.tube_matcher.network import Outputs
from stvgbert.systems.tube_matcher.sentences import named_colours
from stvgbert.systems.tube_matcher.settings import MatcherSettings
from tests.matcher_factories import proposal_of

ALL = np.ones(3, bool)
LN2 = math.log(2)


def losses(gender=0, positive=1, **settings):
    """One sentence with a positive and a negative tube, and a network that is wholly unsure."""
    outputs = Outputs(
        match=torch.zeros(2),
        gender=torch.zeros(1, 2),
        inside=torch.zeros(1, 3),
        boundary_offsets=torch.ones(1, 3, 2),
        box_offsets=torch.zeros(1, 3, 4),
    )
    batch = {
        "sentence_index": torch.tensor([0, 0]),
        "first_tubes": torch.tensor([0]),
        "positive": torch.tensor([positive, 0.0]),
        "gender": torch.tensor([gender]),
        "box_mask": torch.tensor([[True, True, False], [True, True, True]]),
        "boundary_offsets": torch.tensor([[[-1.0, 5], [1, 3], [0, 0]]]),
        "box_offsets": torch.tensor([[[9.0] * 4, [0.5] * 4, [9.0] * 4]]),
        "has_box": torch.tensor([[0.0, 1, 0]]),
    }
    found = equation_3(outputs, batch, MatcherSettings(**settings))
    return {name: value.item() for name, value in found.items()}


def test_equation_3_by_hand():
    expected = {"match": 2 * 0.25 * LN2, "gender": LN2, "frame": LN2, "boundary": LN2, "box": 1.9}
    assert losses() == pytest.approx(expected, abs=1e-3)


def test_the_loss_switches_and_weights():
    assert losses(focal_loss=False)["match"] == pytest.approx(2 * LN2)
    assert "gender" not in losses(gender_loss=False)
    assert losses(gender=UNSTATED)["gender"] == 0
    assert losses(train={"frame_weight": 3})["frame"] == pytest.approx(3 * LN2)


def test_an_absent_sentence_teaches_only_that_no_tube_matches():
    expected = dict.fromkeys(["gender", "frame", "boundary", "box"], 0)
    assert losses(positive=0) == pytest.approx(expected | {"match": 2 * 0.25 * LN2})


def test_the_colour_filter_reads_the_named_garment():
    outfits = [("red", "blue"), ("blue", "red"), ("green", "green")]
    colours = np.eye(len(COLOURS))[[[COLOURS.index(c) for c in pair] for pair in outfits]]

    def kept(colour, garment):
        return filters.wearing(
            ALL, named_colours([Person(None, colour, garment)]), colours
        ).tolist()

    assert kept("red", "top") == [True, False, False]
    assert kept("red", "bottom") == [False, True, False]
    assert kept("red", "cloth") == [True, True, False]
    assert kept("pink", "top") == kept(None, None) == [True] * 3


def test_the_gender_filter_drops_only_clear_contradictions():
    genders = np.array([[0.99, 0.01], [0.6, 0.4], [0.1, 0.9]])
    assert filters.of_gender(ALL, Person("female"), genders).tolist() == [False, True, True]
    only_the_man = np.array([True, False, False])
    assert filters.of_gender(only_the_man, Person("female"), genders).tolist() == [1, 0, 0]


def test_lone_tubes_are_skipped_unless_all_are_alone():
    assert filters.not_alone_in_scene(ALL, [(0, 5), (5, 9), (5, 9)]).tolist() == [False, True, True]
    assert filters.not_alone_in_scene(ALL, [(0, 5), (5, 9), (9, 12)]).all()


def test_a_proposal_is_cut_to_a_segment():
    proposal = proposal_of((10, 30), [0, 0, 5, 5])
    assert proposal.within((0, 10)) is None
    assert proposal.within((25, 99)).track.frames.tolist() == [25, 26, 27, 28, 29]
