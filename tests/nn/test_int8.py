import pytest
import torch
from torch import nn

from stvgbert.nn.backbone import Backbone, FoldedConv
from stvgbert.nn.configs import BackboneConfig
from stvgbert.nn.device import has_onednn_kernels
from stvgbert.nn.int8 import MIN_LINEAR_WIDTH, Int8Conv, use_int8_linears

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(not has_onednn_kernels(CPU, torch.float32), reason="needs AVX2")


@pytest.fixture(autouse=True)
def default_precision(monkeypatch):
    monkeypatch.delenv("STVGBERT_PRECISION", raising=False)
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def resnet(architecture="resnet18"):
    backbone = Backbone(BackboneConfig(architecture=architecture, weights=None), stages=2)
    for name, value in backbone.named_buffers():
        value.uniform_(*((0.5, 1.5) if name.endswith("scale") else (-0.2, 0.2)))
    return backbone


def pictures(count):
    return torch.randint(256, (count, 64, 96, 3), dtype=torch.uint8)


def error(found, exact):
    return (found - exact).norm() / exact.norm()


@pytest.mark.parametrize("architecture", ["resnet18", "resnet26", "resnext50_32x4d"])
def test_every_stage_stays_close_to_fp32(architecture):
    backbone, batch = resnet(architecture), pictures(2)
    expected = list(backbone.stage_maps(batch))
    assert backbone.for_inference(CPU).is_int8
    for found, exact in zip(backbone.stage_maps(batch), expected, strict=True):
        assert error(found, exact) < 0.05


def test_beside_bf16_it_takes_and_gives_bf16(monkeypatch):
    monkeypatch.setattr("stvgbert.nn.backbone.pick_dtype", lambda _: torch.bfloat16)
    backbone, batch = resnet(), pictures(1)
    head = nn.Sequential(nn.Linear(128, MIN_LINEAR_WIDTH), nn.Linear(*[MIN_LINEAR_WIDTH] * 2))
    network = nn.Sequential(backbone, head)
    expected = network(batch)
    assert backbone.for_inference(CPU).is_int8
    use_int8_linears(network.to(torch.bfloat16))
    found = network(batch)
    assert found.dtype == torch.bfloat16
    assert error(found, expected) < 0.05


def test_a_pictures_features_depend_neither_on_its_neighbours_nor_on_the_threads():
    backbone, batch = resnet().for_inference(CPU), pictures(3)
    batch[1] = 0
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        with torch.inference_mode():
            together = backbone(batch)
        assert torch.get_num_threads() == 2
        torch.set_num_threads(1)
        assert torch.equal(together, torch.cat([backbone(one) for one in batch.split(1)]))
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize("lowest", [0, 0.5, 1])
@pytest.mark.parametrize("gain", [0, 1])
def test_the_largest_products_do_not_saturate_and_any_range_of_inputs_is_kept(lowest, gain):
    conv = FoldedConv(nn.Conv2d(64, 16, 3, padding=1), nn.BatchNorm2d(16))
    conv.weight.fill_(1)
    conv.shift.fill_(1)
    conv.merge()
    maps = torch.full((1, 64, 8, 8), float(gain))
    maps[0, 0, 0, 0] *= lowest
    assert error(Int8Conv(conv, relu=True)(maps), conv(maps)) < 0.01


def test_weights_that_int8_would_spoil_stay_in_floating_point():
    backbone, batch = resnet(), pictures(1)
    for block in backbone.blocks:  # One huge channel that nothing reads drowns the others.
        block.conv1.shift[0], block.conv2.weight[:, 0] = 1e4, 0
    expected = backbone(batch)
    assert not backbone.for_inference(CPU).is_int8
    assert error(backbone(batch), expected) < 0.02


def test_wide_linear_layers_are_exchanged_and_stay_close():
    wide = MIN_LINEAR_WIDTH
    network = nn.Sequential(nn.Linear(wide, wide), nn.Linear(wide, 32))
    tokens = torch.randn(2, 5, wide)
    expected = network(tokens)
    use_int8_linears(network)
    assert [isinstance(layer, nn.Linear) for layer in network] == [False, True]
    assert error(network(tokens), expected) < 0.03


def test_choosing_a_precision_switches_it_off(fp32):
    network = nn.Sequential(nn.Linear(MIN_LINEAR_WIDTH, MIN_LINEAR_WIDTH))
    use_int8_linears(network)
    assert isinstance(network[0], nn.Linear)
    assert not resnet().for_inference(CPU).is_int8
