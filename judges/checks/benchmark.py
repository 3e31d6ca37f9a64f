"""Treepie meets its goals for compile time, code quality, memory and the emulator's speed.

docs/performance.md defines the figures. A run fails if two compilers' code gives different
results; only a run of everything also fails if a goal is missed.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import judge
from bench import emulator, executed, growth, memory, page, static
from bench.figures import MACHINES, Findings, Setup

SECTIONS: dict[str, Callable[[Setup], Findings]] = {
    **{vendor: partial(static.measure, vendor) for vendor in static.CONTESTS},
    "executed": executed.measure,
    "growth": growth.measure,
    "memory": memory.measure,
    "emulator": emulator.measure,
}
COMPARATIVE = [*static.CONTESTS, "executed"]

parser = judge.options(__doc__)
add = parser.add_argument
add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; all by default")
add("--sample", type=int, default=1, metavar="N", help="take every Nth file of ggml and piglit")
add("--target", choices=MACHINES, help="for the sections that would take both")
add("--worst", type=int, default=5, metavar="N", help="list the N worst of each kind")
add("--repeat", type=int, default=1, metavar="N", help="count the quickest of N compilations")
add("--against", type=Path, metavar="FOLDER", help="compare with the `treepie` there instead")
add("--fresh", action="store_true", help="time the peers now, not from the cache")
add("--publish", action="store_true", help="measure everything afresh, and write the docs")
args = parser.parse_args()
if unknown := set(args.sections) - set(SECTIONS):
    parser.error(f"no section named {unknown.pop()}")
if min(args.sample, args.repeat) < 1:
    parser.error("--sample and --repeat start at 1")
is_partial = args.sections or args.quick or args.only or args.target or args.against
if args.publish:
    if is_partial:
        parser.error("--publish needs every section, target and compiler")
    args.fresh = True

setup, everything, failed = Setup(args), Findings(), False
for section in args.sections or (COMPARATIVE if args.against else SECTIONS):
    try:
        found = SECTIONS[section](setup)
    except judge.Failure as failure:
        print(f"FAIL {section}: {failure}", flush=True)
        failed = True
        continue
    for table in found.tables:
        if table.rows and not args.quick:
            print(f"\n{table.title}\n{table.markdown()}", end="", flush=True)
    everything.figures += found.figures
    everything.tables += found.tables
for figure in everything.figures if args.against else []:
    figure.goal = None
print(f"\n{page.summary(everything.figures).markdown()}", end="")
if args.publish and not failed:
    page.publish(everything, args.sample)
missed = not is_partial and any(figure.is_missed() for figure in everything.figures)
sys.exit(failed or missed or not everything.figures)
