"""piglit's tests of the OpenCL API pass, but for images, samplers and the listed exceptions."""

import re

import judge
import piglit

LEFT_OUT = re.compile("image|sampler|interop|program-tester")
# Tests that end otherwise, and how. None of them passes on PoCL.
EXCEPTIONS = {
    # piglit warns of every query that is newer than itself.
    "cl-api-get-device-info": "warn",
    # It asks for clIcdGetPlatformIDsKHR, which the ICD loader does not hand out.
    "cl-api-get-extension-function-address-for-platform": "clIcdGetPlatformIDsKHR",
    # Its sub-buffer starts below the alignment that OpenCL demands of every device.
    "cl-custom-use-sub-buffer-in-kernel": "clCreateSubBuffer() failed",
}

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()

found = sorted((piglit.PIGLIT / "bin").glob("cl-*"))
tests = {path.name: [path] for path in found if not LEFT_OUT.search(path.name)}
chosen = judge.choose(tests, args, quick=20)
piglit.run_all(chosen, {"TREEPIE_TARGET": args.target}, EXCEPTIONS, args.jobs)
