"""Every clang whose LLVM IR we read, and the ways to make that text of OpenCL C."""

import hashlib
import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

import judge

# Debian unstable drops old versions, so these come from Debian 12, with the libraries it dropped.
OLD_VERSIONS = 16, 19
OLD_PACKAGES = "clang-{0} libclang-cpp{0} libllvm{0} libclang-common-{0}-dev libxml2 libicu72"
VERSIONS = *OLD_VERSIONS, 22, 23
TRIPLES = {
    "spir64": "spir64",
    "amdgcn": "amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib",
    "spirv64": "spirv64",
}
LANGUAGE = "-x cl -cl-std=CL1.2 -w -Wno-incompatible-pointer-types -fgnu89-inline"


def install_old(root: Path) -> None:
    mirror = judge.run("apt-get", "indextargets", "--format", "$(REPO_URI)").split()[0]
    packages = {name for number in OLD_VERSIONS for name in OLD_PACKAGES.format(number).split()}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "lists/partial").mkdir(parents=True)
        Path(folder, "old.list").write_text(f"deb {mirror} bookworm main\n")
        apt = f"apt-get -qq -o Dir::Etc={folder} -o Dir::Etc::SourceList=old.list"
        apt += " -o Dir::Etc::TrustedParts=/etc/apt/trusted.gpg.d -o APT::Sandbox::User=root"
        apt += f" -o Dir::State={folder} -o Dir::State::status=/dev/null -o Dir::Cache={folder}"
        judge.run("sh", "-c", f"cd {folder} && {apt} update && {apt} download {' '.join(packages)}")
        for package in Path(folder).glob("*.deb"):
            judge.run("dpkg", "-x", package, root)


def command(version: int) -> list[str]:
    if version not in OLD_VERSIONS:
        return [f"clang-{version}"]
    root = judge.fetched(judge.CACHE / "old-clangs", install_old)
    libraries = ":".join(map(str, root.glob("usr/lib/*-linux-gnu")))
    return ["env", f"LD_LIBRARY_PATH={libraries}", f"{root}/usr/lib/llvm-{version}/bin/clang"]


class Route(NamedTuple):
    version: int
    triple: str
    # `opt -O2` optimises the text, instead of clang.
    through_opt: bool = False

    def __str__(self) -> str:
        return f"clang-{self.version}-{self.triple}" + "-opt" * self.through_opt

    def launcher(self, folder: Path) -> Path:
        """A script that runs a command for which this is the only clang, and the only triple."""
        home = folder / str(self)
        home.mkdir()
        clang = " ".join(command(self.version))
        clang += f' "$@" -target {TRIPLES[self.triple]} -Qunused-arguments'
        scripts = {"clang": f"PATH=/usr/bin exec {clang}", "launch": f'PATH={home} exec "$@"'}
        for name, line in scripts.items():
            (home / name).write_text(f"#!/bin/sh\n{line}\n")
            (home / name).chmod(0o755)
        return home / "launch"

    def text(self, source: Path, *flags: str) -> Path:
        """A file of LLVM IR, which is made once and kept."""
        key = hashlib.sha256(source.read_bytes() + " ".join(flags).encode()).hexdigest()[:8]
        kept = judge.CACHE / "llvm-ir" / f"{source.stem}.{self}.{key}.ll"
        if kept.exists():
            return kept
        kept.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            made = Path(folder, "made.ll")
            words = f"-target {TRIPLES[self.triple]} {LANGUAGE} -O2 -S -emit-llvm".split()
            words += ["-Xclang", "-disable-llvm-passes"] * self.through_opt
            judge.run(*command(self.version), *words, *flags, source, "-o", made)
            if self.through_opt:
                judge.run("opt-23", "-O2", "-S", made, "-o", made)
            return made.rename(kept)


ROUTES = [Route(*pair) for pair in itertools.product(VERSIONS, TRIPLES)]
ROUTES += [Route(VERSIONS[-1], triple, through_opt=True) for triple in TRIPLES]
