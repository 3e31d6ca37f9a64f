"""Our Xe2 binaries load in Intel's runtime, and iga64 takes their code to text and back.

They are compiled with validators on, so they also pass both checkers at full strictness.
"""

# example: xe_judge

import tempfile
from pathlib import Path

import judge
import xe

PLATFORMS = {"bmg": "2", "lnl": "2", "ptl": "3"}

parser = judge.options(__doc__)
parser.add_argument("--target", choices=PLATFORMS, default="bmg")
args = parser.parse_args()


def check(module: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        binary, stem, text, again = (
            Path(folder) / name for name in ("ours", "code", "text", "again")
        )
        xe.compile_own(module, binary, args.target)
        judge.run("zebin-load", "-d", args.target, binary)
        xe.list_code(binary, stem)
        xe.compare_listing(stem, PLATFORMS[args.target])
        iga = "iga64", f"-p={PLATFORMS[args.target]}"
        judge.run(*iga, "-d", stem.with_suffix(".bin"), "-o", text)
        if warnings := judge.run("sh", "-c", '"$@" 2>&1', "sh", *iga, "-a", text, "-o", again):
            raise judge.Failure(f"iga64 warns: {warnings[:600]}")
        if again.read_bytes() != stem.with_suffix(".bin").read_bytes():
            raise judge.Failure("the code changed on its way through iga64")


judge.judge(judge.choose(xe.own_modules(), args, quick=15), check, args.jobs)
