"""piglit's OpenCL programs give their expected results, with validators on.

By default Treepie compiles them for bmg. With `--compiler vendor`, ocloc or clang
does, which judges the emulator alone.
"""

import itertools
import tempfile
from pathlib import Path

import clangs
import judge
import piglit

# Programs that cannot pass here, and the words with which each must fail instead.
OUTSIDE = "which has"
EXCEPTIONS = {
    # They launch more work-items than their buffers have elements.
    "execute/bswap": OUTSIDE,
    "execute/clz-optimizations": OUTSIDE,
    # They store more bytes than they allocate.
    "atomic/atomic_int64_cmpxchg-local": OUTSIDE,
    "execute/constant-load": OUTSIDE,
    "execute/pyrit-wpa-psk": OUTSIDE,
    # They need a device that reports OpenCL C 2.0, which takes pipes and device-side enqueue.
    "execute/load-hi16-generic": "skip",
    "execute/load-lo16-generic": "skip",
    "execute/non-entry-block-alloca": "skip",
    "execute/store-hi16-generic": "skip",
}

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
parser.add_argument("--compiler", choices=["treepie", "vendor"], default="treepie")
parser.add_argument("--llvm-ir", action="store_true", help="through each clang and triple in turn")
args = parser.parse_args()

if args.compiler == "vendor" and args.target == "gfx900":
    # The ROCm library's vstorea_half3 stores a fourth half, over what follows or past the end.
    for source in "float", "double":
        EXCEPTIONS[f"vstore/vstorea_half-{source}-global"] = "Error at half[7]"
        EXCEPTIONS[f"vstore/vstorea_half-{source}-private"] = "Error at half[4]"
        EXCEPTIONS[f"vstore/vstorea_half-{source}-local"] = OUTSIDE
    # They copy eight elements of seven, and LLVM's code stores the eighth in a vector's padding.
    for element in "long", "ulong", "double":
        EXCEPTIONS[f"vload/vload-{element}-private"] = OUTSIDE
elif args.compiler == "vendor":
    # It allows denormals to be flushed, expects halves to keep them, and ocloc flushes those too.
    EXCEPTIONS["execute/amdgcn-f16-inline-immediates"] = "Expecting 64 (0x40)"
settings = {"TREEPIE_TARGET": args.target, "TREEPIE_COMPILER": args.compiler}
cases = judge.choose(piglit.programs(), args, quick=40)
tester = piglit.PIGLIT / "bin/cl-program-tester"
with tempfile.TemporaryDirectory() as folder:
    commands = {name: [tester, path] for name, path in cases.items()}
    if args.llvm_ir:
        routes = [route for route in clangs.ROUTES if not route.through_opt]
        launchers = [route.launcher(Path(folder)) for route in routes]
        for command, launcher in zip(commands.values(), itertools.cycle(launchers), strict=False):
            command.insert(0, launcher)
    piglit.run_all(commands, settings, EXCEPTIONS, args.jobs)
