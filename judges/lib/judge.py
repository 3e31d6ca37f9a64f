"""What every check needs: the binaries under test, the corpus, options and a verdict."""

import argparse
import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import app_kernels
import ggml_shaders
import piglit_tests

Case = TypeVar("Case")

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["TREEPIE_CACHE"])
BUILD = Path(os.environ["TREEPIE_BUILD"])
TREEPIE = BUILD / "treepie"
PLATFORM = BUILD / "libtreepie_opencl.so"
COLLECTORS = {"apps": app_kernels, "ggml": ggml_shaders, "piglit": piglit_tests}


class Failure(Exception):
    """One case went wrong; the text says how."""


def example(name: str) -> Path:
    """A Cargo example, which the check also names in a line `# example: NAME`."""
    return BUILD / "examples" / name


def fetched(folder: Path, fill: Callable[[Path], object]) -> Path:
    """A folder of the cache, filled on first use. Other threads and checks wait for that."""
    complete = folder / ".complete"
    if not complete.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                fill(folder)
                complete.touch()
    return folder


def corpus(part: str) -> Path:
    """The folder of `apps`, `ggml` or `piglit` kernels, taken from Debian packages on first use."""
    folder = CACHE / "corpus" / part
    whole = (folder.parent / ".complete").exists()
    return folder if whole else fetched(folder, COLLECTORS[part].collect)


def modules(part: str, *folders: str) -> dict[str, Path]:
    """The SPIR-V modules in a part of the corpus, or in some of its folders, by FOLDER/NAME."""
    found = sorted(corpus(part).glob("*/*.spv"))
    wanted = (path for path in found if not folders or path.parent.name in folders)
    return {f"{path.parent.name}/{path.stem}": path for path in wanted}


def options(description: str | None) -> argparse.ArgumentParser:
    """The options that all checks share; a check may add its own."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="run a share that takes seconds")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases that match")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="cases at a time")
    return parser


def choose(cases: Mapping[str, Case], args: argparse.Namespace, quick: int) -> dict[str, Case]:
    """The cases that `--only` matches; with `--quick`, about `quick` of them, evenly spread."""
    matching = [item for item in cases.items() if re.search(args.only, item[0])]
    return dict(matching[:: max(len(matching) // quick, 1) if args.quick else 1])


def run(*command: str | Path, env: Mapping[str, str] | None = None, timeout: int = 600) -> str:
    """The standard output of a command that must succeed."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            env={**os.environ, **(env or {})},
            capture_output=True,
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{name} took over {timeout} s") from None
    if done.returncode:
        said = (done.stderr or done.stdout).strip()[:600]
        raise Failure(f"{name} ended with status {done.returncode}: {said}")
    return done.stdout


def judge(cases: Mapping[str, Case], check: Callable[[Case], object], jobs: int) -> None:
    """Check every case and list those that raise Failure. Exits 1 if any did, or none ran."""

    def attempt(case: Case) -> Failure | None:
        try:
            check(case)
        except Failure as failure:
            return failure
        return None

    failed = 0
    with ThreadPoolExecutor(jobs) as pool:
        for name, failure in zip(cases, pool.map(attempt, cases.values()), strict=True):
            if failure:
                failed += 1
                print(f"FAIL {name}: {failure}", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed", flush=True)
    if failed or not cases:
        sys.exit(1)
