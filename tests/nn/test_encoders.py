from concurrent.futures import ThreadPoolExecutor

import pytest
import timm
import torch
from safetensors.torch import save_file

from stvgbert.nn.backbone import IMAGENET_MEAN, IMAGENET_STD, Backbone
from stvgbert.nn.configs import BackboneConfig, TextShape
from stvgbert.nn.text import TextEncoder
from stvgbert.nn.tokens import SentenceTokenizer


def test_the_text_encoder_equals_the_reference_bert(workshop):
    from transformers import BertModel

    ids, mask = SentenceTokenizer.pretrained(workshop.bert, 16).encode(["a man", "the red skirt ."])
    ours = TextEncoder(TextShape.of(workshop.bert, 2), dropout=0)
    ours.load_pretrained(workshop.bert)
    theirs = BertModel.from_pretrained(workshop.bert, add_pooling_layer=False)
    expected = theirs(ids, attention_mask=mask).last_hidden_state
    torch.testing.assert_close(ours(ids, mask)[mask], expected[mask])


def test_folding_batch_norm_changes_nothing(tmp_path, fp32):
    resnet = timm.create_model("resnet18").eval()
    for name, value in resnet.state_dict().items():
        if value.ndim == 1 and not name.startswith("fc"):
            value.uniform_(0.5, 1.5)
    save_file(resnet.state_dict(), tmp_path / "model.safetensors")
    pictures = torch.randint(256, (2, 64, 96, 3), dtype=torch.uint8)
    normalised = (pictures - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    expected = resnet.forward_features(normalised.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    backbone = Backbone(BackboneConfig(weights=str(tmp_path)), pretrained=True)
    tolerance = {"rtol": 1e-3, "atol": 1e-5 * expected.max().item()}
    torch.testing.assert_close(backbone.train()(pictures), expected, **tolerance)
    merged = backbone.for_inference(torch.device("cpu"))
    torch.testing.assert_close(merged(pictures), expected, **tolerance)


@pytest.mark.parametrize("architecture", ["resnet18", "resnet26", "resnext50_32x4d", "seresnet18"])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_inference_gives_every_stage_as_training_does(architecture, precision, monkeypatch):
    monkeypatch.setenv("STVGBERT_PRECISION", precision)
    backbone = Backbone(BackboneConfig(architecture=architecture, weights=None), stages=2)
    for name, value in backbone.named_buffers():
        value.uniform_(*((0.5, 1.5) if name.endswith("scale") else (-0.2, 0.2)))
    batches = [torch.randint(256, (count, 64, 96, 3), dtype=torch.uint8) for count in (2, 1)]
    with torch.no_grad():
        expected = [maps for batch in batches for maps in backbone.stage_maps(batch)]
        backbone.for_inference(torch.device("cpu"))
        found = [maps for batch in batches for maps in backbone.stage_maps(batch)]
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() / theirs.norm() < (1e-5 if precision == "fp32" else 0.02)


def test_threads_with_different_picture_sizes_may_share_a_backbone():
    backbone = Backbone(BackboneConfig(weights=None), stages=1).for_inference(torch.device("cpu"))
    batches = [torch.randint(256, (1, side, 64, 3), dtype=torch.uint8) for side in (32, 64)] * 20
    encode = torch.inference_mode()(backbone.forward)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(encode, batches))
    assert all(map(torch.equal, found, map(encode, batches)))
