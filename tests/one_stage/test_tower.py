import shutil

import numpy as np
import pytest
import torch

import stvgbert
from stvgbert.systems.one_stage.features import encode
from stvgbert.systems.one_stage.learning.starting import starting_backbone, starting_model
from stvgbert.systems.one_stage.settings import EncoderSettings
from tests.stvgbert_factories import FRAMES
from tests.tiny import tiny_clip, tiny_siglip


def with_tower(workshop, weights, end_to_end=False):
    encoder = EncoderSettings(
        architecture="siglip", weights=weights, layers=1, end_to_end=end_to_end
    )
    return workshop.settings().model_copy(update={"encoder": encoder})


def test_a_model_that_starts_from_siglip_is_whole_without_it(workshop, tmp_path, fp32):
    from transformers import SiglipModel

    settings = with_tower(workshop, tiny_siglip(tmp_path / "siglip"))
    network, tokenizer = starting_model(settings, FRAMES)
    pictures = np.random.default_rng(0).integers(256, size=(2, 64, 96, 3), dtype=np.uint8)
    pixels = torch.from_numpy(pictures).permute(0, 3, 1, 2) / 127.5 - 1
    whole = SiglipModel.from_pretrained(tmp_path / "siglip").vision_model
    tokens = whole.encoder.layers[0](whole.embeddings(pixels, True), None)
    first_cell = torch.nn.functional.layer_norm(tokens, [32])[:, [0, 1, 6, 7]].mean(1)

    (tmp_path / "model").mkdir()
    network.save(tmp_path / "model")
    tokenizer.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "siglip")
    grounder = stvgbert.load(tmp_path / "model")
    maps = encode(grounder.network.backbone, pictures)
    assert maps.shape == (2, 2, 3, network.backbone.channels)
    torch.testing.assert_close(maps[:, 0, 0, :32], first_cell, atol=5e-3, rtol=0)
    record = workshop.dataset.records[0]
    assert len(grounder.ground(workshop.dataset.root / record.video, record.sentence))


def test_siglip_trains_end_to_end(workshop, tmp_path):
    task = workshop.task(with_tower(workshop, tiny_siglip(tmp_path), end_to_end=True))
    batch = task.examples.collate([task.examples.draw(0, np.random.default_rng(0))])
    sum(task.losses(task.network, batch).values()).sum().backward()
    embeddings = task.network.backbone.tower.embeddings
    assert embeddings.patch_embedding.weight.grad.abs().sum() > 0
    assert embeddings.position_embedding.weight.grad is None


def test_another_kind_of_encoder_is_refused(workshop, tmp_path):
    with pytest.raises(stvgbert.StvgbertError, match="is not a SigLIP"):
        starting_backbone(with_tower(workshop, tiny_clip(tmp_path)))
