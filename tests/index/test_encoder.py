import numpy as np
import pytest
import torch
from transformers import AutoImageProcessor, AutoModel

from stvgbert.errors import StvgbertError
from stvgbert.index.encoder import ImageTextEncoder
from tests.tiny import PICTURE_SIDE as SIDE
from tests.tiny import tiny_bert, tiny_clip, tiny_owl, tiny_siglip


@pytest.fixture(scope="module", params=[tiny_siglip, tiny_clip])
def folder(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("encoder"))


def noise(*widths):
    rng = np.random.default_rng(0)
    return [rng.integers(256, size=(SIDE, width, 3), dtype=np.uint8) for width in widths]


@pytest.mark.parametrize(("precision", "off"), [("fp32", 1e-3), ("bf16", 0.03), ("", 0.03)])
def test_embeddings_equal_the_stock_models(folder, monkeypatch, precision, off):
    monkeypatch.setenv("STVGBERT_PRECISION", precision)
    encoder, crops, texts = ImageTextEncoder(folder), noise(SIDE, SIDE), ["a cat", "a big dog"]
    pixels = AutoImageProcessor.from_pretrained(folder)(crops, return_tensors="pt")
    ids = encoder.tokenizer(texts, padding="max_length", max_length=16, return_tensors="pt")
    with torch.no_grad():
        stock = AutoModel.from_pretrained(folder)(input_ids=ids.input_ids, **pixels)
    assert encoder.embed_crops(crops) == pytest.approx(stock.image_embeds.numpy(), abs=off)
    directions = encoder.embed_texts(texts) / encoder.scale
    assert directions == pytest.approx(stock.text_embeds.numpy(), abs=off)


def test_a_crops_embedding_does_not_depend_on_the_others(folder):
    encoder, crops = ImageTextEncoder(folder), noise(SIDE, 20, SIDE, 90, 25, SIDE, 50, 70)
    alone = np.concatenate([encoder.embed_crops([crop]) for crop in crops])
    assert encoder.embed_crops(crops) == pytest.approx(alone, abs=0.02)


def test_texts_leave_the_image_tower_untouched(folder):
    encoder = ImageTextEncoder(folder)
    encoder.embed_texts(["a cat"])
    tower = encoder.model.vision_model
    assert [layer.mlp.fc1.weight.dtype for layer in tower.encoder.layers] == [torch.float32] * 2


@pytest.mark.parametrize("build", [tiny_bert, tiny_owl])
def test_another_kind_of_model_is_refused(build, tmp_path):
    with pytest.raises(StvgbertError, match="not a SigLIP or CLIP-family model"):
        ImageTextEncoder(build(tmp_path))
