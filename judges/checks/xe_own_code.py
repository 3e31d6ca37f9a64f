"""Our Xe2 binaries load in Intel's runtime, and iga64 takes their code to text and back.

They are compiled with validators on, so they also pass both checkers at full strictness.
"""

# example: xe_judge

import tempfile
from pathlib import Path

import judge
import xe

parser = judge.options(__doc__)
parser.add_argument("--target", choices=xe.PLATFORMS, default="bmg")
args = parser.parse_args()
MATRIX_STEP = 10


def check(module: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "ours")
        xe.compile_own(module, binary, args.target)
        xe.judge_own(binary, args.target)


matrices = dict(list(judge.modules("ggml", "matrix").items())[::MATRIX_STEP])
judge.judge(judge.choose(xe.own_modules() | matrices, args, quick=15), check, args.jobs)
