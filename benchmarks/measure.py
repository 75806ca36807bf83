"""Timing one whole process."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PODIUM = Path(sys.executable).with_name("podium")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # peak resident memory


def measure(*command: object) -> Cost:
    """Run it with no kept runs and an empty cache, so that nothing is reused."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        fresh = {"PODIUM_RUNS": f"{folder}/runs", "PODIUM_CACHE": f"{folder}/cache"}
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command], stdout=output, stderr=output, env=os.environ | fresh
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{process.args!r} failed:\n{output.read().decode()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
