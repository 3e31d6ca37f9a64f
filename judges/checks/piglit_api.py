"""piglit's tests of the OpenCL API pass, but for those of images and samplers."""

import re
from pathlib import Path

import judge
import piglit

LEFT_OUT = re.compile("image|sampler|interop|program-tester")

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()


def check(test: Path) -> None:
    piglit.run([test], {"TREEPIE_TARGET": args.target})


found = sorted((piglit.PIGLIT / "bin").glob("cl-*"))
tests = {path.name: path for path in found if not LEFT_OUT.search(path.name)}
judge.judge(judge.choose(tests, args, quick=20), check, args.jobs)
