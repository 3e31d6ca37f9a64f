"""ocloc's dpas and ours give numpy's products in the emulator, and ours has the forms of ocloc's.

Both compile the functions of cl_intel_subgroup_matrix_multiply_accumulate. The forms are also
those of our code for cooperative matrices, in subgroups of 16 and of 32.
"""

# example: xe_judge

import functools
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import judge
import xe

SOURCE = judge.REPOSITORY / "judges/hosts/subgroup_products.cl"
COOPERATIVE = judge.REPOSITORY / "judges/programs/cooperative.comp"
LANES = 16
BRAIN = ml_dtypes.bfloat16
FACTORS: dict[str, Any] = {"f16": np.float16, "bf16": BRAIN, "i8": np.int8, "u8": np.uint8}
SUMS: dict[str, Any] = {"float": np.float32, "half": np.float16, "short": BRAIN, "int": np.int32}
KERNEL = re.compile(r"(?m)^ROWS\((\d?), ((\w+?)_(\w+?)_matrix_mad_k(\d+)), \w+, \w+, (\w+)\)")

args = judge.options(__doc__).parse_args()
scratch = tempfile.TemporaryDirectory()


@functools.cache
def build(compiler: str, device: str) -> Path:
    binary = Path(tempfile.mkdtemp(dir=scratch.name), "products")
    if compiler == "ocloc":
        return xe.ocloc_source(SOURCE, binary, device)
    xe.compile_own(SOURCE, binary, device)
    return binary


def draw(rng: np.random.Generator, dtype: Any, *shape: int) -> NDArray[Any]:
    """Bytes take any value. Floats are eighths, so that a sum in 32 bits is exact in any order."""
    if np.issubdtype(dtype, np.integer):
        return rng.integers(0, 256, shape).astype(dtype)
    return (rng.integers(-100, 100, shape) / 8).astype(dtype)


def product(compiler: str, device: str, kernel: tuple[str, ...]) -> None:
    count, name, left, right, depth, total = kernel
    rng, rows, inner = np.random.default_rng(1), int(count or 1), int(depth)
    a, b = draw(rng, FACTORS[left], rows, inner), draw(rng, FACTORS[right], inner, LANES)
    c = draw(rng, SUMS[total], rows, LANES)
    wanted = (a.astype(float) @ b.astype(float) + c.astype(float)).astype(c.dtype)
    with tempfile.TemporaryDirectory() as folder:
        for index, matrix in enumerate((a.view(np.uint16), b, c)):
            Path(folder, str(index)).write_bytes(matrix.T.tobytes())
        buffers = [f"--arg=inout:{folder}/{index}={folder}/{index}" for index in range(3)]
        launch = ["-k", f"{name}_{total}{count}", f"--global={LANES}", f"--local={LANES}"]
        judge.run(judge.TREEPIE, "run", build(compiler, device), *launch, *buffers)
        got = np.fromfile(f"{folder}/2", c.dtype).reshape(LANES, rows).T
    if not np.array_equal(got, wanted):
        raise judge.Failure(f"its first row is {got[0]}, and numpy's {wanted[0]}")


def forms(listing: str) -> set[str]:
    """Each dpas with its mask, shape and types, but no register or wait."""
    lines = re.findall(r"(?m)^.*\bdpas\.[^{/\n]*", listing)
    return {" ".join(re.sub(r"\br\d+(\.0)?", "r", line).split()) for line in lines}


def compare_forms(device: str) -> None:
    theirs, ours = (
        forms(judge.run(judge.TREEPIE, "disasm", build(compiler, device)))
        for compiler in ("ocloc", "treepie")
    )
    shaders: set[str] = set()
    for run in re.findall(
        r"(?m)^// run: --global \d+ (-D M=8 -D N=16 .*)$", COOPERATIVE.read_text()
    ):
        for simd in "16", "32":
            flags = ["-t", device, "--simd", simd, "--emit", "asm", *run.split()]
            shaders |= forms(judge.run(judge.TREEPIE, "compile", COOPERATIVE, *flags))
    if not ours or not shaders or (ours | shaders) - theirs:
        raise judge.Failure(f"we emit {sorted(ours | shaders)}, and ocloc {sorted(theirs)}")
    xe.judge_own(build("treepie", device), device)
    if findings := judge.run(xe.JUDGE, "check", build("ocloc", device)):
        raise judge.Failure(f"our checkers object to ocloc's code: {findings[:600]}")


cases: dict[str, Callable[[], None]] = {}
for device in ["bmg"] if args.quick else xe.PLATFORMS:
    cases[f"{device}/forms"] = functools.partial(compare_forms, device)
    for kernel in KERNEL.findall(SOURCE.read_text()):
        for compiler in "ocloc", "treepie":
            name = f"{device}/{compiler}/{kernel[1]}_{kernel[5]}{kernel[0]}"
            cases[name] = functools.partial(product, compiler, device, kernel)
judge.judge(judge.choose(cases, args, quick=7), lambda case: case(), args.jobs)
