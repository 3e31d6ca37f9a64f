"""The emulator gets numpy's results from ocloc's binaries.

The kernels cover what piglit leaves out: exact division, subgroups, stack calls, matrices,
CLBlast's Xgemm, and hashcat's m17400_s08, which spills.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import judge
from judge import Failure

Array = NDArray[Any]

args = judge.options(__doc__).parse_args()
HOSTS = judge.REPOSITORY / "judges/hosts"
ITEMS, GROUP, LANES = 4096, 64, 16
GRID = f"--global {ITEMS} --local {GROUP}"
folder = tempfile.TemporaryDirectory()
rng = np.random.default_rng(1)
np.seterr(all="ignore")


def binary(source: Path, options: str = "") -> Path:
    language = "-cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt"
    reading = ["-spirv_input"] if source.suffix == ".spv" else ["-options", f"{language} {options}"]
    place = tempfile.mkdtemp(dir=folder.name)
    output = ["-output_no_suffix", "-out_dir", place, "-output", "kernel"]
    judge.run("ocloc", "compile", "-q", "-device", "bmg", "-file", source, *reading, *output)
    return Path(place, "kernel.bin")


def run(program: Path, kernel: str, flags: str, arguments: list[Array | str]) -> str:
    """Each array is a buffer, and is updated in place."""
    with tempfile.TemporaryDirectory() as name:
        arrays = {f"{name}/{i}.npy": a for i, a in enumerate(arguments) if not isinstance(a, str)}
        for path, array in arrays.items():
            np.save(path, array)
        paths = (f"inout:{path}={path}" for path in arrays)
        given = [f"--arg={a if isinstance(a, str) else next(paths)}" for a in arguments]
        printed = judge.run(judge.TREEPIE, "run", program, "-k", kernel, *flags.split(), *given)
        for path, array in arrays.items():
            array[...] = np.load(path)
    return printed


def compare(got: Array, wanted: Array) -> None:
    signs_differ = np.signbit(got) != np.signbit(wanted)
    wrong = np.argwhere(((got != wanted) | signs_differ) & ~(np.isnan(got) & np.isnan(wanted)))
    if len(wrong):
        first = tuple(wrong[0])
        raise Failure(f"{len(wrong)} differ; at {wrong[0]} it is {got[first]}, not {wanted[first]}")


def expect(kernel: str, wanted: Array, *inputs: Array, grid: str = GRID) -> None:
    for program, strictness in product(features, ("", "--check-undefined")):
        out = np.zeros_like(wanted)
        run(program, kernel, f"{grid} {strictness}", [*inputs, out])
        compare(out, wanted)


def integers(size: int) -> Array:
    """Of every length, and never zero."""
    bits = np.frombuffer(rng.bytes(size * ITEMS), f"u{size}")
    shortened: Array = bits >> rng.integers(0, 8 * size, ITEMS).astype(bits.dtype)
    return np.where(shortened, shortened, 1)


def floats(size: int) -> Array:
    """Any bits at all, with many denormals and every pair of special values."""
    bits = np.frombuffer(rng.bytes(size * ITEMS), f"u{size}")
    values: Array = np.where(rng.random(ITEMS) < 1 / 4, integers(size), bits).view(f"f{size}")
    values[: ITEMS // 8] = rng.choice([0, -0.0, 1, -3, np.inf, -np.inf, np.nan], ITEMS // 8)
    return values


def small(dtype: str, *shape: int) -> Array:
    """Whole numbers, which keep every sum exact."""
    return rng.integers(-3, 4, shape).astype(dtype)


def xgemm(module: str, dtype: str, scalar: str) -> None:
    m, n, k = 128, 64, 64
    a, b, c = small(dtype, k, m), small(dtype, k, n), small(dtype, n, m)
    wanted = 2 * b.T @ a + c + 0
    sizes = [f"i32:{size}" for size in (m, n, k)]
    arguments: list[Array | str] = [*sizes, f"{scalar}:2", f"{scalar}:1", a, b, c, "i32:0", "i32:0"]
    grid = f"--global {m // 4},{n // 8} --local 16,8"
    run(binary(judge.corpus("apps") / "clblast" / module), "Xgemm", grid, arguments)
    compare(c, wanted)


def planted_digest() -> None:
    source = judge.corpus("apps") / "hashcat/m17400_a3-optimized.cl"
    platform = {"OCL_ICD_VENDORS": str(judge.PLATFORM), "TREEPIE_COMPILER": "vendor"}
    judge.run(
        "python3", HOSTS / "planted_digest.py", source, env=platform | {"PYOPENCL_NO_CACHE": "1"}
    )


def printing() -> None:
    printed = run(features[0], "print", "--global 1", [np.array([7], "u4")])
    if printed != "7 and 0.500000,7.000000\n":
        raise Failure(f"it printed {printed!r}")


variants = ["", "-cl-opt-disable", "-cl-intel-256-GRF-per-thread"][: 1 if args.quick else None]
features = [binary(HOSTS / "machine_features.cl", options) for options in variants]
x, y = integers(4), integers(4)
fibonacci = np.array([0, 1, 1, 2, 3, 5, 8, 13, 21], "u4")
shuffled = np.take_along_axis(x.reshape(-1, LANES), y.reshape(-1, LANES) % LANES, 1)
near_ties = (1 + rng.integers(0, 1 << 11, ITEMS) / 2**11) + small("f8", ITEMS) / 2**40
terms, indices = small("f4", ITEMS // 2, 2), x[:GROUP] % 9000
left, right = small("f2", 8, 32), small("f2", 16, 32)
signed, unsigned = small("i1", 8, 64), small("u1", 16, 64)
one_group, one_subgroup = (f"--global {size} --local {size}" for size in (GROUP, LANES))

cases: dict[str, Callable[[], None]] = {
    "narrow_f64": partial(expect, "narrow_f64", near_ties.astype("f2"), near_ties),
    "shuffle_lanes": partial(expect, "shuffle_lanes", shuffled, x, y),
    "scan_lanes": partial(expect, "scan_lanes", x.reshape(-1, LANES).cumsum(1, "u4"), x),
    "scan_group": partial(expect, "scan_group", x.reshape(-1, GROUP).cumsum(1, "u4"), x),
    "sum_floats": partial(expect, "sum_floats", terms.sum(0), terms),
    "recurse": partial(expect, "recurse", fibonacci[x % 9], x),
    "large_private": partial(
        expect, "large_private", np.arange(GROUP, dtype="u4") + 7, indices, grid=one_group
    ),
    "matrix_f16": partial(
        expect,
        "matrix_f16",
        left[:, :16].astype("f4") @ right[:, 16:] + 1,
        left,
        right,
        grid=one_subgroup,
    ),
    "matrix_i8": partial(
        expect,
        "matrix_i8",
        signed[:, 32:].astype("i4") @ unsigned[:, :32].T + 1,
        signed,
        unsigned,
        grid=one_subgroup,
    ),
    "print": printing,
    "xgemm/f16": partial(xgemm, "hgemm.spv", "f2", "f32"),
    "xgemm/f32": partial(xgemm, "sgemm.spv", "f4", "f32"),
    "xgemm/f64": partial(xgemm, "dgemm.spv", "f8", "f64"),
}
for size in 4, 8:
    a, b, m, n = floats(size), floats(size), integers(size), integers(size)
    for kernel, wanted, inputs in (
        (f"divide_f{8 * size}", a / b, (a, b)),
        (f"root_f{8 * size}", np.sqrt(a), (a,)),
        (f"divide_u{8 * size}", m // n, (m, n)),
    ):
        cases[kernel] = partial(expect, kernel, wanted, *inputs)
if not args.quick:
    cases["digest"] = planted_digest
judge.judge(judge.choose(cases, args, quick=len(cases)), lambda case: case(), args.jobs)
