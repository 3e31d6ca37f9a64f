"""LLVM IR gives the right results: from every clang and triple, and where llc runs our tests.

The OpenCL C programs check themselves, as in `languages`. The tests in tests/kernels/llvm that llc
can compile must print with its code what they expect of ours.
"""

import functools
import itertools
import re
import tempfile
from pathlib import Path

import clangs
import gcn
import judge

args = judge.options(__doc__).parse_args()


def program(source: Path, route: clangs.Route) -> None:
    text = route.text(source, "-cl-std=CL2.0")
    for run, target in itertools.product(re.findall(r"// run: (.*)", source.read_text()), TARGETS):
        launch = re.sub(r"--cl-std \S+", "", f"-t {target} --validate --arg out:u32:2 {run}")
        checks, line = map(int, judge.run(judge.TREEPIE, "run", text, *launch.split()).split()[:2])
        if line or not checks:
            raise judge.Failure(f"line {line} after {checks} checks, with {launch}")


def test(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        binary = gcn.llc(path, Path(folder, "theirs"))
        for run in path.read_text().split("; run:")[1:]:
            if expected := " ".join(re.findall(r"; expect:(.*)", run)).split():
                launch = " ".join([run.partition("\n")[0], *re.findall(r"; and:(.*)", run)]).split()
                found = judge.run(judge.TREEPIE, "run", binary, *launch).split()
                if found != expected:
                    raise judge.Failure(f"with {' '.join(launch)}: {' '.join(found)}")


TARGETS = "bmg", "gfx900"
sources = sorted((judge.REPOSITORY / "judges/programs").glob("*.cl"))
cases = {
    f"{source.name} by {route}": functools.partial(program, source, route)
    for source, route in itertools.product(sources, clangs.ROUTES)
}
for path in sorted((judge.REPOSITORY / "tests/kernels/llvm").glob("*.ll")):
    if "; Not for llc:" not in path.read_text():
        cases[path.name] = functools.partial(test, path)
judge.judge(judge.choose(cases, args, quick=5), lambda case: case(), args.jobs)
