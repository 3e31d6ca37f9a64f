"""llvm-mc makes our gfx900 code again from its text, and LLVM's tools accept our code objects.

They are compiled with validators on, so they also pass both checkers.
"""

# example: gcn_tool

import tempfile
from pathlib import Path

import gcn
import judge

args = judge.options(__doc__).parse_args()


def check(module: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "ours"
        gcn.compile_without_images(module, "gfx900", binary)
        if binary.exists():
            gcn.judge_object(binary)


cases = judge.modules("apps") | dict(list(judge.modules("ggml", "plain").items())[::20])
judge.judge(judge.choose(cases, args, quick=4), check, args.jobs)
