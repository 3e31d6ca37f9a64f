"""Make, Ninja, a terminal and `man` each take the command as their users expect."""

import os
import pty
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import judge
from judge import TREEPIE, Failure

args = judge.options(__doc__).parse_args()
COMPILE = f"{TREEPIE} compile k.cl -o k.bin --depfile k.d"
RECIPES = {
    "make": ("Makefile", f"k.bin:\n\t{COMPILE}\n-include k.d\n"),
    "ninja": ("build.ninja", f"rule k\n  command = {COMPILE}\n  depfile = k.d\nbuild k.bin: k\n"),
}
ENDLESS = "kernel @k(%p: buffer) {\n loop {\n store(global volatile) %p, 0, 1\n }\n}\n"


def write_kernel(folder: Path, value: int) -> None:
    (folder / "k.cl").write_text('#include "a b.h"\nkernel void k(global int *x) { *x = VALUE; }')
    (folder / "a b.h").write_text(f"#define VALUE {value}")


def follows_headers(tool: str, folder: Path) -> None:
    name, recipe = RECIPES[tool]
    (folder / name).write_text(recipe)
    write_kernel(folder, 1)

    def builds() -> bool:
        return COMPILE in judge.run(tool, "-C", folder)

    outcomes = [builds(), builds()]
    later = (folder / "k.bin").stat().st_mtime + 2
    os.utime(folder / "a b.h", (later, later))
    if [*outcomes, builds()] != [True, False, True]:
        raise Failure("it does not build at first, rest, and build again after a header's change")


def reproducible(folder: Path) -> None:
    """Two copies of a tree, built with other threads and other temporary folders."""
    (first := folder / "first").mkdir()
    write_kernel(first, 1)
    shutil.copy(judge.corpus("apps") / "clblast/sgemm.spv", first)
    shutil.copytree(first, second := folder / "second copy")
    for target in "bmg", "gfx900":
        for tree, jobs in (first, "-j1"), (second, "-j7"):
            command = [str(TREEPIE), "compile", "k.cl", "sgemm.spv", "-t", target, jobs]
            judge.run("env", "-C", tree, f"TMPDIR={tree}", *command)
        for name in "k.bin", "sgemm.bin":
            if (first / name).read_bytes() != (second / name).read_bytes():
                raise Failure(f"{name} differs on {target}")


def on_terminal(until: str, *words: str | Path, colour: bool = True) -> str:
    """What the command writes to a terminal, up to a pattern or its end."""
    ours, its = pty.openpty()
    env = {"TERM": "xterm"} | ({} if colour else {"NO_COLOR": "1"})
    with subprocess.Popen([TREEPIE, *words], stdout=its, stderr=its, env=env) as process:
        os.close(its)
        said = ""
        try:
            while not re.search(until, said):
                said += os.read(ours, 4096).decode()
        except OSError:
            pass
        process.kill()
    os.close(ours)
    return said


def progress(folder: Path) -> None:
    (path := folder / "k.tir").write_text(ENDLESS)
    bar = r"\[ +\] 0/3 work-groups"
    said = on_terminal(bar, "run", path, "--global=3", "--local=1", "--arg=out:u32:1", "-j1")
    if not re.search(bar, said):
        raise Failure(f"a long run shows no bar: {said}")


def colour(folder: Path) -> None:
    for words in ["compile", str(folder / "absent.spv")], ["--help"]:
        seen = ["\x1b[" in on_terminal("(?!)", *words, colour=wish) for wish in (True, False)]
        if seen != [True, False]:
            raise Failure(f"`{words[0]}` has colour {seen} without and with NO_COLOR")


def manual(folder: Path) -> None:
    (page := folder / "treepie.1").write_text(judge.run(TREEPIE, "man"))
    shown = subprocess.run(
        ["groff", "-man", "-Tascii", "-ww", page], capture_output=True, text=True
    )
    if shown.returncode or shown.stderr or "treepie disasm kernel.bin" not in shown.stdout:
        raise Failure(f"groff does not show it: {shown.stderr[:400]}")
    (script := folder / "treepie.bash").write_text(judge.run(TREEPIE, "completions", "bash"))
    judge.run("bash", "-n", script)


def check(case: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        case(Path(folder))


cases: dict[str, Callable[[Path], None]] = {
    **{tool: partial(follows_headers, tool) for tool in RECIPES},
    **{case.__name__: case for case in (reproducible, progress, colour, manual)},
}
judge.judge(judge.choose(cases, args, quick=len(cases)), check, args.jobs)
