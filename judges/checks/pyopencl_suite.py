"""pyopencl's own tests of the OpenCL API pass on our platform.

`--all` adds its tests of arrays and algorithms, which compile thousands of kernels.
"""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import judge

API = "test_wrapper or test_enqueue_copy"
# It gives XDG_CACHE_HOME a relative path, and then finds no cache there.
FAILS_ON_POCL = "test_xdg_cache_home"
QUICK = "event or sub_buffers or svm or link or binary"


def download(folder: Path) -> None:
    """The tests are only in the source package."""
    with tempfile.TemporaryDirectory() as name:
        sources, lists = Path(name) / "sources.list", Path(name) / "lists"
        lists.mkdir()
        binary_sources = Path("/etc/apt/sources.list").read_text()
        sources.write_text(re.sub(r"(?m)^deb ", "deb-src ", binary_sources))
        apt = [
            "apt-get",
            "-qq",
            f"-oDir::Etc::SourceList={sources}",
            f"-oDir::State::Lists={lists}",
        ]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "source", "--tar-only", "pyopencl"], cwd=name, check=True)
        with tarfile.open(next(Path(name).glob("*.orig.tar.*z"))) as archive:
            archive.extractall(folder, filter="data")


def tests() -> Path:
    return next(judge.fetched(judge.CACHE / "corpus/pyopencl", download).glob("*/test"))


parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
parser.add_argument("--all", action="store_true")
args = parser.parse_args()
filters = [f"not {FAILS_ON_POCL}", args.only, API * (not args.all), QUICK * args.quick]
selection = " and ".join(f"({words})" for words in filters if words)
settings = [
    f"OCL_ICD_VENDORS={judge.PLATFORM}",
    f"TREEPIE_TARGET={args.target}",
    "TREEPIE_VALIDATE=1",
]
pytest = ["pytest", "-q", "--tb=line", "--disable-warnings", "-pno:cacheprovider", "-k", selection]
# pyopencl keeps binaries between runs, which would hide a change of the compiler.
with tempfile.TemporaryDirectory() as cache:
    command = ["env", *settings, f"XDG_CACHE_HOME={cache}", *pytest]
    raise SystemExit(subprocess.run(command, cwd=tests()).returncode)
