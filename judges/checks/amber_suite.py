"""Khronos's and Google's compute tests in Amber's script forms pass under `treepie test`.

The scripts are other people's, and are not in this repository. They are looked for in the folder
that TREEPIE_AMBER names, or else in `shared/amber` beside the repository.
"""

import os
import sys
from pathlib import Path

import judge

parser = judge.options(__doc__)
parser.add_argument("--target", action="append", help="by default ir, bmg and gfx900")
args = parser.parse_args()

folder = Path(os.environ.get("TREEPIE_AMBER", judge.REPOSITORY.parent / "shared/amber"))
if not folder.is_dir():
    sys.exit(f"there are no Amber scripts at {folder}: set TREEPIE_AMBER")
cases = {
    f"{target}/{path.relative_to(folder)}": (target, path)
    for target in args.target or ["ir", "bmg", "gfx900"]
    for path in sorted(folder.rglob("*.amber"))
}
judge.judge(
    judge.choose(cases, args, quick=30),
    lambda case: judge.run(judge.TREEPIE, "test", "--validate", "-t", *case),
    args.jobs,
)
