"""Oclgrind, which Debian unstable lacks, unpacked from Debian 12 into the cache on first use."""

import re
import tempfile
from pathlib import Path

import judge

RELEASE = "bookworm"
LIBRARIES = "usr/lib/x86_64-linux-gnu"


def unpack(root: Path) -> None:
    """With lists and a status file of its own, apt leaves the tools' root as it is."""
    mirror = re.findall(r"\w+://\S+", Path("/etc/apt/sources.list").read_text())[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists").mkdir()
        (folder / "partial").mkdir()
        (folder / "status").touch()
        (folder / "sources").write_text(f"deb {mirror} {RELEASE} main\n")
        settings = {
            "Etc::SourceList": folder / "sources",
            "Etc::SourceParts": folder / "partial",
            "State::Lists": folder / "lists",
            "State::Status": folder / "status",
            "Cache": folder,
            "Cache::Archives": folder,
        }
        apt = ["apt-get", "-qq", *(f"-oDir::{key}={path}" for key, path in settings.items())]
        judge.run(*apt, "update")
        judge.run(*apt, "install", "--download-only", "--no-install-recommends", "oclgrind")
        for package in folder.glob("*.deb"):
            judge.run("dpkg", "-x", package, root)


def environment() -> dict[str, str]:
    """Selects its platform. The root's own libraries come first, and Debian 12's fill the gaps."""
    root = judge.fetched(judge.CACHE / "oclgrind", unpack)
    return {
        "OCL_ICD_VENDORS": str(next(root.rglob("liboclgrind-rt-icd.so"))),
        "OCLGRIND_PCH_DIR": str(next(root.rglob("*.pch")).parent),
        "LD_LIBRARY_PATH": f"/{LIBRARIES}:{root / LIBRARIES}:{root}/{LIBRARIES[4:]}",
    }
