"""Kernels and programs of real applications compute the right results.

CLBlast's Xgemm must give numpy's product, through `treepie run` and through Debian's library.
hashcat's m17400_s08 must find a planted digest, also when it is forced to spill.
"""

import json
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import judge
from judge import Failure

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()
PLATFORM = {
    "OCL_ICD_VENDORS": str(judge.PLATFORM),
    "TREEPIE_TARGET": args.target,
    "TREEPIE_VALIDATE": "1",
    "PYOPENCL_NO_CACHE": "1",
}
HOSTS = judge.REPOSITORY / "judges/hosts"
STARVED_REGISTERS = "64"


def xgemm(module: str, bits: int) -> None:
    """The corpus fixes the tiles at 64 x 64 x 32, for groups of 16 x 8."""
    m, n, k, alpha, beta = 128, 64, 64, 2, -1
    # Small whole numbers keep every sum exact, even in half precision.
    rng = np.random.default_rng(1)
    a, b, c = (rng.integers(-3, 4, s).astype(f"f{bits // 8}") for s in ((k, m), (k, n), (n, m)))
    scalar = f"f{max(bits, 32)}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label, array in ("a", a), ("b", b), ("c", c):
            np.save(folder / label, array)
        arguments = [f"i32:{m}", f"i32:{n}", f"i32:{k}", f"{scalar}:{alpha}", f"{scalar}:{beta}"]
        arguments += [f"in:{name}/a.npy", f"in:{name}/b.npy", f"inout:{name}/c.npy={name}/c.npy"]
        arguments += ["i32:0", "i32:0"]
        source = judge.corpus("apps") / "clblast" / module
        launch = f"-k Xgemm -t {args.target} --validate --global {m // 4},{n // 8} --local 16,8"
        judge.run(judge.TREEPIE, "run", source, *launch.split(), *(f"--arg={x}" for x in arguments))
        wrong = np.argwhere(np.load(folder / "c.npy") != alpha * b.T @ a + beta * c)
    if len(wrong):
        raise Failure(f"{len(wrong)} elements differ from numpy's, first at {wrong[0]}")


def planted_digest(starved: bool) -> None:
    source = judge.corpus("apps") / "hashcat/m17400_a3-optimized.cl"
    limit = {"TREEPIE_MAX_REGISTERS": STARVED_REGISTERS} if starved else {}
    if starved:
        flags = f"-k m17400_s08 -t {args.target} --max-registers {STARVED_REGISTERS} --stats"
        stats = judge.run(judge.TREEPIE, "compile", source.with_suffix(".spv"), *flags.split())
        if not json.loads(stats)["spill_bytes"]:
            raise Failure(f"it does not spill with {STARVED_REGISTERS} registers")
    judge.run("python3", HOSTS / "planted_digest.py", source, env=PLATFORM | limit)


def host(*command: str | Path) -> None:
    judge.run(*command, env=PLATFORM)


def clinfo() -> None:
    report = judge.run("clinfo", env=PLATFORM)
    if errors := re.findall(r"<.*error.*>|.*BUILD_LOG.*", report):
        raise Failure(errors[0])
    if f"Treepie {args.target} emulator" not in report:
        raise Failure("the device is not listed")


def clpeak() -> None:
    command = ["clpeak", "-i", "1", "--compute-sp", "-tn", "float"]
    report = judge.run(*command, env=PLATFORM)
    if not re.search(r"float\s*:\s*\d", report):
        raise Failure(f"it gives no figure: {report[-300:]}")


examples = judge.REPOSITORY / "examples"
cases: dict[str, Callable[[], None]] = {
    "xgemm/f32": partial(xgemm, "sgemm.spv", 32),
    "xgemm/f16": partial(xgemm, "hgemm.spv", 16),
    "xgemm/f64": partial(xgemm, "dgemm.spv", 64),
    "xgemm/source": partial(xgemm, "sgemm.cl", 32),
    "digest/plain": partial(planted_digest, False),
    "digest/spilling": partial(planted_digest, True),
    "clblast/sgemm": partial(host, "python3", HOSTS / "clblast_gemm.py", "32"),
    "clblast/hgemm": partial(host, "python3", HOSTS / "clblast_gemm.py", "16"),
    "clinfo": clinfo,
    "platform": partial(host, "python3", HOSTS / "platform_features.py"),
    "allowed races": partial(host, "env", "TREEPIE_ALLOW_RACES=1", "python3", HOSTS / "racing.py"),
    "advertised": partial(host, "python3", HOSTS / "advertised.py"),
    "example/saxpy": partial(host, "python3", examples / "saxpy.py"),
    "example/amber": partial(
        host, judge.TREEPIE, "test", examples / "prefix_sum.amber", "-t", args.target
    ),
}
if not args.quick:
    cases["clpeak"] = clpeak
judge.judge(judge.choose(cases, args, quick=len(cases)), lambda case: case(), args.jobs)
