"""Choosing the device, and the fastest number format that it has."""

import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch

from stvgbert.console import say
from stvgbert.errors import StvgbertError

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
OTHER_BUILDS = "https://pytorch.org/get-started/locally"
_apple_gpu_lock = threading.RLock()


def pick_device() -> torch.device:
    """A GPU if torch can use one, or else the CPU. The choice is reported once, on stderr."""
    if usable_gpus():
        device, name = torch.device("cuda"), torch.cuda.get_device_name()
    elif _uses_apple_gpu():
        device, name = torch.device("mps"), "Apple's GPU"
    else:
        device, name = torch.device("cpu"), "the CPU"
    if os.environ.get("RANK", "0") == "0":  # Of several training processes, only the first speaks.
        formats = pick_precision(device) + allows_int8(device) * " and, where it suits, int8"
        _say_once(f"Running on {name}, in {formats}. {gpu_fault() or ''}".strip())
    return device


def _uses_apple_gpu() -> bool:
    """It has no switch of its own, so the setting that hides NVIDIA's GPUs hides it too.

    Several training processes cannot share it, and run on the CPU.
    """
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    is_alone = os.environ.get("WORLD_SIZE", "1") == "1"
    return is_alone and not is_hidden and torch.backends.mps.is_available()


@contextmanager
def one_thread_on_apple_gpu() -> Iterator[None]:
    """Put this around work that several threads may send to the device.

    torch keeps one command buffer for Apple's GPU, and crashes when two threads use it at once.
    """
    with _apple_gpu_lock if _uses_apple_gpu() else nullcontext():
        yield


def usable_gpus() -> int:
    """The number of CUDA devices."""
    return torch.cuda.device_count() if not gpu_fault() and torch.cuda.is_available() else 0


@cache
def gpu_fault() -> str | None:
    """Why the installed torch cannot use this machine's GPUs, with the remedy.

    None if it can, or if there are none.
    """
    # torch's own warnings would repeat our message, and torch would then go on to crash.
    with warnings.catch_warnings(action="ignore"):
        # This count comes from NVML, so it includes GPUs whose driver is too old for torch.
        if not torch.cuda.device_count():
            return None
        try:
            torch.cuda.init()
        except RuntimeError as error:
            reason = str(error).partition(". ")[0].strip(". \n")
            return (
                f"torch {torch.__version__} cannot use the GPU: {reason}. Update the NVIDIA "
                f"driver, or install a build of torch for an older CUDA from {OTHER_BUILDS}."
            )
        for index in range(torch.cuda.device_count()):
            major, minor = torch.cuda.get_device_capability(index)
            if not _has_kernels(major, minor):
                return (
                    f"torch {torch.__version__} has no kernels for GPU {index} "
                    f"({torch.cuda.get_device_name(index)}, compute capability {major}.{minor}). "
                    f"Install a build of torch for it from {OTHER_BUILDS}, or name only your "
                    "other GPUs in CUDA_VISIBLE_DEVICES."
                )
    return None


def _has_kernels(major: int, minor: int) -> bool:
    """CUDA's rule: machine code (sm) suits later GPUs of its generation, and PTX all later ones."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(  # A build for AMD's GPUs lists neither kind.
        (int(x), int(y)) <= (major, minor) and (kind == "compute" or int(x) == major)
        for kind, x, y in built
    )


_say_once = cache(say)


def pick_precision(device: torch.device) -> str:
    """A key of PRECISIONS. STVGBERT_PRECISION overrides the choice."""
    if chosen := os.environ.get("STVGBERT_PRECISION"):
        if chosen not in PRECISIONS:
            raise StvgbertError(f"STVGBERT_PRECISION is {chosen!r}. Use fp32, bf16 or fp16.")
        return chosen
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if has_onednn_kernels(device, torch.bfloat16) else "fp32"


def has_onednn_kernels(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether oneDNN has fast x86 kernels for this number format, and is allowed to use them."""
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    capabilities = torch.cpu.get_capabilities()
    if dtype == torch.bfloat16:
        # Without these instructions bf16 is emulated, and slower than fp32.
        is_native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
        return bool(is_native and torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return dtype == torch.float32 and bool(capabilities.get("avx2"))


def allows_int8(device: torch.device) -> bool:
    """Whether networks may multiply in 8 bits. Choosing a precision switches that off."""
    return has_onednn_kernels(device, torch.float32) and not os.environ.get("STVGBERT_PRECISION")


def pick_dtype(device: torch.device) -> torch.dtype:
    return PRECISIONS[pick_precision(device)]


def autocast(device: torch.device) -> torch.autocast:
    dtype = pick_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
