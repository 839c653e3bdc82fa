import os
import subprocess
import sys

import pytest
import torch

from stvgbert.nn.device import has_onednn_kernels
from stvgbert.nn.linears import Int8Linear

pytestmark = pytest.mark.skipif(
    not has_onednn_kernels(torch.device("cpu"), torch.float32), reason="needs AVX2"
)
HELD_TO_AVX2 = """
import torch
from stvgbert.nn.device import pick_precision
from stvgbert.nn.linears import fast_linear
torch.manual_seed(0)
weight, rows = torch.randn(64, 256), torch.randn(50, 256)
exact = rows @ weight.T
both = [fast_linear(weight, torch.zeros(64), torch.float32, True, coarse) for coarse in (0, 1)]
error = max((linear(rows) - exact).norm() for linear in both)
print(pick_precision(torch.device("cpu")), float(error / exact.norm()))
"""


def test_int8_keeps_the_small_channels_beside_a_huge_one_and_beside_a_huge_token():
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(64, 256), torch.randn(64), torch.randn(50, 256)
    rows[:, 7], weight[:, 7] = 60, 0
    rows[3] *= 1000
    exact = rows @ weight.T + bias
    error = Int8Linear(weight, bias, weight_bits=8, input_bits=7)(rows) - exact
    assert (error.norm(dim=1) / exact.norm(dim=1)).max() < 0.09


def test_held_to_avx2_there_is_no_bf16_and_int8_does_not_saturate():
    held = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "STVGBERT_PRECISION": ""}
    output = subprocess.check_output([sys.executable, "-c", HELD_TO_AVX2], env=held, text=True)
    precision, error = output.split()
    assert precision == "fp32"
    assert float(error) < 0.02
