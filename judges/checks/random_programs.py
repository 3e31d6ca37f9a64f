"""Random OpenCL C kernels give PoCL's results in the interpreter and on every target.

With `--vendors`, so does the code of ocloc and of clang for gfx900, which judges the emulator.
A kernel that fails is left in a file.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

import judge
import random_c
import vendor_stats

# Starting the compilers costs more than a kernel does.
BATCH = 20
TRIPS = 2
AS_READ = ["-t", "ir", "--no-optimize"]
OURS = [
    ["-t", "bmg", "--simd", "16"],
    ["-t", "lnl", "--simd", "32", "--max-registers", "48"],
    ["-t", "ptl"],
    ["-t", "gfx900"],
]
KEPT = judge.CACHE / "random_programs"

parser = judge.options(__doc__)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--count", type=int, default=2000)
parser.add_argument("--vendors", action="store_true")
args = parser.parse_args()
os.environ["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors/pocl.icd"
os.environ["POCL_KERNEL_CACHE"] = "0"


def inputs() -> NDArray[np.uint64]:
    """Words of every size, since most of a random one's bits would hide small cases."""
    rng, count = np.random.default_rng(1), random_c.ITEMS * random_c.INPUTS
    words = rng.integers(0, 1 << 64, count, dtype=np.uint64)
    words >>= rng.choice(np.array([0, 0, 0, 31, 32, 48, 56, 62], np.uint64), count)
    return words


def on_pocl(text: str, seeds: range, flags: str) -> dict[int, NDArray[np.uint64]]:
    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue = cl.CommandQueue(context)
    program = cl.Program(context, text).build(f"-w {flags}", cache_dir=False)
    data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=inputs())
    results = {}
    for seed in seeds:
        results[seed] = np.zeros(random_c.ITEMS * random_c.OUTPUTS, np.uint64)
        out = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=results[seed])
        sizes = (random_c.ITEMS,), (random_c.GROUP,)
        cl.Kernel(program, f"k{seed}")(queue, *sizes, out, data, np.int32(TRIPS))
        cl.enqueue_copy(queue, results[seed], out)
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


def check(seeds: range) -> None:
    text = random_c.PRELUDE + "".join(map(random_c.kernel, seeds))
    # PoCL's optimiser gets some loops with barriers wrong, and takes time.
    expected, problems = on_pocl(text, seeds, "-cl-opt-disable"), []
    with tempfile.TemporaryDirectory() as name:
        source, data, out = (Path(name, file) for file in ["k.cl", "in.npy", "out.npy"])
        source.write_text(text)
        np.save(data, inputs())
        launch = [f"--global={random_c.ITEMS}", f"--local={random_c.GROUP}"]
        launch += [f"--arg=out:u64:{random_c.ITEMS * random_c.OUTPUTS}={out}", f"--arg=in:{data}"]
        launch += [f"--arg=i32:{TRIPS}"]
        for binary, options in binaries(source).items():
            for seed in seeds:
                try:
                    judge.run(judge.TREEPIE, "run", binary, "-k", f"k{seed}", *launch, *options)
                    wrong = np.flatnonzero(np.load(out) != expected[seed])
                    if wrong.size:
                        raise judge.Failure(f"{wrong.size} words differ, first word {wrong[0]}")
                except judge.Failure as failure:
                    KEPT.mkdir(exist_ok=True)
                    (KEPT / f"k{seed}.cl").write_text(random_c.PRELUDE + random_c.kernel(seed))
                    problems.append(f"{KEPT}/k{seed}.cl as {binary.stem}: {failure}")
    if problems:
        raise judge.Failure("\n  ".join(["", *problems]))


end = args.first + (BATCH // 4 if args.quick else args.count)
starts = range(args.first, end, BATCH)
batches = {f"seeds from {start}": range(start, min(start + BATCH, end)) for start in starts}
judge.judge(batches, check, args.jobs)
