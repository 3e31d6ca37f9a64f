"""piglit's OpenCL tests, run by piglit's own programs on our platform."""

import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from judge import PLATFORM

PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
# Images and samplers, AMD inline assembly, and a test whose right result is a skip.
LEFT_OUT = re.compile(r"/(image-|sampler|amdgcn-callee-saved|call-clobbers|program-tester-check)")
COMPLAINT = re.compile(r"(?i)treepie|program\.(cl|bin)|error|panick|expecting|failed|^  (at|in)")
TIMEOUT = 300


def programs() -> dict[str, Path]:
    folders = [PIGLIT / "tests/cl/program/execute", PIGLIT / "generated_tests/cl"]
    found = (p for f in folders for p in f.rglob("*") if p.suffix in (".cl", ".program_test"))
    named = {f"{p.parent.name}/{p.stem}": p for p in sorted(found)}
    return {name: path for name, path in named.items() if not LEFT_OUT.search(name)}


def outcome(command: list[Path], settings: Mapping[str, str]) -> tuple[str, str]:
    """piglit's word for the result of one test program, and the start of what went wrong."""
    env = {**os.environ, "OCL_ICD_VENDORS": str(PLATFORM), "TREEPIE_VALIDATE": "1", **settings}
    try:
        done = subprocess.run(
            command, env=env, cwd=PIGLIT, capture_output=True, errors="replace", timeout=TIMEOUT
        )
    except subprocess.TimeoutExpired:
        return "timeout", ""
    results = re.findall(r'"result": "(\w+)"', done.stdout)
    lines = dict.fromkeys((done.stderr + done.stdout).splitlines())
    complaints = [line for line in lines if COMPLAINT.search(line)]
    return results[-1] if results else "crash", " | ".join(complaints[:4])[:600]


def run_all(
    commands: Mapping[str, list[Path]],
    settings: Mapping[str, str],
    exceptions: Mapping[str, str],
    jobs: int,
) -> None:
    """Every test must pass, or else fail with the words that `exceptions` gives for it.

    Neither a skip nor an exception counts as a pass.
    """
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = pool.map(lambda command: outcome(command, settings), commands.values())
        counts: Counter[str] = Counter()
        for name, (result, detail) in zip(commands, outcomes, strict=True):
            said = f"{result} {detail}"
            known = name in exceptions and exceptions[name] in said
            verdict = "pass" if result == "pass" else "known" if known else "FAIL"
            counts[verdict] += 1
            if verdict != "pass":
                print(f"{verdict} {name}: {result if known else said}", flush=True)
    print(f"{counts['pass']} passed, {counts['known']} known exceptions, {counts['FAIL']} failed")
    if counts["FAIL"] or not commands:
        sys.exit(1)
