"""llama.cpp's shaders compile with validators on, and Intel's and LLVM's tools accept the results.

Those that need another vendor's extension must name its capability instead. LLVM's tools take
longer to start than to work, so they get the shaders in batches.
"""

# example: xe_judge

import re
import struct
import tempfile
from pathlib import Path

import gcn
import judge
import xe

BATCH = 50
# An instruction as llvm-objdump lists it, and its words.
LISTED = re.compile(r"(?m)^\t([a-z].*?) *// [0-9A-F]+:((?: [0-9A-F]{8})+)")

parser = judge.options(__doc__)
parser.add_argument("--target", action="append", help="by default bmg and gfx900")
args = parser.parse_args()


def judge_code_objects(binaries: list[Path], folder: Path) -> None:
    """LLVM reads them without complaint, and assembles its listing to the same words."""
    gcn.complain("llvm-readelf-23", "--all", "--dyn-syms", *binaries)
    gcn.complain("llvm-objdump-23", "-j", ".rodata", "--disassemble-symbols=main.kd", *binaries)
    listing = judge.run("llvm-objdump-23", "-d", *binaries)
    if found := gcn.COMPLAINT.search(listing):
        raise judge.Failure(f"llvm-objdump says: {listing[found.start() :][:200]}")
    instructions = sorted(set(LISTED.findall(listing)))
    if listing.count("\ts_endpgm") < len(binaries) or not instructions:
        raise judge.Failure("llvm-objdump lists too little code")
    source, loose, code = (folder / name for name in ("all.s", "all.o", "all.code"))
    source.write_text("".join(f"{text}\n" for text, _ in instructions))
    judge.run(*gcn.MC, "-filetype=obj", source, "-o", loose)
    judge.run("llvm-objcopy-23", "-O", "binary", "-j", ".text", loose, code)
    theirs = struct.iter_unpack("<I", code.read_bytes())
    for text, words in instructions:
        if any((int(word, 16),) != next(theirs, None) for word in words.split()):
            raise judge.Failure(f"llvm-mc does not encode `{text}` as{words}")


def compile_or_refuse(module: Path, target: str, binary: Path) -> None:
    try:
        xe.compile_own(module, binary, target)
    except judge.Failure as failure:
        refused = "status 1:" in str(failure) and "needs a capability" in str(failure)
        if not (refused and module.parent.name == "vendor"):
            raise


def check(case: tuple[str, list[Path]]) -> None:
    target, modules = case
    faults = []
    with tempfile.TemporaryDirectory() as name:
        for module in modules:
            binary = Path(name, f"{module.stem}.bin")
            try:
                compile_or_refuse(module, target, binary)
                if target in xe.PLATFORMS and binary.exists():
                    xe.judge_own(binary, target)
            except judge.Failure as failure:
                faults.append(f"{module.stem}: {failure}")
        binaries = sorted(Path(name).glob("*.bin"))
        if faults:
            raise judge.Failure("\n".join(faults))
        if binaries and target not in xe.PLATFORMS:
            judge_code_objects(binaries, Path(name))


shaders = list(judge.choose(judge.modules("ggml"), args, quick=16).values())
cases = {
    f"{target}/{batch[0].parent.name}/{batch[0].stem} and on": (target, batch)
    for target in args.target or ["bmg", "gfx900"]
    for batch in (shaders[first : first + BATCH] for first in range(0, len(shaders), BATCH))
}
print(f"{len(shaders)} shaders for each target, in batches of {BATCH}")
judge.judge(cases, check, args.jobs)
