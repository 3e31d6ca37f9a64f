"""Every math function keeps its error limit, with the hardware's approximations disturbed.

Kernels in OpenCL C and GLSL go through `treepie run`, and their results are compared with glibc's
113-bit functions. `--write` puts the worst errors into docs/accuracy.md.
"""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import judge
import math_reference
import opencl_c
from math_reference import Array, Kind

KINDS: dict[str, Kind] = {"half": np.float16, "float": np.float32, "double": np.float64}
HYPERBOLIC = ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]
CALLS = {
    "divide": "x[i] / y[i]",
    "fract": "fract(x[i], &whole)",
    "modf": "modf(x[i], &whole)",
    "frexp": "frexp(x[i], &exponent)",
}
# These can lie closer to a tie than the reference resolves, so the host's own rounding decides.
EXACTLY_ROUNDED: dict[str, np.ufunc] = {"divide": np.divide, "sqrt": np.sqrt}
GROUP = 256
PAGE = judge.REPOSITORY / "docs/accuracy.md"
TABLE_START = "<!-- The command writes all that follows. -->\n"


@dataclass(frozen=True)
class Case:
    name: str
    operands: str
    width: str
    limit: float
    span: float
    glsl: bool = False

    def __str__(self) -> str:
        return f"{self.name}/{self.width}" + "/glsl" * self.glsl

    def source(self) -> str:
        if self.glsl:
            return f"""#version 450
                #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
                layout(local_size_x = {GROUP}) in;
                layout(binding = 0) buffer Out {{ float16_t results[]; }};
                layout(binding = 1) buffer In {{ float16_t x[]; }};
                void main() {{
                    results[gl_GlobalInvocationID.x] = {self.name}(x[gl_GlobalInvocationID.x]);
                }}"""
        kind, second = self.width, {"x": "", "xy": self.width, "xn": "int"}[self.operands]
        call = CALLS.get(self.name, f"{self.name}(x[i]{', y[i]' if second else ''})")
        return f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void k(global {kind} *results, global {kind} *x
                    {f", global {second} *y" if second else ""}) {{
                size_t i = get_global_id(0);
                {kind} whole;
                int exponent;
                results[i] = {call};
            }}"""


def all_cases() -> list[Case]:
    lines = (judge.REPOSITORY / "crates/builtins/tests/limits.txt").read_text().splitlines()
    cases = []
    for name, operands, *limits, span in (line.split() for line in lines if line[0] != "#"):
        for width, text in zip(KINDS, limits, strict=True):
            limit = math.inf if text == "-" else float(text)
            for glsl in [False, True] if name in HYPERBOLIC and width == "half" else [False]:
                cases.append(Case(name, operands, width, limit, float(span), glsl))
    return cases


def module(case: Case, folder: Path) -> Path:
    source, spv = folder / ("k.comp" if case.glsl else "k.cl"), folder / "k.spv"
    source.write_text(case.source())
    if case.glsl:
        judge.run("glslc", "--target-env=vulkan1.2", source, "-o", spv)
    elif not opencl_c.to_spirv(source, spv, []):
        raise judge.Failure("clang refused the kernel")
    return spv


def results_on(target: str, spv: Path, inputs: list[Array]) -> Array:
    count, out = len(inputs[0]), spv.with_name("out")
    padded = count + -count % GROUP
    arguments = ["--arg", f"out:u8:{padded * inputs[0].itemsize}={out}"]
    for at, values in enumerate(inputs):
        np.resize(values, padded).tofile(spv.with_name(f"in{at}"))
        arguments += ["--arg", f"in:{spv.with_name(f'in{at}')}"]
    sizes = [f"--global={padded}", f"--local={GROUP}", "--jobs=1"]
    judge.run(judge.TREEPIE, "run", spv, "-t", target, "--disturb-math=1", *sizes, *arguments)
    return np.fromfile(out, inputs[0].dtype)[:count]


def check(case: Case) -> None:
    kind, failures, known = KINDS[case.width], [], edges[case.width]
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        x, y = math_reference.operands_for(case.name, case.operands, kind, case.span, count, known)
        exact = reference.values(case.name, case.operands, x, y)
        # Below -2 lgamma has zeros, where only an absolute error can be kept.
        least_scale = (x < -2) * 1.0 if case.name == "lgamma" else 0
        spv = module(case, Path(folder))
        known_errors: dict[bytes, Array] = {}
        for target in targets:
            results = results_on(target, spv, [x, y][: len(case.operands)])
            bits = np.where(np.isnan(results), kind("nan"), results).tobytes()
            if bits not in known_errors:
                if known_errors and args.verbose:
                    print(f"{case}: {target} gives other bits than the targets before it")
                known_errors[bits] = math_reference.errors(results, exact, least_scale)
            errors = known_errors[bits]
            if case.limit == 0.5 and case.name in EXACTLY_ROUNDED:
                nearest = EXACTLY_ROUNDED[case.name](*[x, y][: len(case.operands)])
                errors = np.where((results == nearest) | np.isnan(nearest), errors, np.inf)
            at = int(errors.argmax())
            worst[case, target] = errors[at]
            operands = ", ".join(float(values[at]).hex() for values in [x, y][: len(case.operands)])
            said = (
                f"{errors[at]:.3f} ULP on {target} at {operands}: {results[at]} for {exact[at]!s}"
            )
            if errors[at] > case.limit or math.isinf(errors[at]):
                failures.append(said)
            elif args.verbose:
                print(f"{case}: {said}", flush=True)
    if failures:
        raise judge.Failure("; ".join(failures))


def table() -> str:
    def cell(case: Case) -> str:
        digits = 3 if case.limit < 1 else 2
        each = [f"{round(worst[case, target], digits):g}" for target in targets]
        limit = "none" if math.isinf(case.limit) else f"{case.limit:g}"
        return f"{' / '.join(each if len(set(each)) > 1 else each[:1])} | {limit}"

    rows: dict[str, list[str]] = {}
    for case in cases.values():
        rows.setdefault(f"`{case.name}`" + " (GLSL)" * case.glsl, []).append(cell(case))
    lines = [
        f"\nTargets: {' / '.join(targets)}. Equal figures stand once.\n",
        "| Function | " + " | ".join(f"{width} | limit" for width in KINDS) + " |",
        "|---" * (1 + 2 * len(KINDS)) + "|",
    ]
    return "\n".join(lines + [f"| {name} | {' | '.join(row)} |" for name, row in rows.items()])


parser = judge.options(__doc__)
parser.add_argument("--targets", default="ir,bmg,gfx900", help="separated by commas")
parser.add_argument("--count", type=int, default=1_000_000, help="seeded inputs for each function")
parser.add_argument("--verbose", action="store_true", help="print each worst error")
parser.add_argument("--write", action="store_true", help="rewrite the table of docs/accuracy.md")
args = parser.parse_args()
if args.write and (args.quick or args.only):
    parser.error("--write needs every function")
targets, count = args.targets.split(","), 5000 if args.quick else args.count
cases = judge.choose({str(case): case for case in all_cases()}, args, quick=14)
worst: dict[tuple[Case, str], float] = {}
with tempfile.TemporaryDirectory() as tools, np.errstate(all="ignore"):
    reference = math_reference.Reference(Path(tools))
    edges = {width: math_reference.edges(kind) for width, kind in KINDS.items()}
judge.judge(cases, check, args.jobs)
if args.write:
    PAGE.write_text(PAGE.read_text().partition(TABLE_START)[0] + TABLE_START + table() + "\n")
