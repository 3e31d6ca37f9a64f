"""Our Xe2 binaries load in Intel's runtime, and iga64 takes their code to text and back.

They are compiled with validators on, so they also pass both checkers at full strictness.
"""

# example: xe_judge

import re
import tempfile
from pathlib import Path

import judge
import xe

PLATFORMS = {"bmg": "2", "lnl": "2", "ptl": "3"}
# iga64 warns about the types of these in the code of Intel's own compiler as well.
VENDORS_TOO = re.compile(r"operand type combination.*\n.*\b(mach .*:ud|(mul|sel) .*:df)")

parser = judge.options(__doc__)
parser.add_argument("--target", choices=PLATFORMS, default="bmg")
args = parser.parse_args()
MATRIX_STEP = 10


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
        said = judge.run("sh", "-c", '"$@" 2>&1', "sh", *iga, "-Wtypes", "-a", text, "-o", again)
        for warning in re.findall(r"warning: .*\n.*", said):
            if not VENDORS_TOO.search(warning):
                raise judge.Failure(f"iga64 says {warning}")
        if again.read_bytes() != stem.with_suffix(".bin").read_bytes():
            raise judge.Failure("the code changed on its way through iga64")


matrices = dict(list(judge.modules("ggml", "matrix").items())[::MATRIX_STEP])
judge.judge(judge.choose(xe.own_modules() | matrices, args, quick=15), check, args.jobs)
