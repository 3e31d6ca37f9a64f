"""Random kernels give the interpreter's results on every target.

The full run takes an hour of CPU time, and `--quick` a minute. Failures are shrunk to tests.
"""

# example: hunt

import subprocess
import sys

import judge

parser = judge.options(__doc__)
parser.add_argument("--seeds", help="FIRST..END")
args = parser.parse_args()
seeds = args.seeds or ("0..4000" if args.quick else "0..200000")
kept = judge.CACHE / "random_kernels"
status = subprocess.run([judge.example("hunt"), seeds, kept]).returncode
if status:
    sys.exit(f"the reduced kernels are in {kept}")
