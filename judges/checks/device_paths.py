"""`--device` drives Intel's runtime without a GPU, and stand-ins for OpenCL and HIP, rightly.

Intel's runtime goes as far as the launch. The stand-ins execute, in our emulator.
"""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import judge
from judge import REPOSITORY, TREEPIE, Failure

args = judge.options(__doc__).parse_args()
COLLATZ = [REPOSITORY / "examples/collatz.wgsl", "--global=4", "--arg=inout:u32[1,6,7,27]"]
LOADER = "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1"
# The settings of tools/zebin-load.c.
INTEL_WITHOUT_GPU = {
    "NEOReadDebugKeys": "1",
    "SetCommandStreamReceiver": "1",
    "UseAubStream": "0",
    "UseExternalAllocatorForSshAndDsh": "0",
    "ProductFamilyOverride": "bmg",
    "HardwareInfoOverride": "2x4x8",
    "NEO_CACHE_PERSISTENT": "0",
    "OCL_ICD_VENDORS": "intel.icd",
}


def expect(wanted: str, env: dict[str, str], *command: object) -> None:
    words = ["env", *(f"{k}={v}" for k, v in env.items()), TREEPIE, *command, "--device"]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=60)
    if wanted not in done.stdout + done.stderr:
        raise Failure(f"expected `{wanted}`, got: {(done.stdout + done.stderr)[-400:]}")


def computes(env: dict[str, str], target: str) -> None:
    expect("0 8 16 111\n", env, "run", *COLLATZ, "-t", target)
    expect(
        "1 passed, 0 failed", env, "test", REPOSITORY / "examples/prefix_sum.amber", "-t", target
    )
    expect(" passed, 0 failed", env, "selfcheck")


def intel_enqueues() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # The library in front has the loader's name, so it must refer to the loader by path.
        by_path, shared = f"{folder}/by_path.so", ["gcc", "-shared", "-fPIC", "-Wl,--no-as-needed"]
        judge.run(*shared, f"-Wl,-soname,{LOADER}", "-xc", "/dev/null", "-o", by_path)
        source = REPOSITORY / "judges/hosts/stop_at_wait.c"
        judge.run(*shared, source, by_path, "-o", f"{folder}/libOpenCL.so.1")
        env = INTEL_WITHOUT_GPU | {"LD_LIBRARY_PATH": folder}
        expect("the kernel is enqueued", env, "run", *COLLATZ)


def hip_stand_in() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, library = (
            REPOSITORY / "judges/hosts/hip_stand_in.c",
            Path(folder) / "libamdhip64.so",
        )
        flags = [f"-I{REPOSITORY}/crates/capi/include", f"-L{judge.BUILD}", "-ltreepie_capi"]
        judge.run("gcc", "-Wall", "-Werror", "-shared", "-fPIC", source, *flags, "-o", library)
        computes({"LD_LIBRARY_PATH": f"{folder}:{judge.BUILD}"}, "gfx900")


ours = {"OCL_ICD_VENDORS": str(judge.PLATFORM)}
cases: dict[str, Callable[[], None]] = {
    "opencl/stand-in": partial(
        computes, ours | {"TREEPIE_DEVICE_PLATFORM": "Treepie", "TREEPIE_TARGET": "lnl"}, "lnl"
    ),
    "opencl/absent": partial(expect, "install Intel's compute runtime", ours, "run", *COLLATZ),
    "intel/enqueues": intel_enqueues,
    "intel/other-target": partial(
        expect, "load a binary for ptl", INTEL_WITHOUT_GPU, "run", *COLLATZ, "-tptl"
    ),
    "hip/stand-in": hip_stand_in,
    "hip/absent": partial(expect, "install AMD's HIP runtime", {}, "run", *COLLATZ, "-tgfx900"),
}
judge.judge(judge.choose(cases, args, quick=len(cases)), lambda case: case(), args.jobs)
