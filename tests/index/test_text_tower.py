import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from stvgbert.errors import StvgbertError
from stvgbert.index.detector import OpenDetector
from stvgbert.index.encoder import ImageTextEncoder
from stvgbert.index.models import Models
from stvgbert.index.settings import IndexSettings
from stvgbert.index.text_tower import TextTower, tower_config
from tests.tiny import tiny_clip, tiny_owl, tiny_siglip

TEXTS = ["a cat", "A  big DOG!", "", "far more letters than the tower has places for", "café 猫"]


@pytest.mark.parametrize(
    ("build", "stock"),
    [(tiny_owl, lambda name: OpenDetector(name, 1)), (tiny_siglip, ImageTextEncoder)],
)
def test_it_gives_the_stock_models_vectors(build, stock, tmp_path, fp32):
    name = build(tmp_path)
    ours = TextTower(tmp_path, tower_config(name)).embed_texts(TEXTS)
    np.testing.assert_allclose(ours, stock(name).embed_texts(TEXTS), atol=1e-5, strict=True)


def test_weights_in_fp16_give_the_stock_models_vectors_too(tmp_path, fp32):
    in_format(tmp_path, torch.float16)
    ours = TextTower(tmp_path, tower_config(str(tmp_path))).embed_texts(TEXTS)
    np.testing.assert_allclose(ours, ImageTextEncoder(str(tmp_path)).embed_texts(TEXTS), atol=0.01)


def test_weights_that_were_cut_short_are_named_as_damaged(tmp_path):
    config, weights = tower_config(tiny_siglip(tmp_path)), tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(StvgbertError, match="damaged"):
        TextTower(tmp_path, config)


def in_format(folder, dtype=torch.bfloat16):
    weights = Path(tiny_siglip(folder), "model.safetensors")
    state = {name: value.to(dtype) for name, value in load_file(weights).items()}
    save_file(state, weights, {"format": "pt"})


def with_another_activation(folder):
    file = Path(tiny_siglip(folder), "config.json")
    config = json.loads(file.read_text())
    config["text_config"]["hidden_act"] = "relu"
    file.write_text(json.dumps(config))


@pytest.mark.parametrize("build", [tiny_clip, in_format, with_another_activation])
def test_other_models_are_left_to_transformers(build, tmp_path):
    build(tmp_path)
    models = Models(IndexSettings(encoder=str(tmp_path)))
    np.testing.assert_array_equal(models.captions(*TEXTS), models.encoder.embed_texts(TEXTS))
