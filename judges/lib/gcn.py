"""LLVM's tools as judges of a gfx900 code object."""

import re
import subprocess
import tempfile
from pathlib import Path

import judge

MC = ("llvm-mc-23", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900")
LLC = "llc-23", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-amdhsa-code-object-version=5"
# The tools exit with 0 on damaged files, and only say so.
COMPLAINT = re.compile(r"Invalid AMDGPU|description data|error decoding|warning:|\.long|<unknown>")


def tool(*arguments: str | Path) -> str:
    return judge.run(judge.example("gcn_tool"), *arguments)


def llc(source: Path, binary: Path, *objects: Path) -> Path:
    """A code object of LLVM's code for a text, linked with any other objects."""
    loose = binary.with_suffix(".llc.o")
    judge.run(*LLC, "-filetype=obj", source, "-o", loose)
    judge.run("ld.lld-23", "-shared", loose, *objects, "-o", binary)
    return binary


def compile_without_images(module: Path, target: str, binary: Path) -> None:
    """A kernel that takes an image or a sampler may be refused by name, and no other."""
    flags = "-t", target, "--validate", "--keep-going", "-j1"
    done = subprocess.run(
        [judge.TREEPIE, "compile", module, *flags, "-o", binary], capture_output=True, text=True
    )
    said = [line for line in done.stderr.splitlines() if module.name in line]
    unexplained = [
        line for line in said if not re.search("(?i)image|sampler", line.split(module.name)[-1])
    ]
    if unexplained or done.returncode not in (0, 1) or done.returncode and not said:
        raise judge.Failure(f"for {target}: {(unexplained or [done.stderr])[0][:400]}")


def complain(*command: str | Path) -> None:
    said = judge.run("sh", "-c", '"$@" 2>&1', "sh", *command)
    if found := COMPLAINT.search(said):
        raise judge.Failure(f"{command[0]} says: {said[found.start() :][:200]}")


def code(text: str) -> list[str]:
    """The instructions of a disassembly, without the names of data, which a linker may change."""
    lines = re.findall(r"(?m)^\t[a-z].*", text)
    return [re.sub(r"\S+@rel32\S+", "address", line) for line in lines]


def descriptors(text: str) -> list[str]:
    return re.findall(r"(?m)^\t\t\.amdhsa_.*", text) + text.partition(".amdgpu_metadata")[2].split()


def judge_object(binary: Path, is_ours: bool = True) -> None:
    """It breaks no rule, llvm-mc makes it again from its text, and LLVM's tools accept ours."""
    if violations := tool("check", binary):
        raise judge.Failure(violations[:600])
    text = tool("disasm", binary)
    with tempfile.TemporaryDirectory() as folder:
        source, loose, theirs, ours = (Path(folder) / name for name in ("k.s", "k.o", "a", "b"))
        source.write_text(text)
        judge.run(*MC, "-filetype=obj", source, "-o", loose)
        judge.run("ld.lld-23", "-shared", loose, "-o", theirs)
        tool("asm", source, ours)
        for made in loose, theirs, ours:
            again = tool("disasm", made)
            if (code(again), descriptors(again)) != (code(text), descriptors(text)):
                raise judge.Failure(f"the code changed on its way through {made.name}")
        # llvm-objdump refuses a descriptor of LLVM's own that data without a name follows.
        for made in [binary] * is_ours + [ours]:
            complain("llvm-readelf-23", "--all", "--dyn-syms", made)
            complain("llvm-objdump-23", "-d", made)
            kernels = ",".join(re.findall(r"\.symbol: !str '(.*)'", text))
            complain("llvm-objdump-23", "-j", ".rodata", f"--disassemble-symbols={kernels}", made)
