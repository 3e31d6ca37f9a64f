"""piglit's OpenCL programs give their expected results, with validators on.

By default Treepie compiles them for bmg. With `--compiler vendor`, ocloc or clang
does, which judges the emulator alone.
"""

import judge
import piglit

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
parser.add_argument("--compiler", choices=["treepie", "vendor"], default="treepie")
args = parser.parse_args()

settings = {"TREEPIE_TARGET": args.target, "TREEPIE_COMPILER": args.compiler}
cases = judge.choose(piglit.programs(), args, quick=40)
judge.judge(cases, lambda path: piglit.run_program(path, settings), args.jobs)
