"""Intel's runtime loads our binaries of CLBlast and hashcat, and iga64 reproduces their bytes."""

import tempfile
from pathlib import Path

import judge
import vendor_stats
from judge import Failure

IGA_PLATFORMS = {"bmg": "2", "lnl": "2", "ptl": "3"}

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg", choices=IGA_PLATFORMS)
args = parser.parse_args()


def reassemble(code: bytes, folder: Path) -> bytes:
    ours, text, theirs = (folder / name for name in ("ours.raw", "code.asm", "theirs.raw"))
    ours.write_bytes(code)
    platform = f"-p={IGA_PLATFORMS[args.target]}"
    judge.run("iga64", platform, "-d", ours, "-o", text)
    judge.run("iga64", platform, "-a", text, "-o", theirs)
    return theirs.read_bytes()


def check(module: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        binary = Path(name) / "ours.bin"
        judge.run(judge.TREEPIE, "compile", module, "-t", args.target, "--validate", "-o", binary)
        judge.run("zebin-load", "-d", args.target, binary)
        sections = vendor_stats.sections(binary).items()
        kernels = {section: code for section, code in sections if section.startswith(".text.")}
        if not kernels:
            raise Failure("the binary has no code")
        for section, code in kernels.items():
            if reassemble(code, Path(name)).rstrip(b"\0") != code.rstrip(b"\0"):
                raise Failure(f"iga64 gives other bytes for {section}")


modules = judge.modules("apps", "clblast", "hashcat")
judge.judge(judge.choose(modules, args, quick=4), check, args.jobs)
