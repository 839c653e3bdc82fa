import numpy as np
import pytest
import torch
from torch.nn import functional

from stvgbert.systems.one_stage.branches import TYPICAL_SIZE, SpatialBranch, subcell_peaks
from stvgbert.systems.one_stage.local import motion
from stvgbert.systems.one_stage.settings import AS_PUBLISHED
from stvgbert.systems.one_stage.st_vilbert import combine, decompose


def test_stcd_equals_a_literal_reading_of_the_paper(workshop):
    layer = workshop.task(workshop.settings()).network.fusion.layers[0].eval()
    attention = layer.visual_to_text
    frames, cells, width = 5, 6, 16
    visual, text = torch.randn(frames, cells, width), torch.randn(7, 16)

    temporal = [sum(visual[t, c] for c in range(cells)) / cells for t in range(frames)]
    spatial = [sum(visual[t, c] for t in range(frames)) / frames for c in range(cells)]
    guided = []
    for token in temporal + spatial:
        heads = []
        for part in torch.arange(width).chunk(attention.heads):
            scores = attention.key(text)[:, part] @ attention.query(token)[part] / len(part) ** 0.5
            heads.append(scores.softmax(0) @ attention.value(text)[:, part])
        guided.append(attention.out(torch.cat(heads)))
    expected = torch.zeros_like(visual)
    for t in range(frames):
        for c in range(cells):
            expected[t, c] = attention.norm(visual[t, c] + guided[t] + guided[frames + c])

    seen = {}
    layer.visual_co_feed_forward.register_forward_pre_hook(lambda _, x: seen.update(stcd=x[0]))
    layer.text_to_visual.register_forward_pre_hook(lambda _, x: seen.update(keys=x[1]))
    layer(visual[None], torch.ones(1, frames).bool(), text[None], torch.ones(1, 7).bool())
    torch.testing.assert_close(seen["stcd"][0], expected)
    torch.testing.assert_close(seen["keys"][0], torch.stack(temporal + spatial))


def test_padding_stays_out_of_the_pooling():
    visual = torch.randn(1, 4, 3, 2)
    tokens, mask = combine(visual, torch.tensor([[True, True, False, False]]))
    torch.testing.assert_close(tokens[0, 4:], visual[0, :2].mean(0))
    assert mask.tolist() == [[True, True, False, False, True, True, True]]
    assert decompose(visual, tokens).shape == visual.shape


@pytest.mark.parametrize("model", [{}, {"fusion": "simple"}, AS_PUBLISHED])
def test_a_loss_depends_on_neither_padding_nor_the_batch(workshop, model):
    task = workshop.task(workshop.settings(model=model))
    drawn = [task.examples.draw(i % 4, np.random.default_rng(i)) for i in range(12)]
    assert len({len(clip.frames) for clip in drawn}) > 1
    together = task.losses(task.network, task.examples.collate(drawn))
    for index, clip in enumerate(drawn):
        alone = task.losses(task.network, task.examples.collate([clip]))
        for name, values in together.items():
            assert values[index].item() == pytest.approx(alone[name].item(), rel=1e-4)


@pytest.mark.parametrize(
    ("branches", "terms"),
    [
        ("both", {"start", "end", "centre", "size", "focus"}),
        ("spatial", {"centre", "size", "focus"}),
        ("temporal", {"start", "end", "focus"}),
    ],
)
def test_each_variant_trains_its_own_terms(workshop, branches, terms):
    task = workshop.task(workshop.settings(model={"branches": branches}))
    batch = task.examples.collate([task.examples.draw(0, np.random.default_rng(0))])
    assert set(task.losses(task.network, batch)) == terms


def test_the_size_head_at_one_cell_equals_the_dense_convolution():
    branch = SpatialBranch(4, (8, 8, 8))
    frames = torch.randn(3, 2, 3, 4)
    cells = torch.tensor([[0, 0], [23, 15], [7, 4]])
    sizes = branch.boxes(branch(frames)[1], cells[:, None])[0][:, 0]
    kernel = branch.size_features.weight.view(-1, 3, 3, 8).permute(0, 3, 1, 2)
    maps = branch.upsample(frames.permute(0, 3, 1, 2))
    hidden = functional.conv2d(maps, kernel, branch.size_features.bias, padding=1).relu()
    dense = TYPICAL_SIZE * branch.size_output(hidden.permute(0, 2, 3, 1)).exp()
    torch.testing.assert_close(sizes, dense[torch.arange(3), cells[:, 1], cells[:, 0]])


def test_activation_checkpointing_gives_the_same_gradients_end_to_end(workshop):
    gradients = []
    for recompute in (False, True):
        settings = workshop.settings(
            True, {"clip_frames": 3}, activation_checkpointing=recompute, other_clip_share=0
        )
        task = workshop.task(settings)
        batch = task.examples.collate([task.examples.draw(0, np.random.default_rng(0))])
        sum(task.losses(task.network, batch).values()).sum().backward()
        gradients.append(task.network.backbone.stem[0].weight.grad)
    assert gradients[0].abs().sum() > 0
    torch.testing.assert_close(*gradients)


def test_a_centre_moves_towards_its_likelier_neighbours():
    heatmap = torch.zeros(1, 5, 5)
    heatmap[0, 2, 3], heatmap[0, 2, 4] = 0.6, 0.2
    centre = subcell_peaks(heatmap.logit(), torch.tensor([[[3, 2]]]))
    assert centre[0, 0].tolist() == pytest.approx([3.25, 2])


def test_motion_is_the_mean_difference_from_the_real_neighbours():
    maps, mask = torch.tensor([[[1.0], [3], [9], [0]]]), torch.tensor([[True, True, True, False]])
    assert motion(maps, mask)[0, :3, 0].tolist() == [2, 4, 6]
    assert motion(maps[:, :1], mask[:, :1]).item() == 0
