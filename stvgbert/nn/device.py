"""Choosing the device, and the fastest number format that it has."""

import os

import torch

from stvgbert.errors import StvgbertError

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def pick_precision(device: torch.device) -> str:
    """A key of PRECISIONS. STVGBERT_PRECISION overrides the choice."""
    if chosen := os.environ.get("STVGBERT_PRECISION"):
        if chosen not in PRECISIONS:
            raise StvgbertError(f"STVGBERT_PRECISION is {chosen!r}. Use fp32, bf16 or fp16.")
        return chosen
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Without these instructions bf16 is emulated, and slower than fp32.
    capabilities = torch.cpu.get_capabilities()
    return "bf16" if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else "fp32"


def pick_dtype(device: torch.device) -> torch.dtype:
    return PRECISIONS[pick_precision(device)]


def autocast(device: torch.device) -> torch.autocast:
    dtype = pick_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
