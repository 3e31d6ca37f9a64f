"""Our notes, limits, register counts and fences for each Intel device are those of Intel's tools.

`xe_vendor_code --target` and `piglit_programs --target --compiler vendor` hold the encodings, the
rules and the emulator to ocloc's code for the same devices.
"""

# example: xe_judge

import json
import re
import struct
import tempfile
from collections.abc import Callable
from pathlib import Path

import judge
import xe

PROBES = judge.REPOSITORY / "judges/hosts/device_probes.cl"
# The product, the core and the IP version.
NAMING_NOTES = 1, 2, 6
# These run Intel's runtime with no GPU, as in zebin-load.c.
NO_GPU = {
    "NEOReadDebugKeys": "1",
    "SetCommandStreamReceiver": "1",
    "UseAubStream": "0",
    "UseExternalAllocatorForSshAndDsh": "0",
    "HardwareInfoOverride": "2x4x8",
    "NEO_CACHE_PERSISTENT": "0",
    "OCL_ICD_VENDORS": "intel.icd",
}


def same(what: str, ours: object, theirs: object) -> None:
    if ours != theirs or not ours:
        raise judge.Failure(f"{what}: ours {ours}, Intel's {theirs}")


def both(device: str, folder: Path, *defines: str) -> tuple[Path, Path]:
    """Our binary for the probes, and ocloc's."""
    flags = ["-t", device, "--cl-std", "CL3.0", "--validate", *defines]
    judge.run(judge.TREEPIE, "compile", PROBES, *flags, "-o", folder / "ours")
    return folder / "ours", xe.ocloc_source(PROBES, folder / "theirs", device, " ".join(defines))


def notes(binary: Path) -> list[bytes]:
    starts = (struct.pack("<III8s", 8, 4, kind, b"IntelGT") for kind in NAMING_NOTES)
    return [binary.read_bytes().partition(start)[2][:4] for start in starts]


def numbers(binary: Path, key: str) -> list[int]:
    return [int(found) for found in re.findall(rf"{key}: +(\d+)".encode(), binary.read_bytes())]


def limits(device: str, _: Path) -> None:
    ours = json.loads(judge.run(xe.JUDGE, "device", device))
    said = judge.run("clinfo", "--raw", env=NO_GPU | {"ProductFamilyOverride": device})
    theirs = {name: int(value) for name, value in re.findall(r"CL_DEVICE_(\w+) +(\d+)\n", said)}
    most = max(threads for _, threads in ours.pop("threads"))
    for name, value in (ours | {"NUM_THREADS_PER_EU_INTEL": most}).items():
        same(name, value, theirs.get(name))


def registers(device: str, folder: Path) -> None:
    """ocloc's counts have our numbers of threads, and we use no count that it does not."""
    ours, usual = both(device, folder)
    large = xe.ocloc_source(PROBES, folder / "large", device, "-cl-intel-256-GRF-per-thread")
    table = dict(json.loads(judge.run(xe.JUDGE, "device", device))["threads"])
    theirs: dict[int, int] = {}
    for binary in usual, large:
        theirs |= zip(numbers(binary, "grf_count"), numbers(binary, "eu_thread_count"), strict=True)
    same("threads by registers", {count: table.get(count) for count in theirs}, theirs)
    used = set(numbers(ours, "grf_count"))
    same("register counts", used, used & set(theirs))
    xe.judge_own(ours, device)
    print(f"{device}: we use {sorted(used)} registers, and ocloc {sorted(theirs)}")


def fence(order: str, scope: str) -> Callable[[str, Path], None]:
    def check(device: str, folder: Path) -> None:
        defines = f"-DORDER=memory_order_{order}", f"-DSCOPE=memory_scope_{scope}"
        binaries = both(device, folder, *defines)
        listings = (judge.run(judge.TREEPIE, "disasm", binary) for binary in binaries)
        same("fences", *(re.findall(r"fence\.ugm\S+", listing) for listing in listings))
        same("notes", *map(notes, binaries))
        if not all(notes(binaries[0])):
            raise judge.Failure("a note is missing")

    return check


def run(case: tuple[Callable[[str, Path], None], str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        case[0](case[1], Path(folder))


args = judge.options(__doc__).parse_args()
checks = {
    "release": fence("release", "device"),
    "limits": limits,
    "registers": registers,
    "acquire": fence("acquire", "device"),
    "both": fence("acq_rel", "device"),
    "group": fence("acq_rel", "work_group"),
}
cases = {
    f"{device}/{name}": (check, device) for device in xe.PLATFORMS for name, check in checks.items()
}
judge.judge(judge.choose(cases, args, quick=len(xe.PLATFORMS)), run, args.jobs)
