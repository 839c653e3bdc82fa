import math

import numpy as np
import pytest
import torch

from stvgbert.systems.one_stage.decoding import best_span
from stvgbert.systems.one_stage.learning.augment import Change, mirror_sentence
from stvgbert.systems.one_stage.learning.loss import focal_loss
from stvgbert.systems.one_stage.targets import (
    boxes_to_cells,
    cells_to_boxes,
    centre_heatmaps,
    gaussian,
)
from stvgbert.tube import Tube, box_iou
from stvgbert.video.sampling import span_of

LEARNING = "stvgbert.systems.one_stage.learning"


def test_targets_decode_back_to_the_true_tube(workshop):
    settings = workshop.settings(model={"clip_frames": 64}, box_frames=64)
    task = workshop.task(settings, workshop.dataset.records)
    rows, columns = 64, 96
    for index, record in enumerate(workshop.dataset.records):
        clip = task.examples.draw(index, np.random.default_rng(0))
        facts, frames = task.videos.facts[record.video], task.videos.open(record.video).frames
        in_time = gaussian(len(frames), torch.tensor(clip.span), 1.0).T
        first, last, _ = best_span(in_time.logit(1e-6))
        assert clip.true_frames.tolist() == list(range(first, last + 1))

        cells, _, sizes = boxes_to_cells(torch.tensor(clip.boxes), rows, columns)
        peaks = centre_heatmaps(cells, sizes, rows, columns).flatten(1).argmax(1)
        found = torch.stack([peaks % columns, peaks // columns], dim=1)
        boxes = cells_to_boxes(found, sizes, rows, columns).numpy()
        span = span_of(frames, first, last, (0, facts.frame_count))
        pixels = boxes * ([facts.width, facts.height] * 2)
        tube = Tube.interpolate(frames[first : last + 1], pixels, span)

        assert np.abs(np.subtract(tube.span, record.span)).max() <= math.ceil(facts.fps / 10)
        shared = np.arange(*tube.within(record.span).span)
        assert box_iou(tube.boxes_at(shared), record.tube().boxes_at(shared)).mean() > 0.88


def test_training_clips_stay_inside_the_segment(workshop):
    record = workshop.dataset.records[0]
    record = record.replace(segment=record.span)
    task = workshop.task(workshop.settings(other_clip_share=0.5), [record])
    stored = task.videos.open(record.video)
    inside = np.flatnonzero((stored.frames >= record.span[0]) & (stored.frames < record.span[1]))
    for seed in range(5):
        clip = task.examples.draw(0, np.random.default_rng(seed))
        np.testing.assert_array_equal(clip.frames, stored.read(inside))


def test_a_record_without_boxes_trains_time_alone(workshop):
    task = workshop.task(workshop.settings(), [workshop.dataset.records[0].replace(boxes=None)])
    batch = task.examples.collate([task.examples.draw(0, np.random.default_rng(0))])
    losses = task.losses(task.network, batch)
    assert losses["centre"].item() == losses["size"].item() == 0
    assert losses["start"].item() > 0


def test_larger_boxes_get_wider_gaussians():
    cells, sizes = torch.tensor([[8, 8], [8, 8]]), torch.tensor([[3.0, 3], [14, 14]])
    small, large = centre_heatmaps(cells, sizes, 16, 16)
    assert small[8, 8] == large[8, 8] == 1
    assert small[8, 9] < large[8, 9] < 1


def test_focal_loss_by_hand():
    loss = focal_loss(torch.zeros(3), torch.tensor([1, 0.5, 0]))
    assert loss.tolist() == pytest.approx([math.log(2) / 4, math.log(2) / 64, math.log(2) / 4])


def test_the_span_never_ends_before_it_starts():
    start, end = [-5.0, 1, -5, -5, 3], [4.0, -5, -5, 2, -9]
    assert best_span(torch.tensor([start, end]).T)[:2] == (1, 3)


@pytest.mark.parametrize(
    ("sentence", "mirrored"),
    [
        ("The man on the left walks right.", "The man on the right walks left."),
        ("The leftmost girl in bright red", "The rightmost girl in bright red"),
        ("He stood up and left.", None),
        ("She is right behind him.", None),
    ],
)
def test_a_flip_swaps_sides_or_is_refused(sentence, mirrored):
    assert mirror_sentence(sentence) == mirrored


def test_boxes_and_sentence_follow_the_augmented_picture():
    pictures = np.zeros((2, 64, 96, 3), np.uint8)
    pictures[:, 16:48, 12:36] = 255
    boxes = np.array([[12 / 96, 16 / 64, 36 / 96, 48 / 64]] * 2)
    sides = set()
    for seed in range(10):
        change = Change.draw(boxes, "left", np.random.default_rng(seed))
        changed, moved, sentence = change.pictures(pictures), change.boxes(boxes), change.sentence
        ys, xs = np.nonzero(changed[1, ..., 0] > 140)
        drawn = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        np.testing.assert_allclose(moved[1] * [96, 64, 96, 64], drawn, atol=1)
        assert sentence == ("left" if xs.mean() < 48 else "right")
        sides.add(sentence)
    assert sides == {"left", "right"}


def test_only_a_segments_own_first_and_last_frames_are_marked(workshop):
    task = workshop.task(workshop.settings(model={"clip_frames": 8}, other_clip_share=0.9))
    stored = task.videos.open(task.examples.record(0).video)
    ends = stored.read(np.array([0, len(stored.frames) - 1]))
    marked = torch.zeros(2)
    for seed in range(60):
        clip = task.examples.draw(0, np.random.default_rng(seed))
        is_an_end = (clip.frames[:, None] == ends).all((2, 3, 4))
        assert is_an_end[clip.edges.numpy()].all()
        marked += clip.edges.sum(0)
    assert all(0 < count < 60 for count in marked)


@pytest.mark.parametrize(("sentence", "hues"), [("the man in Red", 1), ("the man waves", 3)])
def test_hues_change_only_if_the_sentence_names_no_colour(sentence, hues):
    red = np.full((1, 32, 32, 3), (200, 20, 20), np.uint8)
    changes = [Change.draw(np.zeros((0, 4)), sentence, np.random.default_rng(n)) for n in range(30)]
    assert len({change.pictures(red)[0, 16, 16].argmax() for change in changes}) == hues


def test_a_small_dataset_is_trained_on_altered_views_and_a_large_one_is_not(workshop):
    record = workshop.dataset.records[0]
    settings = workshop.settings(model={"clip_frames": 3}, augmented_frames=60, other_clip_share=0)
    clips = workshop.task(settings, [record]).examples
    label, views = clips.labels[0], clips.views[0]
    assert len(views) == 60 // len(label.reach(3)) > 1
    used = set()
    for seed in range(40):
        clip = clips.draw(0, np.random.default_rng(seed))
        first = label.true.start - clip.span[0]
        for number, view in enumerate(views):
            if np.array_equal(clip.frames, view.maps[first - view.first :][:3]):
                boxes = label.boxes[clip.true_frames - clip.span[0]]
                np.testing.assert_allclose(clip.boxes, view.change.boxes(boxes))
                used.add(number)
    assert len(used) == len(views)
    assert not any(workshop.task(settings, [record] * 20).examples.views)


def test_views_keep_within_their_memory_and_are_the_same_in_parts(workshop, monkeypatch, fp32):
    settings = workshop.settings(model={"clip_frames": 3}, augmented_frames=60)
    whole = workshop.task(settings, workshop.dataset.records[:1]).examples.views[0]
    monkeypatch.setattr(f"{LEARNING}.task.MAX_VIEW_BYTES", 2 * whole[0].maps.nbytes - 1)
    monkeypatch.setattr(f"{LEARNING}.views.FRAMES_PER_CHUNK", 4)
    (view,) = workshop.task(settings, workshop.dataset.records[:1]).examples.views[0]
    assert len(whole) > 1 and len(view.maps) > 4
    np.testing.assert_allclose(view.maps, whole[0].maps, rtol=0.01, atol=1e-3)


def test_absent_truth_teaches_that_no_frame_is_inside(workshop):
    absent = workshop.dataset.records[0].unanswered().replace(absent=True)
    task = workshop.task(workshop.settings(), [absent, workshop.dataset.records[1]])
    batch = task.examples.collate([task.examples.draw(0, np.random.default_rng(0))])
    losses = task.losses(task.network, batch)
    assert losses["centre"].item() == losses["size"].item() == 0
    losses["focus"].sum().backward()
    assert task.network.focus.score.bias.grad.item() > 0
