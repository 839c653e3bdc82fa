"""Clocks and peak memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

PROGRAM = (sys.executable, "-m", "stvgbert")
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def process(*command: object, cwd: Path | None = None) -> dict[str, Any]:
    """A whole process's time and peak memory, and its output if that is a JSON object."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    began = time.monotonic()
    with subprocess.Popen(
        list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE, env=os.environ | {"PATH": path}
    ) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {command}")
    result = {
        "seconds": round(time.monotonic() - began, 2),
        "processor_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_gb": round(usage.ru_maxrss * MAXRSS_BYTES / 1e9, 2),
    }
    return result | (json.loads(output) if output.startswith(b'{"inside"') else {})


def report_to_parent(**figures: float) -> None:
    """Called in a measured process; the figures come back under `inside`."""
    print(json.dumps({"inside": figures}))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return round(median(times), 3)


def show(result: object) -> None:
    print(json.dumps(result, indent=2))
