"""Reports name the right line of flawed OpenCL C and GLSL, in our code and in the vendors'.

On each kernel's mended twin they name nothing. Asking for a report does not change the code.
"""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

import judge
from judge import Failure

args = judge.options(__doc__).parse_args()


def programs(*options: str | Path) -> list[dict[str, Any]]:
    return list(json.loads(judge.run(judge.TREEPIE, "report", "--json", *options))["programs"])


def check(case: tuple[Path, str]) -> None:
    """Each `finds: KIND` stands on the line to be named. A kind with a `?` may be found too."""
    path, target = case
    text = path.read_text()
    marks = {
        (kind, number)
        for number, line in enumerate(text.splitlines(), 1)
        for kind in line.partition(" finds: ")[2].split()
    }
    optional = {kind[:-1] for kind, _ in marks if kind.endswith("?")}
    wanted = {mark for mark in marks if not mark[0].endswith("?")}
    launch = "".join(re.findall(r" run: (.*)", text)).split()
    is_opencl = path.suffix == ".cl"
    flawed, mended = (["-kflawed"], ["-kmended"]) if is_opencl else ([], ["-DMENDED"])
    against = ["--against=vendor"] * is_opencl

    for which, expected, ignored in (flawed, wanted, optional), (mended, set(), set()):
        for program in programs(path, "-t", target, *which, *launch, *against):
            findings = program["kernels"][0]["findings"]
            found = {(it["kind"], it["line"]) for it in findings if it["kind"] not in ignored}
            if found != expected:
                raise Failure(f"{program['file']} {which}: found {found}, not {expected}")
            if text not in (source["text"] for source in program["sources"]):
                raise Failure(f"{program['file']} lacks its source")

    with tempfile.NamedTemporaryFile(suffix=".bin") as binary:
        judge.run(judge.TREEPIE, "compile", path, "-t", target, *flawed, "-o", binary.name)
        both = programs(path, "-t", target, *flawed, "--against", binary.name)
    traced, plain = ([row["text"] for row in it["kernels"][0]["code"]] for it in both)
    if traced != plain:
        raise Failure("the report's code is not what `compile` gives")


folder = judge.REPOSITORY / "tests/reports"
paths = sorted([*folder.glob("*.cl"), *folder.glob("*.comp")])
cases = {f"{path.name}/{target}": (path, target) for target in ("bmg", "gfx900") for path in paths}
judge.judge(judge.choose(cases, args, quick=2), check, args.jobs)
