"""Our assembler gives the words that spirv-as gives, on the disassembly of the corpus."""

# example: assemble

import tempfile
from pathlib import Path

import judge

HEADER_BYTES = 20
args = judge.options(__doc__).parse_args()


def check(module: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        text, ours, theirs = (Path(folder, name) for name in ("text", "ours", "theirs"))
        judge.run("spirv-dis", module, "-o", text)
        judge.run("spirv-as", text, "-o", theirs)
        judge.run(judge.example("assemble"), text, ours)
        if ours.read_bytes()[HEADER_BYTES:] != theirs.read_bytes()[HEADER_BYTES:]:
            raise judge.Failure("the words differ")


modules = judge.modules("piglit") | judge.modules("ggml", "plain", "matrix")
judge.judge(judge.choose(modules, args, quick=30), check, args.jobs)
