"""Running one training job in several processes: one per GPU, or a few on the CPU."""

import os
import socket
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.multiprocessing.spawn import ProcessException, spawn

from stvgbert.errors import StvgbertError
from stvgbert.nn.device import gpu_fault, usable_gpus
from stvgbert.parallel import core_count


def launch(job: Callable[[], None], processes: int | None) -> None:
    """Call the picklable `job` in each process. None means one per usable GPU."""
    launched = int(os.environ.get("WORLD_SIZE", 0))  # Set by accelerate's or torch's launcher.
    processes = launched or processes or max(1, usable_gpus())
    if processes > 1 and (fault := gpu_fault()):
        raise StvgbertError(f"{processes} training processes were asked for, but {fault}")
    if processes == 1 or launched:
        job()
        return
    if 0 < usable_gpus() < processes:
        raise StvgbertError(f"{processes} processes need as many GPUs. Ask for fewer.")
    with TemporaryDirectory() as folder:
        try:
            spawn(_join_and_run, (processes, job, Path(folder)), processes)
        except ProcessException:
            if errors := sorted(Path(folder).glob("error-*")):
                raise StvgbertError(errors[0].read_text(encoding="utf-8")) from None
            raise


def _join_and_run(rank: int, processes: int, job: Callable[[], None], folder: Path) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1")
    os.environ.update(WORLD_SIZE=str(processes), LOCAL_WORLD_SIZE=str(processes))
    # The processes find each other through a file and talk over the loopback interface, so no
    # port is open to other machines.
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, core_count() // processes)))
    torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    backend = "nccl" if usable_gpus() else "gloo"
    if backend == "nccl":
        torch.cuda.set_device(rank)
    rendezvous = (folder / "rendezvous").as_uri()
    torch.distributed.init_process_group(backend, rendezvous, world_size=processes, rank=rank)
    try:
        job()
    except StvgbertError as error:
        (folder / f"error-{rank}").write_text(str(error), encoding="utf-8")
        raise
    torch.distributed.destroy_process_group()
