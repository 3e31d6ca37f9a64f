"""All of llama.cpp's shaders compile with validators on, or name the vendor's feature they need."""

from pathlib import Path

import judge

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()


def check(path: Path) -> None:
    try:
        judge.run(judge.TREEPIE, "compile", path, "-t", args.target, "--validate", "--stats")
    except judge.Failure as failure:
        refused = "status 1:" in str(failure) and "needs a capability" in str(failure)
        if not (refused and path.parent.name == "vendor"):
            raise


judge.judge(judge.choose(judge.modules("ggml"), args, quick=40), check, args.jobs)
