"""piglit's tests of the OpenCL API pass, but for images, samplers and the listed exceptions."""

import re
from pathlib import Path

import judge
import piglit

LEFT_OUT = re.compile("image|sampler|interop|program-tester")
# Tests that end otherwise, and how. Only the one that needs a sampler passes on PoCL.
EXCEPTIONS = {
    # piglit warns of every query that is newer than itself.
    "cl-api-get-device-info": "warn",
    # It asks for clIcdGetPlatformIDsKHR, which the ICD loader does not hand out.
    "cl-api-get-extension-function-address-for-platform": "fail",
    # It wants work_group_size_hint back, which our binaries do not keep.
    "cl-api-get-kernel-info": "fail",
    # Its kernel takes a sampler.
    "cl-api-set-kernel-arg": "fail",
    # Its sub-buffer starts below the alignment that OpenCL demands of every device.
    "cl-custom-use-sub-buffer-in-kernel": "fail",
}

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()


def check(test: Path) -> None:
    piglit.run([test], {"TREEPIE_TARGET": args.target}, EXCEPTIONS.get(test.name, "pass"))


found = sorted((piglit.PIGLIT / "bin").glob("cl-*"))
tests = {path.name: path for path in found if not LEFT_OUT.search(path.name)}
judge.judge(judge.choose(tests, args, quick=20), check, args.jobs)
