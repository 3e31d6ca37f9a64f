"""Intel's and Mesa's Xe2 code prints as in iga64, reassembles, and passes both checkers.

The code is ocloc's for every OpenCL module of the corpus, and brw's for a tenth of the plain
shaders. Intel's runtime must also load each of ocloc's zebins as we write it anew, apart from
those with images: without a GPU it refuses the originals of those too.
"""

# example: xe_judge

import sys
import tempfile
from pathlib import Path

import judge
import xe

parser = judge.options(__doc__)
parser.add_argument("--target", choices=xe.PLATFORMS, default="bmg", help="others lack brw's code")
parser.add_argument("--step", type=int, default=1, metavar="N", help="take every Nth module")
args = parser.parse_args()
counts: dict[str, list[tuple[int, int]]] = {"ocloc": [], "brw": []}


def check(binaries: xe.Binaries) -> None:
    for binary in binaries():
        vendor = "ocloc" if binary.read_bytes().startswith(b"\x7fELF") else "brw"
        with tempfile.TemporaryDirectory() as folder:
            stem = Path(folder) / "code"
            xe.list_code(binary, stem)
            counts[vendor].append(xe.compare_listing(stem, xe.PLATFORMS[args.target]))
            if vendor == "ocloc" and b"bindless" not in binary.read_bytes():
                judge.run("zebin-load", "-d", args.target, stem.with_suffix(".zebin"))
        if findings := judge.run(xe.JUDGE, "check", binary):
            raise judge.Failure(findings[:600])


cases = xe.vendor_code(args.target)
cases = dict(list((xe.cheap(cases) if args.quick else cases).items())[:: args.step])
judge.judge(judge.choose(cases, args, quick=12), check, args.jobs)
for vendor, rows in counts.items():
    total, hidden = (sum(row[column] for row in rows) for column in (0, 1))
    print(f"{vendor}: {len(rows)} binaries, {total} instructions, {hidden} with hidden bits")
    if not rows and not args.only and (vendor == "ocloc" or args.target == "bmg"):
        sys.exit(f"{vendor} gave no code")
