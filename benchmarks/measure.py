"""Timing one whole command."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PODIUM = Path(sys.executable).with_name("podium")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # peak resident memory
    cpu_seconds: float


def measure(*command: object, workers: bool = False) -> Cost:
    """Run it with no stored runs and an empty cache. `workers` adds its processes' memory up."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        fresh = {"PODIUM_RUNS": f"{folder}/runs", "PODIUM_CACHE": f"{folder}/cache"}
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command], stdout=output, stderr=output, env=os.environ | fresh
        )
        together = _peak_with_workers(process.pid) if workers else 0
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{process.args!r} failed:\n{output.read().decode()[-2000:]}")
    alone = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, max(alone, together) / 1e6, usage.ru_utime + usage.ru_stime)


def _peak_with_workers(pid: int) -> int:
    """The most bytes that a process and its descendants held at once, sampled until it ends."""
    main, peak = psutil.Process(pid), 0
    while main.status() != psutil.STATUS_ZOMBIE:
        with suppress(psutil.NoSuchProcess):
            family = [main, *main.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.1)
    return peak
