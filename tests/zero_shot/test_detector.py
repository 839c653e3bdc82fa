import json
import string

import numpy as np
import pytest
import torch
from stvgbert.systems.zero_shot.detector import HEIGHT_TRIM, OpenDetector
from transformers import (
    CLIPTokenizer,
    OwlViTConfig,
    OwlViTForObjectDetection,
    OwlViTImageProcessor,
)

from stvgbert.errors import StvgbertError
from stvgbert.nn.saving import write_config
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from tests.factories import make_video

SIDE = 64


@pytest.fixture(scope="module")
def tiny_owl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owl")
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    tokens = [*letters, "<|startoftext|>", "<|endoftext|>"]
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    tower["num_attention_heads"] = 2
    config = OwlViTConfig(
        text_config=tower | {"vocab_size": len(tokens)},
        vision_config=tower | {"image_size": SIDE, "patch_size": 16},
        projection_dim=16,
    )
    torch.manual_seed(0)
    model = OwlViTForObjectDetection(config)
    for weights in model.box_head.parameters():
        torch.nn.init.normal_(weights, std=0.05)
    model.save_pretrained(folder)
    CLIPTokenizer({token: i for i, token in enumerate(tokens)}, []).save_pretrained(folder)
    OwlViTImageProcessor(size={"height": SIDE, "width": SIDE}).save_pretrained(folder)
    return folder


def test_the_towers_apart_equal_the_whole_model(tiny_owl, monkeypatch):
    monkeypatch.setenv("STVGBERT_PRECISION", "fp32")
    detector = OpenDetector(str(tiny_owl), patch_share=1)
    picture = np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
    texts = ["a cat", "a big dog"]
    boxes, vectors = detector.look(picture)

    pixels = OwlViTImageProcessor.from_pretrained(tiny_owl)(picture, return_tensors="pt")
    tokens = detector.tokenizer(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        whole = OwlViTForObjectDetection.from_pretrained(tiny_owl)(**tokens, **pixels)
    centres, sizes = np.split(whole.pred_boxes[0].numpy() * SIDE, 2, axis=1)
    half = sizes * [1, HEIGHT_TRIM] / 2
    assert boxes == pytest.approx(
        np.hstack([centres - half, centres + half]).clip(0, SIDE), abs=0.01
    )
    assert vectors @ detector.embed(texts).T == pytest.approx(whole.logits[0].numpy(), abs=1e-3)


@pytest.mark.parametrize("shape", [(30, 100), (100, 30)])
def test_fewer_patches_still_cover_the_picture(tiny_owl, shape):
    boxes, _ = OpenDetector(str(tiny_owl), patch_share=0.5).look(np.zeros((*shape, 3), np.uint8))
    assert len(boxes) == 8
    assert boxes[-1, 2:] == pytest.approx(shape[::-1])


def test_saved_settings_are_a_model_and_long_sentences_fit(tiny_owl, tmp_path):
    settings = ZeroShotSettings(detector=str(tiny_owl), min_confidence=0)
    write_config(tmp_path / "model", "zero-shot", settings)
    grounder = load_grounder(tmp_path / "model")
    make_video(tmp_path / "clip.mp4")
    assert grounder.settings == settings
    assert len(grounder.ground(tmp_path / "clip.mp4", "a " + "big " * 40 + "dog"))


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "detr"}))
    with pytest.raises(StvgbertError, match="not an OWL-ViT model"):
        OpenDetector(str(tmp_path), patch_share=1)


@pytest.mark.slow
def test_the_default_model_on_real_footage(cli, shared):
    video = shared / "real/objects/videos/car-shadow.mp4"
    outcome = cli("ground", video, "the car turns", "a giraffe", "--model", "zero-shot")
    car, giraffe = map(json.loads, outcome.out.splitlines())
    assert (car["start_frame"], car["end_frame"]) == (0, 40)
    assert giraffe["boxes"] == []
    assert "giraffe" in outcome.err
