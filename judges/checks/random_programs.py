"""Random OpenCL C kernels give PoCL's results in the interpreter and on every target.

With `--vendors`, so does the code of ocloc and of clang for gfx900, which judges the emulator.
A kernel that fails is left in a file. PoCL crashes on some kernels, and gets others wrong with or
without its optimiser. Those are listed, and further seeds take their place.
"""

import contextlib
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import judge
import random_c
import vendor_stats

Words = NDArray[np.uint64]

# Starting the compilers costs more than a kernel does.
BATCH = 20
AS_READ = ["-t", "ir", "--no-optimize"]
OURS = [
    ["-t", "bmg", "--simd", "16"],
    ["-t", "lnl", "--simd", "32", "--max-registers", "48"],
    ["-t", "ptl"],
    ["-t", "gfx900"],
]
HOST = judge.REPOSITORY / "judges/hosts/random_program.py"
POCL = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_KERNEL_CACHE": "0"}
# With more kernels than this that PoCL cannot judge, the generator is to blame.
MOST_WITHOUT_VERDICT = 0.05
KEPT = judge.CACHE / "random_programs"

parser = judge.options(__doc__)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--count", type=int, default=2000)
parser.add_argument("--vendors", action="store_true")
args = parser.parse_args()
without_verdict: list[int] = []


def inputs() -> Words:
    """Words of every size, since most of a random one's bits would hide small cases."""
    rng, count = np.random.default_rng(1), random_c.ITEMS * random_c.INPUTS
    words = rng.integers(0, 1 << 64, count, dtype=np.uint64)
    words >>= rng.choice(np.array([0, 0, 0, 31, 32, 48, 56, 62], np.uint64), count)
    return words


def program(seeds: Iterable[int]) -> str:
    return random_c.PRELUDE + "".join(map(random_c.kernel, seeds))


def on_pocl(seeds: list[int], *options: str) -> dict[int, Words]:
    """The results of the kernels that PoCL survives."""
    with tempfile.TemporaryDirectory() as name:
        source, data = Path(name, "k.cl"), Path(name, "in.npy")
        source.write_text(program(seeds))
        np.save(data, inputs())
        with contextlib.suppress(judge.Failure):
            judge.run("python3", HOST, source, data, name, *options, env=POCL, timeout=120)
        results = {int(path.stem[1:]): np.load(path) for path in Path(name).glob("k*.npy")}
    lost = [seed for seed in seeds if seed not in results]
    if lost and len(seeds) > 1:
        # The kernels run in order, so the first that is lost is the likely cause.
        results |= on_pocl(lost[:1], *options) | (on_pocl(lost[1:], *options) if lost[1:] else {})
    return results


def binaries(source: Path) -> dict[Path, list[str]]:
    """Each build of a file, with the options that run it."""
    read = source.with_name("ir.tir")
    judge.run(judge.TREEPIE, "compile", source, "--validate", "-o", read, *AS_READ)
    built = {read: AS_READ}
    for options in OURS:
        binary = source.with_name("".join(options[1:]) + ".bin")
        judge.run(judge.TREEPIE, "compile", read, "--validate", "-j1", "-o", binary, *options)
        built[binary] = []
    if args.vendors:
        intel, amd = source.with_name("ocloc.bin"), source.with_name("llvm.bin")
        command = vendor_stats.intel_command(source, intel)
        judge.run(*(word for word in command if word != "-spirv_input"))
        judge.run(*vendor_stats.amd_command(source, amd))
        built |= {intel: [], amd: []}
    return built


def results(seeds: range) -> dict[int, dict[str, Words | judge.Failure]]:
    """What each build of each kernel gives."""
    found: dict[int, dict[str, Words | judge.Failure]] = {seed: {} for seed in seeds}
    with tempfile.TemporaryDirectory() as name:
        source, data, out = (Path(name, file) for file in ["k.cl", "in.npy", "out.npy"])
        source.write_text(program(seeds))
        np.save(data, inputs())
        launch = [f"--global={random_c.ITEMS}", f"--local={random_c.GROUP}"]
        launch += [f"--arg=out:u64:{random_c.ITEMS * random_c.OUTPUTS}={out}", f"--arg=in:{data}"]
        launch += [f"--arg=i32:{random_c.TRIPS}"]
        for binary, options in binaries(source).items():
            for seed in seeds:
                try:
                    judge.run(judge.TREEPIE, "run", binary, "-k", f"k{seed}", *launch, *options)
                    found[seed][binary.stem] = np.load(out)
                except judge.Failure as failure:
                    found[seed][binary.stem] = failure
    return found


def faults(builds: dict[str, Words | judge.Failure], expected: Words) -> list[str]:
    found = []
    for build, result in builds.items():
        if isinstance(result, judge.Failure):
            found.append(f"as {build}: {result}")
        elif (wrong := np.flatnonzero(result != expected)).size:
            found.append(f"as {build}: {wrong.size} words differ, first word {wrong[0]}")
    return found


def check(seeds: range) -> None:
    # PoCL's optimiser takes time, so it is asked only for a second opinion.
    unoptimised, problems = on_pocl(list(seeds), "-cl-opt-disable"), []
    for seed, builds in results(seeds).items():
        first = unoptimised.get(seed)
        if first is not None and not faults(builds, first):
            continue
        opinions = [words for words in (first, on_pocl([seed]).get(seed)) if words is not None]
        # Our builds must give one of PoCL's answers. If it has none, they must agree.
        opinions = opinions or [r for r in builds.values() if isinstance(r, np.ndarray)][:1]
        wrong = min((faults(builds, words) for words in opinions), key=len, default=["never ran"])
        if wrong:
            KEPT.mkdir(exist_ok=True)
            (KEPT / f"k{seed}.cl").write_text(program([seed]))
            problems += [f"{KEPT}/k{seed}.cl {fault}" for fault in wrong]
        else:
            without_verdict.append(seed)
    if problems:
        raise judge.Failure("\n  ".join(["", *problems]))


def check_seeds(first: int, count: int) -> None:
    end = first + count
    batches = {
        f"seeds from {at}": range(at, min(at + BATCH, end)) for at in range(first, end, BATCH)
    }
    judge.judge(batches, check, args.jobs)


wanted, tried = BATCH // 4 if args.quick else args.count, 0
while missing := wanted + len(without_verdict) - tried:
    check_seeds(args.first + tried, missing)
    tried += missing
    if len(without_verdict) > 1 + MOST_WITHOUT_VERDICT * wanted:
        sys.exit(f"PoCL gave no verdict on {len(without_verdict)} of {tried} kernels")
print(f"{wanted} kernels give PoCL's results; it gave no verdict on {sorted(without_verdict)}")
