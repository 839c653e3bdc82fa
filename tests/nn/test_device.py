"""Choosing a device, on machines imitated through torch's public functions."""

import threading

import pytest
import torch

from stvgbert.errors import StvgbertError
from stvgbert.nn import device
from stvgbert.nn.device import one_thread_on_apple_gpu, pick_device, pick_dtype
from stvgbert.training import launch as launching
from stvgbert.training import loop

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
V100, T4, L4 = (7, 0), (7, 5), (8, 9)
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020). Please update."


def forget_the_machine():
    device.gpu_fault.cache_clear()
    device._say_once.cache_clear()


@pytest.fixture
def machine(monkeypatch):
    def imitate(*gpus, old_driver=False, apple=False):
        def init():
            if old_driver:
                raise RuntimeError(OLD_DRIVER)

        functions = {
            "init": init,
            # With an old driver, torch counts the GPUs and yet says that CUDA is not available.
            "device_count": lambda: len(gpus),
            "is_available": lambda: bool(gpus) and not old_driver,
            "get_arch_list": lambda: CUDA_13,
            "get_device_capability": lambda index=0: gpus[index],
            "get_device_name": lambda index=0: "Some GPU",
            "is_bf16_supported": lambda including_emulation: gpus[0] >= (8, 0),
        }
        for name, function in functions.items():
            monkeypatch.setattr(torch.cuda, name, function)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
        forget_the_machine()

    for name in ("STVGBERT_PRECISION", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    yield imitate
    forget_the_machine()


@pytest.fixture
def spawned(monkeypatch):
    """The numbers of processes that `launch` starts."""
    counts = []
    monkeypatch.setattr(launching, "spawn", lambda function, arguments, n: counts.append(n))
    return counts


@pytest.mark.parametrize(("gpu", "precision"), [(T4, "fp16"), (L4, "bf16"), ((13, 0), "bf16")])
def test_the_device_and_precision_are_reported_once(machine, capsys, gpu, precision):
    machine(gpu)
    assert pick_device().type == pick_device().type == "cuda"
    assert capsys.readouterr() == ("", f"Running on Some GPU, in {precision}.\n")


def test_the_cpu_is_reported_too(machine, capsys, monkeypatch):
    machine()
    monkeypatch.setenv("STVGBERT_PRECISION", "fp32")
    assert pick_device().type == "cpu"
    assert capsys.readouterr().err == "Running on the CPU, in fp32.\n"


def test_int8_is_reported_where_it_may_be_used(machine, capsys, monkeypatch):
    machine()
    monkeypatch.setattr(device, "has_onednn_kernels", lambda _, dtype: dtype == torch.float32)
    pick_device()
    assert capsys.readouterr().err == "Running on the CPU, in fp32 and, where it suits, int8.\n"


@pytest.mark.parametrize(
    ("gpus", "old_driver", "reason"),
    [
        ((V100, V100), False, "no kernels for GPU 0 (Some GPU, compute capability 7.0)"),
        ((L4, V100), False, "no kernels for GPU 1"),
        ((L4, L4), True, "too old (found version 12020). Update the NVIDIA driver"),
    ],
)
def test_an_unusable_gpu_is_explained_and_one_cpu_process_trains(
    machine, spawned, capsys, gpus, old_driver, reason
):
    machine(*gpus, old_driver=old_driver)
    used = []
    launching.launch(lambda: used.append(pick_device().type), processes=None)
    assert (used, spawned) == (["cpu"], [])
    assert reason in capsys.readouterr().err
    with pytest.raises(StvgbertError, match="2 training processes were asked for, but torch"):
        launching.launch(print, processes=2)


def test_each_usable_gpu_gets_a_process(machine, spawned):
    machine(L4, L4, L4)
    launching.launch(print, processes=None)
    assert spawned == [3]


def test_training_on_a_gpu_insists_on_deterministic_kernels(machine, monkeypatch):
    machine(L4)
    calls = []
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    monkeypatch.setattr(loop, "Accelerator", dict)
    monkeypatch.setattr(
        torch, "use_deterministic_algorithms", lambda on, warn_only=False: calls.append(warn_only)
    )
    loop._accelerator()
    assert calls == [False]


def test_apples_gpu_is_used_in_fp32(machine, capsys):
    machine(apple=True)
    assert pick_device().type == "mps"
    assert capsys.readouterr().err == "Running on Apple's GPU, in fp32.\n"


@pytest.mark.parametrize("setting", [("CUDA_VISIBLE_DEVICES", ""), ("WORLD_SIZE", "2")])
def test_apples_gpu_can_be_hidden_and_is_not_shared_by_processes(machine, monkeypatch, setting):
    machine(apple=True)
    monkeypatch.setenv(*setting)
    assert pick_device().type == "cpu"


@pytest.mark.parametrize("apple", [True, False])
def test_only_on_apples_gpu_does_a_thread_wait_for_another(machine, apple):
    machine(apple=apple)
    entered = threading.Event()
    other = threading.Thread(target=one_thread_on_apple_gpu()(entered.set))
    with one_thread_on_apple_gpu():
        other.start()
        assert entered.wait(0.2 if apple else 60) != apple
    other.join()
    assert entered.is_set()


@pytest.mark.gpu
def test_the_chosen_gpu_runs_a_kernel_in_the_chosen_precision():
    ones = torch.ones(8, 8, device=pick_device(), dtype=pick_dtype(pick_device()))
    assert ones.is_cuda and (ones @ ones).sum().item() == 512
