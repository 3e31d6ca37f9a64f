#!/usr/bin/env python3
"""Time the emulator beside Oclgrind, on a matrix product and nine kernels of the corpus.

Usage: judges/emulator_speed.py [--only REGEX] [--one-thread]

It runs outside the tools' root, because Debian unstable has no Oclgrind: `apt-get install
oclgrind` on Debian 12, and `judges/run applications` once for the corpus. Each side's time for
one idle work-group is taken off, so compiling does not count. Times are wall time on all cores,
or with --one-thread, CPU time on one. Both sides check every access to memory.
Oclgrind has no half arithmetic, so CLBlast's hgemm is left out. It lacks the rotation that
its own optimiser makes, so it runs hashcat's kernels unoptimised, which flatters those ratios.
"""

import argparse
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
TREEPIE = Path(os.environ.get("TREEPIE_BUILD", HERE.parent / "target/release")) / "treepie"
APPS = Path(os.environ.get("TREEPIE_CACHE", Path.home() / ".cache/treepie")) / "corpus/apps"
# Our runs are short, so the best of several counts.
REPEATS = 7
# None is a buffer of zeros, and a list a buffer of those dwords.
Argument = int | float | list[int] | None


@dataclass
class Case:
    source: Path
    kernel: str
    items: tuple[int, int]
    group: tuple[int, int]
    arguments: list[Argument]
    buffer_bytes: int = 1 << 21
    oclgrind_options: str = "-w"

    def idle(self) -> "Case":
        """One group, with every count at zero."""
        zeros: list[Argument] = [
            [0] * len(a) if isinstance(a, list) else 0 if isinstance(a, int) else a
            for a in self.arguments
        ]
        return replace(self, items=self.group, arguments=zeros)


def clblast(
    name: str, kernel: str, items: tuple[int, int], group: tuple[int, int], *given: Argument
) -> Case:
    return Case(APPS / f"clblast/{name}.cl", kernel, items, group, list(given))


def hashcat(name: str, kernel: str, items: int, rounds: int, candidates: int) -> Case:
    parameters = [0, 0, 0, 0, 0, 0, rounds, 0, candidates, 0, 1, 0, 0, 0, 0, 0, items, 0]
    return Case(
        APPS / f"hashcat/{name}.cl",
        kernel,
        (items, 1),
        (8, 1),
        [*[None] * 24, parameters],
        1 << 17,
        "-w -cl-opt-disable",
    )


N, B = 128, None
GEMM: list[Argument] = [N, N, N, 1.0, 1.0]
MATRIX: list[Argument] = [B, 0, N]
VECTOR: list[Argument] = [B, 0, 1]
CASES = {
    "matrix": Case(
        HERE / "hosts/matrix_product.cl", "product", (192, 192), (16, 16), [B, B, B, 192]
    ),
    "sgemm": clblast("sgemm", "Xgemm", (N // 4, N // 8), (16, 8), *GEMM, B, B, B, 0, 0),
    "sgemm_direct": clblast(
        "sgemm_direct", "XgemmDirectNN", (N // 4, N // 4), (8, 8), *GEMM, *MATRIX * 3, 0, 0, 0
    ),
    "sgemv": clblast(
        "sgemv",
        "Xgemv",
        (512, 1),
        (64, 1),
        512,
        1024,
        1.0,
        1.0,
        0,
        B,
        0,
        512,
        *VECTOR * 2,
        0,
        0,
        0,
        0,
    ),
    "snrm2": clblast("snrm2", "Xnrm2", (8192, 1), (64, 1), 1 << 19, *VECTOR, B),
    "samax": clblast("samax", "Xamax", (8192, 1), (64, 1), 1 << 19, *VECTOR, B, B),
    "sim2col": clblast(
        "sim2col",
        "Xim2colKernelNormal",
        (64, 512),
        (8, 8),
        64,
        64,
        8,
        64,
        64,
        3,
        3,
        *[1] * 6,
        B,
        0,
        B,
        0,
    ),
    "m00500": hashcat("m00500-optimized", "m00500_loop", 64, 100, 0),
    "m03200": hashcat("m03200-pure", "m03200_loop", 8, 1, 0),
    "m17400": hashcat("m17400_a3-optimized", "m17400_s08", 32, 0, 16),
}


def seconds(command: list[str | Path]) -> float:
    def now() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime if args.one_thread else time.perf_counter()

    start = now()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode or "Invalid" in done.stderr:
        raise SystemExit(f"{command[0]} failed: {done.stderr[:600]}")
    return now() - start


def ours(case: Case, folder: Path) -> float:
    binary, zeros = folder / "kernel.bin", folder / "zeros"
    if not binary.exists():
        module = case.source.with_suffix(".spv")
        source = module if module.exists() else case.source
        seconds([HERE / "toolchains", TREEPIE, "compile", source, "-k", case.kernel, "-o", binary])
    zeros.write_bytes(bytes(case.buffer_bytes))
    command: list[str | Path] = [TREEPIE, "run", binary, *["-j1"] * args.one_thread]
    command += ["--global={},{}".format(*case.items), "--local={},{}".format(*case.group)]
    for a in case.arguments:
        if isinstance(a, list):
            command.append(f"--arg=in:u32[{','.join(map(str, a))}]")
        else:
            kind = "i32" if isinstance(a, int) else "f32"
            command.append(f"--arg=in:{zeros}" if a is None else f"--arg={kind}:{a}")
    return min(seconds(command) for _ in range(REPEATS))


def theirs(case: Case, folder: Path) -> float:
    lines = [str(case.source), case.kernel, *(f"{x} {y} 1" for x, y in (case.items, case.group))]
    for a in case.arguments:
        if isinstance(a, list):
            lines.append(f"<size={4 * len(a)} uint> {' '.join(map(str, a))}")
        else:
            zeros = f"<size={case.buffer_bytes} uint fill=0>"
            lines.append(zeros if a is None else f"<size=4 {type(a).__name__}> {a}")
    (folder / "kernel.sim").write_text("\n".join(lines) + "\n")
    threads = ["--num-threads", "1"] * args.one_thread
    return seconds(
        [
            "oclgrind-kernel",
            "--build-options",
            case.oclgrind_options,
            *threads,
            folder / "kernel.sim",
        ]
    )


parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("--only", default="")
parser.add_argument("--one-thread", action="store_true")
args = parser.parse_args()
ratios = []
for name, case in CASES.items():
    if re.search(args.only, name):
        with tempfile.TemporaryDirectory() as folder:
            our, their = (
                run(case, Path(folder)) - run(case.idle(), Path(folder)) for run in (ours, theirs)
            )
        ratios.append(their / our)
        print(
            f"{name:14}{our * 1000:8.1f} ms  Oclgrind {their:6.2f} s {their / our:6.0f} x",
            flush=True,
        )
print(f"geometric mean: {statistics.geometric_mean(ratios):.0f} x")
