import json

import numpy as np
import pytest
import torch
from transformers import OwlViTForObjectDetection, OwlViTImageProcessor

from stvgbert.errors import StvgbertError
from stvgbert.index.detector import HEIGHT_TRIM, OpenDetector
from stvgbert.nn.saving import write_config
from stvgbert.systems.loading import load_grounder
from stvgbert.systems.zero_shot.settings import ZeroShotSettings
from tests.factories import make_video
from tests.tiny import PICTURE_SIDE as SIDE
from tests.tiny import tiny_owl, tiny_siglip


@pytest.fixture(scope="module")
def owl(tmp_path_factory):
    return tiny_owl(tmp_path_factory.mktemp("owl"))


@pytest.mark.parametrize(
    ("precision", "pixels_off", "logits_off"), [("fp32", 0.01, 1e-3), ("", 0.5, 0.15)]
)
def test_the_towers_apart_equal_the_whole_model(
    owl, monkeypatch, precision, pixels_off, logits_off
):
    monkeypatch.setenv("STVGBERT_PRECISION", precision)
    detector = OpenDetector(owl, patch_share=1)
    picture = np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
    texts = ["a cat", "a big dog"]
    boxes, vectors = detector.detect(picture)

    pixels = OwlViTImageProcessor.from_pretrained(owl)(picture, return_tensors="pt")
    tokens = detector.tokenizer(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        whole = OwlViTForObjectDetection.from_pretrained(owl)(**tokens, **pixels)
    centres, sizes = np.split(whole.pred_boxes[0].numpy() * SIDE, 2, axis=1)
    half = sizes * [1, HEIGHT_TRIM] / 2
    expected = np.hstack([centres - half, centres + half]).clip(0, SIDE)
    assert boxes == pytest.approx(expected, abs=pixels_off)
    logits = vectors @ detector.embed_texts(texts).T
    assert logits == pytest.approx(whole.logits[0].numpy(), abs=logits_off)


@pytest.mark.parametrize("shape", [(30, 100), (100, 30)])
def test_fewer_patches_still_cover_the_picture(owl, shape):
    boxes, _ = OpenDetector(owl, patch_share=0.5).detect(np.zeros((*shape, 3), np.uint8))
    assert len(boxes) == 8
    assert boxes[-1, 2:] == pytest.approx(shape[::-1])


def test_saved_settings_are_a_model_and_long_sentences_fit(owl, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda name: tmp_path)
    encoder = tiny_siglip(tmp_path / "siglip")
    settings = ZeroShotSettings(detector=owl, encoder=encoder, min_confidence=0, min_score=0)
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
