"""The application kernels compile for both targets from the LLVM IR that clang -O2 makes of them.

Each file takes one route in turn: clang 16, 19, 22 or 23 for one of the three triples, or opt -O2.
LLVM's tools then judge the code object for gfx900.
"""

# example: gcn_tool

import itertools
import tempfile
from pathlib import Path

import clangs
import gcn
import judge

parser = judge.options(__doc__)
parser.add_argument("--target", action="append", help="by default bmg and gfx900")
parser.add_argument("--every-route", action="store_true", help="each file takes them all")
args = parser.parse_args()


def check(case: tuple[tuple[str, Path], clangs.Route]) -> None:
    (_, module), route = case
    text = route.text(module.with_suffix(".cl"))
    for target in args.target or ["bmg", "gfx900"]:
        with tempfile.TemporaryDirectory() as folder:
            binary = Path(folder, "ours")
            gcn.compile_without_images(text, target, binary)
            if target == "gfx900" and binary.exists():
                gcn.judge_object(binary)


modules = judge.modules("apps").items()
in_turn = zip(modules, itertools.cycle(clangs.ROUTES), strict=False)
pairs = itertools.product(modules, clangs.ROUTES) if args.every_route else in_turn
cases = {f"{module[0]} by {route}": (module, route) for module, route in pairs}
judge.judge(judge.choose(cases, args, quick=3), check, args.jobs)
