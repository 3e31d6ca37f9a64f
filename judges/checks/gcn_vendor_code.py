"""LLVM's gfx900 code for the corpus passes our checkers and survives our assembler.

Waits are deleted one at a time. The checker must notice each that stands between a load and its
use. The share of all that it notices is only reported.
"""

# example: gcn_tool

import re
import sys
from pathlib import Path

import gcn
import judge
import vendor_stats

args = judge.options(__doc__).parse_args()
folder = judge.CACHE / "vendor" / "gfx900"
folder.mkdir(parents=True, exist_ok=True)
deleted: list[list[int]] = []


def check(module: Path) -> None:
    binary = folder / f"{module.parent.name}_{module.stem}.hsaco"
    if not binary.exists():
        judge.run(*vendor_stats.amd_command(module, binary))
    gcn.judge_object(binary)
    deleted.append([int(count) for count in gcn.tool("waits", binary).split()])


cases = judge.modules("piglit") | ({} if args.quick else judge.modules("apps", "clblast"))
# The ROCm device libraries have no printf, and our table has no image instructions.
cases = {name: path for name, path in cases.items() if not re.search("printf|image|sampler", name)}
judge.judge(judge.choose(cases, args, quick=8), check, args.jobs)
tried, noticed, plainly_missed = map(sum, zip(*deleted, strict=True))
print(f"{noticed} of {tried} deleted waits were noticed; {plainly_missed} plainly needed were not")
sys.exit(plainly_missed > 0 or noticed == 0)
