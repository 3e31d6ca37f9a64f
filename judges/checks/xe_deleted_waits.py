"""The hazard checker objects when a wait is deleted from the vendors' code.

Each trial deletes one distance or one wait for a token. With the kernel chosen at random
first, the checker must object in 90% of the trials. The rates with every wait equally likely
are printed too: they weigh brw's large shaders more, and many of its waits repeat an earlier one.
"""

# example: xe_judge

import re
import sys

import judge
import xe

parser = judge.options(__doc__)
parser.add_argument("--count", type=int, default=1000, help="how many waits to delete")
parser.add_argument("--show", action="store_true", help="list the waits that go unnoticed")
args = parser.parse_args()
cases = judge.choose(xe.cheap(xe.vendor_code()) if args.quick else xe.vendor_code(), args, quick=12)


def rate(by: str, vendor: str = "") -> float:
    files = [path for name, paths in cases.items() if name.startswith(vendor) for path in paths()]
    *missed, summary = judge.run(xe.JUDGE, "delete-waits", str(args.count), by, *files).splitlines()
    print(*missed * args.show, f"{vendor or 'both'}, by {by}: {summary}", sep="\n")
    noticed, deleted, _ = map(int, re.findall(r"\d+", summary))
    return noticed / max(deleted, 1)


if not args.quick:
    for vendor in ("", "ocloc", "brw"):
        rate("wait", vendor)
# The few kernels of the quick share are no fair sample.
sys.exit(rate("kernel") < (0.8 if args.quick else 0.9))
