"""C programs build against the installed C API and run, and compiling leaks nothing."""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import judge
from judge import REPOSITORY, Failure

args = judge.options(__doc__).parse_args()


def build_and_run(prefix: Path, source: str, static: bool, *arguments: str) -> str:
    search = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    query = ["pkg-config", "--cflags", "--libs", *["--static"] * static, "treepie"]
    flags = judge.run(*query, env=search).split()
    if static:
        flags[flags.index("-ltreepie_capi")] = "-l:libtreepie_capi.a"
    program = prefix / f"{Path(source).stem}-{static}"
    judge.run("gcc", "-Wall", "-Wextra", "-Werror", REPOSITORY / source, *flags, "-o", program)
    return judge.run(
        program, *arguments, env={} if static else {"LD_LIBRARY_PATH": f"{prefix}/lib"}
    )


def example(static: bool, prefix: Path) -> None:
    printed = build_and_run(prefix, "examples/embed.c", static)
    if printed != "scale(data): 3 6 9 12\n":
        raise Failure(f"it printed {printed}")


def many_kernels(prefix: Path) -> None:
    count = "1000" if args.quick else "10000"
    print(build_and_run(prefix, "judges/hosts/many_kernels.c", False, count), end="")


def symbols(library: str, scope: str, prefix: Path) -> None:
    listing = judge.run("nm", scope, "--defined-only", "-j", prefix / "lib" / library)
    declared = re.findall(r"(treepie_\w+)\(", (prefix / "include/treepie.h").read_text())
    if differing := sorted(set(listing.split()) ^ set(declared)):
        raise Failure(f"the library and the header differ in {differing[:5]}")


cases: dict[str, Callable[[Path], None]] = {
    "example/shared": partial(example, False),
    "example/static": partial(example, True),
    "many_kernels": many_kernels,
    "symbols/shared": partial(symbols, "libtreepie_capi.so", "--dynamic"),
    "symbols/static": partial(symbols, "libtreepie_capi.a", "--extern-only"),
}
with tempfile.TemporaryDirectory() as folder:
    judge.run(REPOSITORY / "crates/capi/install", folder, judge.BUILD)
    chosen = judge.choose(cases, args, quick=len(cases))
    judge.judge(chosen, lambda case: case(Path(folder)), args.jobs)
