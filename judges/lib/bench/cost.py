"""The CPU time and the peak memory of one process."""

import functools
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import judge

CACHE = judge.CACHE / "benchmark"
SIGNALLED = 128


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    status: int
    complaint: str


@functools.cache
def launcher() -> Path:
    source, program = judge.REPOSITORY / "judges/tools/cost.c", CACHE / "cost"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        CACHE.mkdir(parents=True, exist_ok=True)
        fresh = program.with_suffix(f".{threading.get_native_id()}")
        judge.run("cc", "-O2", source, "-o", fresh)
        fresh.replace(program)
    return program


def measure(command: list[str | Path], repeats: int = 1) -> Cost:
    """The quickest of some runs: whatever else the machine does can only add time."""

    def once() -> Cost:
        done = subprocess.run([launcher(), *command], capture_output=True, errors="replace")
        if done.returncode > SIGNALLED:
            raise judge.Failure(f"signal {done.returncode - SIGNALLED} ended {command}")
        microseconds, peak = map(int, done.stdout.split())
        return Cost(microseconds / 1e6, peak, done.returncode, done.stderr.strip()[:300])

    return min((once() for _ in range(repeats)), key=lambda cost: cost.seconds)
