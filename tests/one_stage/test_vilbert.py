import os

import pytest
import torch

from stvgbert.errors import StvgbertError
from stvgbert.systems.one_stage.learning.starting import load_vilbert

CO = "bert.encoder.c_layer.0."
# A ViLBERT checkpoint's names, and where each belongs.
PLACES = {
    "bert.embeddings.word_embeddings.weight": "text.word.weight",
    "bert.embeddings.LayerNorm.gamma": "text.norm.weight",
    "bert.encoder.layer.1.attention.self.key.weight": "text.layers.1.attention.key.weight",
    "bert.encoder.layer.1.output.dense.bias": "text.layers.1.feed_forward.narrow.bias",
    "bert.v_embeddings.image_embeddings.weight": "embedding.feature.weight",
    "bert.v_embeddings.LayerNorm.bias": "embedding.norm.bias",
    "bert.encoder.v_layer.0.attention.output.dense.weight": "layers.0.attention.out.weight",
    "bert.encoder.v_layer.0.intermediate.dense.weight": "layers.0.feed_forward.widen.weight",
    CO + "biattention.query1.weight": "layers.0.visual_to_text.query.weight",
    CO + "biattention.key2.weight": "layers.0.visual_to_text.key.weight",
    CO + "biattention.value2.bias": "layers.0.visual_to_text.value.bias",
    CO + "biattention.query2.weight": "layers.0.text_to_visual.query.weight",
    CO + "biattention.value1.weight": "layers.0.text_to_visual.value.weight",
    CO + "biOutput.dense1.weight": "layers.0.visual_to_text.out.weight",
    CO + "biOutput.LayerNorm2.weight": "layers.0.text_to_visual.norm.weight",
    CO + "v_intermediate.dense.weight": "layers.0.visual_co_feed_forward.widen.weight",
    CO + "v_output.LayerNorm.bias": "layers.0.visual_co_feed_forward.norm.bias",
    CO + "t_output.dense.weight": "layers.0.text_co_feed_forward.narrow.weight",
}


@pytest.fixture
def fusion(workshop):
    return workshop.task(workshop.settings()).network.fusion


def test_a_checkpoint_lands_where_it_belongs(fusion, tmp_path):
    saved = {theirs: torch.rand_like(fusion.state_dict()[ours]) for theirs, ours in PLACES.items()}
    spare = {
        "bert.v_embeddings.image_location_embeddings.weight": torch.zeros(16, 5),
        CO + "biOutput.q_dense1.weight": torch.zeros(16, 16),
    }
    torch.save(saved | spare, tmp_path / "vilbert.bin")
    match = load_vilbert(fusion, tmp_path / "vilbert.bin")
    for theirs, ours in PLACES.items():
        assert torch.equal(fusion.state_dict()[ours], saved[theirs]), theirs
    assert match.unused == list(spare)
    assert "embedding.position.weight" in match.not_loaded
    assert str(match).startswith(f"{len(PLACES)} of")


def test_a_checkpoint_cannot_run_code(fusion, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"weight": MakesAFolder()}, tmp_path / "vilbert.bin")
    with pytest.raises(StvgbertError):
        load_vilbert(fusion, tmp_path / "vilbert.bin")
    assert not (tmp_path / "made").exists()
