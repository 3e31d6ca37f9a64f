"""LLVM's gfx900 code for the corpus passes our checkers, which notice when a wait is deleted.

It also survives our assembler. LLVM follows every volatile access with a wait that guards no
register, and that the machine code gives no reason for. So the share that must be noticed is that
of all the waits which LLVM emits once `volatile` is defined away.
"""

# example: gcn_tool

import re
import sys
from pathlib import Path

import gcn
import judge
import vendor_stats

LEAST_NOTICED = 0.9

parser = judge.options(__doc__)
parser.add_argument("--missed", action="store_true", help="list the waits that went unnoticed")
args = parser.parse_args()
folder = judge.CACHE / "vendor" / "gfx900"
folder.mkdir(parents=True, exist_ok=True)
as_written: list[str] = []
without_volatile: list[str] = []


def deletions(module: Path, suffix: str, *flags: str) -> list[str]:
    binary = folder / f"{module.parent.name}_{module.stem}{suffix}.hsaco"
    if not binary.exists():
        judge.run(*vendor_stats.amd_command(module, binary), *flags)
    gcn.judge_object(binary, is_ours=False)
    return [f"{line} in {binary.stem}" for line in gcn.tool("waits", binary).splitlines()]


def check(module: Path) -> None:
    lines = deletions(module, "")
    as_written.extend(lines)
    if b"volatile" in module.with_suffix(".cl").read_bytes():
        lines = deletions(module, ".plain", "-Dvolatile=")
    without_volatile.extend(lines)


def share(lines: list[str], what: str) -> float:
    noticed = sum(line.startswith("noticed") for line in lines)
    print(f"{noticed} of {len(lines)} deleted waits were noticed {what}")
    return noticed / len(lines)


cases = judge.modules("piglit") | ({} if args.quick else judge.modules("apps", "clblast"))
# The ROCm device libraries have no printf, and our table has no image instructions.
cases = {name: path for name, path in cases.items() if not re.search("printf|image|sampler", name)}
judge.judge(judge.choose(cases, args, quick=8), check, args.jobs)
if args.missed:
    print(*(line for line in without_volatile if line.startswith("missed")), sep="\n")
share(as_written, "in the programs as they are")
sys.exit(share(without_volatile, "without `volatile`") < LEAST_NOTICED)
