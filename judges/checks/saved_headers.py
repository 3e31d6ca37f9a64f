"""A header gives the same code and the same messages in every form that people save it in.

The outside compilers read headers themselves, so this needs the real ones.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import judge

args = judge.options(__doc__).parse_args()
GLSL = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "my files/größe.h" // a comment
#if 0
#include "missing.h"
#endif
layout(binding = 0) buffer B { int b; };
void main() { b = outer(b); }
"""
OPENCL_C = """#define HEADER "my files/größe.h"
#include HEADER
kernel void k(global int *b) { *b = outer(*b); }
"""
SOURCES = {
    "glslc": ("k.comp", GLSL),
    "glslangValidator": ("k.comp", GLSL),
    "clang": ("k.cl", OPENCL_C),
}
HEADERS = {
    "my files/größe.h": """#ifndef OUTER
#define OUTER
#include "inner.h"
int outer(int x) { return inner(x) ^ 77; }
#endif
""",
    "my files/inner.h": """#include "../my files/größe.h"
#include <far.h>
int inner(int x) { return x * FACTOR; }
""",
    "elsewhere/far.h": "// größe\n#ifndef FACTOR\n#define FACTOR 12345\n#endif\n",
}
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be"]


def outcomes(tool: str, encoding: str | None) -> list[str]:
    """The code, and the message for a mistake in a header."""
    name, source = SOURCES[tool]
    with tempfile.TemporaryDirectory() as folder:
        for path, text in HEADERS.items():
            marked = "\ufeff" + text.replace("\n", "\r\n")
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_bytes(marked.encode(encoding) if encoding else text.encode())
        Path(folder, name).write_text(source)
        env = dict(os.environ)
        if tool != "clang":
            Path(folder, tool).symlink_to(shutil.which(tool) or tool)
            env["PATH"] = folder
        command = [str(judge.TREEPIE), "disasm", name, "-Ielsewhere"]
        good, bad = (
            subprocess.run(command + more, cwd=folder, env=env, capture_output=True, text=True)
            for more in ([], ["-DFACTOR=unknown"])
        )
    if good.returncode or "inner.h:3:" not in bad.stderr:
        raise judge.Failure(good.stderr or f"the mistake has no place: {bad.stderr}")
    return [good.stdout, bad.stderr.replace("./", "").splitlines()[0]]


def check(case: tuple[str, str]) -> None:
    saved, clean = outcomes(*case), outcomes(case[0], None)
    if saved != clean:
        raise judge.Failure(f"{saved} is not {clean}")


cases = {f"{tool} {encoding}": (tool, encoding) for tool in SOURCES for encoding in ENCODINGS}
judge.judge(cases, check, args.jobs)
