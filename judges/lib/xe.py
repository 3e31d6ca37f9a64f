"""What the Xe2 checks share: the vendors' code for the corpus, and Intel's assembler."""

import functools
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import judge
from judge import Failure

JUDGE = judge.example("xe_judge")
# Mesa's share of the corpus is every tenth shader.
BRW_STEP = 10
EMPTY_SHADER = """#version 450
layout(local_size_x = 32) in;
void main() {}
"""
# iga64's name for each device's instruction set.
PLATFORMS = {"bmg": "2", "lnl": "2", "ptl": "3"}
# iga64 warns about the types of these in the code of Intel's own compiler as well.
VENDORS_TOO = re.compile(r"operand type combination.*\n.*\b(mach .*:ud|(mul|sel) .*:df)")
Binaries = Callable[[], list[Path]]


def ocloc_source(source: Path, binary: Path, device: str = "bmg", options: str = "") -> Path:
    flags = ["-q", "-exclude_ir", "-device", device, "-options", f"-cl-std=CL3.0 {options}"]
    output = ["-output_no_suffix", "-out_dir", str(binary.parent), "-output", binary.stem]
    judge.run("ocloc", "compile", "-file", source, *flags, *output)
    return binary.with_suffix(".bin")


def ocloc(part: str, name: str, module: Path, device: str = "bmg") -> list[Path]:
    """Intel's zebin for a module, built on first use."""
    suffix = "" if device == "bmg" else f".{device}"
    binary = judge.CACHE / "ocloc" / part / f"{name}{suffix}.bin"
    if not binary.exists():
        binary.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            flags = f"compile -q -spirv_input -device {device} -output_no_suffix -output k".split()
            judge.run("ocloc", *flags, "-file", module, "-out_dir", folder)
            shutil.move(Path(folder) / "k.bin", binary)
    return [binary]


def brw_dump(name: str, module: Path) -> list[Path]:
    folder = judge.CACHE / "brw" / name
    if not (folder / "stats.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        env = {"INTEL_SHADER_BIN_DUMP_PATH": str(folder)}
        (folder / "stats.json").write_text(judge.run("mesa-stats", "brw", module, env=env))
    return sorted(folder.glob("*.bin"))


@functools.cache
def driver_shaders() -> set[str]:
    """The dumps of Mesa's driver's own shaders, which it builds whatever it is asked for."""
    with tempfile.TemporaryDirectory() as folder:
        source, module = Path(folder) / "empty.comp", Path(folder) / "empty.spv"
        source.write_text(EMPTY_SHADER)
        judge.run("glslc", source, "-o", module)
        return {path.name for path in brw_dump("empty", module)}


def brw(module: Path) -> list[Path]:
    """Mesa's code for a shader: none if Mesa refuses it."""
    try:
        dumps = brw_dump(module.stem, module)
    except Failure as failure:
        print(f"Mesa refuses {module.stem}: {failure}")
        return []
    return [path for path in dumps if path.name not in driver_shaders()]


def vendor_code(device: str = "bmg") -> dict[str, Binaries]:
    """For each module that a vendor compiles, a function that gives the binaries.

    Mesa's are for bmg alone.
    """
    cases: dict[str, Binaries] = {}
    for part in ("piglit", "apps"):
        for name, module in judge.modules(part).items():
            cases[f"ocloc/{part}/{name}"] = functools.partial(ocloc, part, name, module, device)
    if device != "bmg":
        return cases
    for name, module in list(judge.modules("ggml", "plain").items())[::BRW_STEP]:
        cases[f"brw/{name}"] = functools.partial(brw, module)
    return cases


def cheap(cases: dict[str, Binaries]) -> dict[str, Binaries]:
    """Leaves out the modules that take Intel's compiler many seconds."""
    return {
        name: case
        for name, case in cases.items()
        if "hashcat" not in name and "darktable" not in name
    }


def own_modules() -> dict[str, Path]:
    """The modules that Treepie must compile: those without images."""
    piglit = {
        n: p for n, p in judge.modules("piglit").items() if "image" not in n and "sampler" not in n
    }
    shaders = dict(list(judge.modules("ggml", "plain").items())[::BRW_STEP])
    return piglit | judge.modules("apps", "clblast", "hashcat") | shaders


def list_code(binary: Path, stem: Path) -> None:
    """Writes STEM.bin, .asm and .zebin, and checks that the binary survives our text."""
    judge.run(JUDGE, "list", binary, stem)


def compare_listing(stem: Path, platform: str = "2") -> tuple[int, int]:
    """Our listing is iga64's. Returns the instructions, and those with bits that text cannot show.

    iga64 also comments on bfn and on image messages, where we say nothing.
    """
    theirs = judge.run("iga64", f"-p={platform}", "-d", stem.with_suffix(".bin"))
    ours = stem.with_suffix(".asm").read_text()
    their_lines, our_lines = theirs.rstrip().splitlines(), ours.splitlines()
    for their_line, our_line in zip(their_lines, our_lines, strict=False):
        shown = our_line.partition("// hidden bits")[0].rstrip()
        expected = their_line if "//" in shown else their_line.partition("//")[0]
        if shown != expected.rstrip():
            raise Failure(f"iga64 prints\n{their_line}\nwhere we print\n{our_line}")
    if len(their_lines) != len(our_lines):
        raise Failure(f"iga64 prints {len(their_lines)} lines, and we print {len(our_lines)}")
    return sum(not line.endswith(":") for line in our_lines), ours.count("// hidden bits")


def compile_own(module: Path, binary: Path, target: str = "bmg") -> None:
    judge.run(judge.TREEPIE, "compile", module, "-t", target, "--validate", "-o", binary)


def forms(*files: Path) -> dict[str, str]:
    """Each instruction form in the binaries, with its count and an example."""
    return dict(line.split("\t", 1) for line in judge.run(JUDGE, "forms", *files).splitlines())


def judge_own(binary: Path, target: str) -> None:
    """Intel's runtime loads it, and iga64 takes its code to our text and back to our bytes."""
    judge.run("zebin-load", "-d", target, binary)
    with tempfile.TemporaryDirectory() as folder:
        stem, again = Path(folder, "code"), Path(folder, "again")
        list_code(binary, stem)
        compare_listing(stem, PLATFORMS[target])
        # That showed our listing to be iga64's own.
        iga = "iga64", f"-p={PLATFORMS[target]}", "-Wtypes", "-a", stem.with_suffix(".asm")
        said = judge.run("sh", "-c", '"$@" 2>&1', "sh", *iga, "-o", again)
        for warning in re.findall(r"warning: .*\n.*", said):
            if not VENDORS_TOO.search(warning):
                raise Failure(f"iga64 says {warning}")
        if again.read_bytes() != stem.with_suffix(".bin").read_bytes():
            raise Failure("the code changed on its way through iga64")
