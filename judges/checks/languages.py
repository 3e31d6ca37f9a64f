"""Our GLSL, WGSL and OpenCL C programs, which work each result out in two ways, find the two equal.

They cover what no outside suite at hand does: subgroups, collectives, matrices and pointers.
A program counts its checks in one word, and leaves the line of a failed one in the next.
"""

import re
from pathlib import Path

import judge

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()
FOLDER = judge.REPOSITORY / "judges/programs"


def check(path: Path) -> None:
    runs = re.findall(r"(?m)^// run: (.*)$", path.read_text())
    machines = [["-t", args.target], ["-t", "ir", "--no-optimize"]]
    if not runs:
        raise judge.Failure("no `// run:` line")
    for options in (machine + run.split() for machine in machines for run in runs):
        command = ["run", str(path), "--validate", "--arg", "out:u32:2", *options]
        checks, line = map(int, judge.run(judge.TREEPIE, *command).split()[:2])
        if line or not checks:
            raise judge.Failure(f"line {line} after {checks} checks, with {' '.join(options)}")


programs = {path.name: path for path in sorted(FOLDER.iterdir()) if path.suffix != ".h"}
judge.judge(judge.choose(programs, args, quick=2), check, args.jobs)
