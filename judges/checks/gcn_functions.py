"""Kernels that llc compiled call our functions, and our conversions are shorter than llc's.

Every function is LLVM IR. Counts leave out the entry's wait and the return.
"""

import itertools
import math
import re
import statistics
import struct
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy

import gcn
import judge

LLC_FORMATS = "Float8E5M2 Float8E4M3FN Float6E3M2FN Float6E2M3FN Float4E2M1FN".split()
FORMATS = LLC_FORMATS + [
    f"Float8{name}" for name in "E5M2FNUZ E4M3 E4M3FNUZ E4M3B11FNUZ E3M4 E8M0FNU".split()
]
BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
MODES = "tonearest", "tonearestaway", "towardzero", "upward", "downward"
MOST_MEAN_RATIO = 0.4
MOST_FOR_E5M2 = 12
# Each number, with its code in E5M2 without and with saturation.
EXAMPLES = [
    (1.0, 0x3C, 0x3C),
    (-0.0, 0x80, 0x80),
    (math.nan, 0x7E, 0x7E),
    (2.0**-16, 0x01, 0x01),
    (100000.0, 0x7C, 0x7B),
]
ITEMS = 512

args = judge.options(__doc__).parse_args()


class Conversion(NamedTuple):
    format: str
    float_type: str
    # Absent where it widens.
    mode: str | None = None
    saturates: bool = False

    def types(self) -> tuple[str, str]:
        code = f"i{self.format[5]}"
        return (self.float_type, code) if self.mode else (code, self.float_type)

    def function(self, name: str, operand: str = "%x") -> str:
        given, result = self.types()
        rest = f', metadata !"round.{self.mode}", i1 {str(self.saturates).lower()}'
        call = f"@llvm.convert.{'to' if self.mode else 'from'}.arbitrary.fp"
        call += f'({given} {operand}, metadata !"{self.format}"{rest if self.mode else ""})'
        body = f"%r = call {result} {call}\nret {result} %r"
        return f"define {result} @{name}({given} %x) {{\n{body}\n}}\n"


PAIRS = list(itertools.product(FORMATS, BITS))
NARROWING = [
    Conversion(*pair, mode, saturates)
    for pair, mode, saturates in itertools.product(PAIRS, MODES, [False, True])
]
CONVERSIONS = NARROWING + [Conversion(*pair) for pair in PAIRS]
TO_E5M2 = Conversion("Float8E5M2", "float", "tonearest")


def write(path: Path, text: str) -> Path:
    path.write_text(text)
    return path


def module(conversions: list[Conversion]) -> str:
    return "".join(conversion.function(f"f{at}") for at, conversion in enumerate(conversions))


def ours(source: Path, *flags: str | Path) -> str:
    return judge.run(judge.TREEPIE, "compile", source, "-t", "gfx900", "--validate", *flags)


def bodies(assembly: str) -> list[list[str]]:
    texts = re.findall(r"(?ms)^f\d+:(.*?s_setpc_b64)", assembly)
    return [re.findall(r"(?m)^\t([a-z][^;/\n]*)", text) for text in texts]


def patterns(float_type: str, numbers: list[float]) -> list[int]:
    """The bits of each number, or of one near it."""
    bits, holder = BITS[float_type], "f4" if float_type == "bfloat" else f"f{BITS[float_type] // 8}"
    with numpy.errstate(over="ignore"):
        held = numpy.array(numbers).astype(holder)
    return [int(word) >> (8 * held.itemsize - bits) for word in held.view(f"u{held.itemsize}")]


def constants(folder: Path) -> None:
    cases = list(itertools.product(NARROWING, EXAMPLES))
    text = ""
    for at, (conversion, (number, _, _)) in enumerate(cases):
        source = conversion.float_type
        bits = patterns("double" if source == "float" else source, [number])[0]
        prefix = {"half": "0xH", "bfloat": "0xR"}.get(source, "0x")
        text += conversion.function(f"f{at}", f"{prefix}{bits:04X}")
    found = bodies(ours(write(folder / "constants.ll", text), "--emit", "asm"))
    for (conversion, (number, *codes)), body in zip(cases, found, strict=True):
        names = [line.split()[0].removesuffix("_e32") for line in body]
        if names != ["s_waitcnt", "v_mov_b32", "s_setpc_b64"]:
            raise judge.Failure(f"{conversion} of {number}: {body}")
        is_known = conversion._replace(saturates=False) == TO_E5M2
        if is_known and int(body[1].split()[-1], 0) != codes[conversion.saturates]:
            raise judge.Failure(f"{conversion} of {number}: {body[1]}")
    print(f"{len(cases)} conversions of constants take one move")


def counts(folder: Path) -> None:
    shared = [conversion for conversion in CONVERSIONS if conversion.format in LLC_FORMATS]
    source = write(folder / "counts.ll", module(shared))
    texts = ours(source, "--emit", "asm"), judge.run(*gcn.LLC, source, "-o", "-")
    own, theirs = ([len(body) - 2 for body in bodies(text)] for text in texts)
    rows = list(zip(shared, own, theirs, strict=True))
    mean = statistics.geometric_mean(max(own, 1) / theirs for _, own, theirs in rows)
    e5m2 = own[shared.index(TO_E5M2)]
    print(f"{len(rows)} conversions take {mean:.2f} of llc's instructions; f32 to E5M2 {e5m2}")
    if e5m2 > MOST_FOR_E5M2:
        raise judge.Failure(f"f32 to E5M2 takes over {MOST_FOR_E5M2}")
    if longer := [row for row in rows if row[1] >= row[2]]:
        raise judge.Failure(f"not shorter than llc's: {longer}")
    if mean > MOST_MEAN_RATIO:
        raise judge.Failure(f"the mean is over {MOST_MEAN_RATIO}")


def operands() -> bytes:
    """A row of words for each float type, and one of codes: special values, ties and neighbours."""
    random = numpy.random.default_rng(1)
    numbers = [0.0, -0.0, math.inf, -math.inf, math.nan, 1e38, 1e-40, 57344.0, 61440.0, 464.0]
    count = ITEMS - len(numbers)
    numbers += list(random.integers(-63, 64, count) * 2.0 ** random.integers(-22, 12, count))
    words = []
    for float_type, bits in BITS.items():
        row = patterns(float_type, numbers)
        # The step from infinity makes a signalling NaN.
        row[-1] = row[2] + 1
        words += row[:-200] + [
            (word + int(random.integers(-1, 2))) % 2**bits for word in row[-200:-1]
        ]
        words.append(row[-1])
    return struct.pack(f"<{len(words) + ITEMS}Q", *words, *range(ITEMS))


def calling_kernel(conversions: list[Conversion]) -> str:
    """It stores a word for each conversion and work-item. A wide NaN becomes zero."""
    text = "define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {\n"
    text += "%id = call i32 @llvm.amdgcn.workitem.id.x()\n"
    place = f"getelementptr [{ITEMS} x i64], ptr addrspace(1)"
    for at, conversion in enumerate(conversions):
        given, result = conversion.types()
        row = [*BITS].index(given) if conversion.mode else len(BITS)
        text += f"%in{at} = {place} %in, i32 {row}, i32 %id\n"
        text += f"%x{at} = load {given}, ptr addrspace(1) %in{at}\n"
        text += f"%r{at} = call {result} @f{at}({given} %x{at})\n"
        if conversion.mode:
            text += f"%y{at} = zext {result} %r{at} to i64\n"
        else:
            text += f"%nan{at} = fcmp uno {result} %r{at}, 0.0\n"
            text += f"%y{at} = select i1 %nan{at}, {result} 0.0, {result} %r{at}\n"
        text += f"%out{at} = {place} %out, i32 {at}, i32 %id\n"
        text += f"store {'i64' if conversion.mode else result} %y{at}, ptr addrspace(1) %out{at}\n"
    return text + "ret void\n}\n"


def results(folder: Path) -> None:
    """Called by llc's kernel, each conversion gives what the interpreter's soft floats do."""
    conversions = CONVERSIONS[:: 7 if args.quick else 1]
    functions, kernel = module(conversions), calling_kernel(conversions)
    declarations = re.sub(r"(?s)define (.*?) \{.*?\}", r"declare \1", functions)
    ours(write(folder / "functions.ll", functions), "-o", folder / "functions.o")
    caller = write(folder / "caller.ll", declarations + kernel)
    linked = gcn.llc(caller, folder / "linked", folder / "functions.o")
    whole = write(folder / "whole.ll", functions + kernel)
    (folder / "in").write_bytes(operands())
    launch = f"--global {ITEMS} --local {ITEMS} --arg in:{folder}/in"
    launch += f" --arg out:u64:{ITEMS * len(conversions)}"
    found = judge.run(judge.TREEPIE, "run", linked, *launch.split()).split()
    right = judge.run(judge.TREEPIE, "run", whole, "-t", "ir", "--no-optimize", *launch.split())
    for at, (own, expected) in enumerate(zip(found, right.split(), strict=True)):
        if own != expected:
            raise judge.Failure(
                f"{conversions[at // ITEMS]}, item {at % ITEMS}: {own}, not {expected}"
            )
    print(f"{len(found)} results of {len(conversions)} conversions are right")


def convention(folder: Path) -> None:
    """Each kernel of callers.ll prints the same with our callees.ll as with llc's."""
    callers, callees = (
        judge.REPOSITORY / f"judges/hosts/{name}.ll" for name in ("callers", "callees")
    )
    objects = [folder / name for name in ("theirs.o", "direct.o", "assembled.o", "spilling.o")]
    judge.run(*gcn.LLC, "-filetype=obj", callees, "-o", objects[0])
    ours(callees, "-o", objects[1])
    ours(callees, "--emit", "asm", "-o", folder / "callees.s")
    judge.run(*gcn.MC, "-filetype=obj", folder / "callees.s", "-o", objects[2])
    ours(callees, "--max-registers", "12", "-o", objects[3])
    binaries = [gcn.llc(callers, made.with_suffix(""), made) for made in objects]
    for kernel in re.findall(r"amdgpu_kernel void @(\w+)", callers.read_text()):
        launch = f"-k {kernel} --global 96,4 --local 48,2 --arg out:u32:384".split()
        theirs, *own = (judge.run(judge.TREEPIE, "run", binary, *launch) for binary in binaries)
        if len(set(theirs.split())) < 10 or any(printed != theirs for printed in own):
            raise judge.Failure(f"{kernel} prints {own[0][:100]}, and with llc's {theirs[:100]}")


with tempfile.TemporaryDirectory() as scratch:
    checks = {check.__name__: check for check in (constants, counts, results, convention)}
    judge.judge(judge.choose(checks, args, quick=4), lambda check: check(Path(scratch)), jobs=1)
