import math

import numpy as np
import pytest
import torch

from stvgbert.systems.one_stage.branches import peaks
from stvgbert.systems.one_stage.decoding import expected_span, steadiest_path

ANY_DURATION = torch.tensor([2.0, 100])


def evidence(count, starts, ends):
    boundaries, inside = torch.full((count, 2), -30.0), torch.full((count,), -9.0)
    boundaries[starts, 0] = boundaries[ends, 1] = 5
    inside[max(starts) : min(ends) + 1] = 5
    return boundaries, inside


def test_clear_evidence_overrules_the_usual_duration():
    start, end, score = expected_span(*evidence(5000, [3000], [3199]), torch.tensor([1.0, 0.2]))
    assert (round(start), round(end)) == (3000, 3199)
    assert score > 0.99


@pytest.mark.parametrize(("usual", "last"), [(5, 14), (11, 20)])
def test_the_usual_duration_chooses_between_two_ends(usual, last):
    found = expected_span(*evidence(40, [10], [14, 20]), torch.tensor([math.log(usual), 0.1]))
    assert round(found[1]) == last


def test_a_boundary_in_doubt_falls_between_its_samples():
    start, _, _ = expected_span(*evidence(40, [10, 11], [20]), ANY_DURATION)
    assert 10.1 < start < 10.9


@pytest.mark.parametrize("count", [1, 2, 9, 100])
def test_any_scores_give_a_span_inside_the_segment(count):
    for seed in range(30):
        noise = 40 * torch.randn(count, 3, generator=torch.Generator().manual_seed(seed))
        start, end, score = expected_span(noise[:, :2], noise[:, 2], ANY_DURATION)
        assert 0 <= round(start) <= round(end) < count
        assert 0 <= score <= 1


def test_a_path_ignores_a_rivals_one_good_frame_and_follows_a_cut():
    boxes = np.tile([[0.0, 0, 0.2, 0.5], [0.7, 0, 0.9, 0.5]], (9, 1, 1))
    scores = np.tile([0.0, -3], (9, 1))
    scores[2], scores[6:] = [-3, 0], [-3, 0]
    np.testing.assert_allclose(steadiest_path(boxes, scores)[:, 0], [0] * 6 + [0.7] * 3)


def test_a_peaks_own_slope_is_no_second_peak():
    heatmap = torch.zeros(1, 12, 12)
    heatmap[0, 2, 2], heatmap[0, 2, 3], heatmap[0, 9, 8] = 5, 4, 3
    assert peaks(heatmap, 2)[0].tolist() == [[[2, 2], [8, 9]]]
