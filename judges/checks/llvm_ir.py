"""The application kernels compile from the LLVM IR that clang -O2 makes of them.

Each file goes through one clang and one of its targets, in turn. A kernel that takes an image
or a sampler is refused by name, and no other is.
"""

import itertools
import re
import subprocess
import tempfile
from pathlib import Path

import judge
from judge import Failure

CLANGS = ["clang-22", "clang-23"]
TRIPLES = [["spir64"], ["amdgcn-amd-amdhsa", "-mcpu=gfx900", "-nogpulib"], ["spirv64"]]
FLAGS = "-x cl -cl-std=CL1.2 -w -Wno-incompatible-pointer-types -fgnu89-inline -O2 -S -emit-llvm"
ABOUT_IMAGES = re.compile(r"image|sampler", re.IGNORECASE)

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()


def compiles(case: tuple[Path, tuple[str, list[str]]]) -> None:
    module, (clang, triple) = case
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "module.ll")
        judge.run(clang, "-target", *triple, *FLAGS.split(), module.with_suffix(".cl"), "-o", text)
        flags = f"-t {args.target} --validate --keep-going -j1 -o {folder}/out.bin".split()
        done = subprocess.run([judge.TREEPIE, "compile", text, *flags], capture_output=True)
    errors = [line for line in done.stderr.decode().splitlines() if "module.ll" in line]
    unexplained = [line for line in errors if not ABOUT_IMAGES.search(line)]
    if unexplained or done.returncode not in (0, 1) or done.returncode and not errors:
        raise Failure(
            f"{clang} for {triple[0]}: {(unexplained or [done.stderr.decode()[:400]])[0]}"
        )


modules = judge.modules("apps")
routes = itertools.cycle(itertools.product(CLANGS, TRIPLES))
cases = dict(zip(modules, zip(modules.values(), routes, strict=False), strict=False))
judge.judge(judge.choose(cases, args, quick=6), compiles, args.jobs)
