"""llvm-mc makes our gfx900 code again from its text, and LLVM's tools accept our code objects.

They are compiled with validators on, so they also pass both checkers.
"""

# example: gcn_tool

import subprocess
import tempfile
from pathlib import Path

import gcn
import judge

args = judge.options(__doc__).parse_args()


def check(module: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "ours"
        command = judge.TREEPIE, "compile", module, "-t", "gfx900", "--validate", "--keep-going"
        done = subprocess.run([*command, "-o", binary], capture_output=True, text=True)
        refusals = [
            line for line in done.stderr.splitlines() if line.startswith(("error", "treepie"))
        ]
        if done.returncode and not (refusals and all("image" in line for line in refusals)):
            raise judge.Failure(done.stderr[:600])
        if binary.exists():
            gcn.judge_object(binary)


cases = judge.modules("apps") | dict(list(judge.modules("ggml", "plain").items())[::20])
judge.judge(judge.choose(cases, args, quick=4), check, args.jobs)
