"""A kernel that llc compiled calls our functions, and our conversions are shorter than llc's.

The functions are written in the IR's text. Counts leave out the entry's wait and the return.
"""

import itertools
import math
import re
import statistics
import tempfile
from pathlib import Path

import gcn
import judge

FORMATS = {
    "e5m2": "Float8E5M2",
    "e4m3fn": "Float8E4M3FN",
    "e3m2fn": "Float6E3M2FN",
    "e2m3fn": "Float6E2M3FN",
    "e2m1fn": "Float4E2M1FN",
}
TYPES = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
MODES = {
    "rte": "tonearest",
    "rta": "tonearestaway",
    "rtz": "towardzero",
    "rtp": "upward",
    "rtn": "downward",
}
MOST_MEAN_RATIO = 0.4
MOST_FOR_E5M2 = 12
LLC = "llc-23", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-amdhsa-code-object-version=5"
WORDS = 40
ITEMS = 64

args = judge.options(__doc__).parse_args()


def ours(folder: Path, text: str, *flags: str | Path) -> str:
    (folder / "ours.tir").write_text(text)
    command = judge.TREEPIE, "compile", folder / "ours.tir", "-t", "gfx900", "--validate"
    return judge.run(*command, *flags)


def counts(assembly: str) -> list[int]:
    bodies = re.findall(r"(?ms)^f\d+:(.*?)s_setpc_b64", assembly)
    return [len(re.findall(r"(?m)^\t[a-z]", body)) - 1 for body in bodies]


def conversions(folder: Path) -> None:
    own, theirs = "", ""
    names: list[str] = []
    for (short, long), (ty, llvm) in itertools.product(FORMATS.items(), TYPES.items()):
        code, wide = f"i{long[5]}", f"b{ty.lstrip('bf')}"
        cases = [(f"{short}.{ty}", "b8", wide, code, llvm, f"from.arbitrary.fp.{llvm}.{code}", "")]
        for (mode, rounding), saturate in itertools.product(MODES.items(), [False, True]):
            name = f"{ty}.{short}.{mode}{'.sat' * saturate}.inf"
            rest = f', metadata !"round.{rounding}", i1 {str(saturate).lower()}'
            cases.append((name, wide, "b8", llvm, code, f"to.arbitrary.fp.{code}.{llvm}", rest))
        for name, given, result, their_given, their_result, intrinsic, rest in cases:
            symbol = f"@f{len(names)}"
            names.append(name)
            own += f"function {symbol}(%x: {given}) -> {result} {{\n"
            own += f"%r = convert({name}) %x\nreturn %r\n}}\nexport {symbol}\n"
            theirs += (
                f"define {their_result} {symbol}({their_given} %x) {{\n%r = call {their_result} "
            )
            theirs += f'@llvm.convert.{intrinsic}({their_given} %x, metadata !"{long}"{rest})\n'
            theirs += f"ret {their_result} %r\n}}\n"
    (folder / "theirs.ll").write_text(theirs)
    their_counts = counts(judge.run(*LLC, folder / "theirs.ll", "-o", "-"))
    rows = list(zip(names, counts(ours(folder, own, "--emit", "asm")), their_counts, strict=True))
    mean = statistics.geometric_mean(max(own, 1) / theirs for _, own, theirs in rows)
    e5m2 = {name: own for name, own, _ in rows}["f32.e5m2.rte.inf"]
    print(f"{len(rows)} conversions take {mean:.2f} of llc's instructions; f32 to E5M2 {e5m2}")
    if e5m2 > MOST_FOR_E5M2:
        raise judge.Failure(f"f32 to E5M2 takes over {MOST_FOR_E5M2}")
    if longer := [row for row in rows if row[1] >= row[2]]:
        raise judge.Failure(f"not shorter than llc's: {longer}")
    if mean > MOST_MEAN_RATIO:
        raise judge.Failure(f"the mean is over {MOST_MEAN_RATIO}")


def calls(folder: Path) -> None:
    """The callee takes stack arguments, keeps a private array, and writes through a pointer."""
    words = range(WORDS)
    stores = "".join(
        f"store(private align=4 displacement={4 * i}) %array, 0, %a{i}\n" for i in words
    )
    parameters = ", ".join(f"%a{i}: b32" for i in words)
    callee = f"""function @pick(%to: b32, %d: b64, {parameters}) -> b64 {{
        variable &array size={4 * WORDS} align=4
        %array = variable_address(&array)
        {stores}%index = urem %a0, {WORDS}
        %offset = shl %index, 2
        %picked: b32 = load(private align=4) %array, %offset
        store(private align=4) %to, 0, %picked
        %small = ult %a0, 9
        if %small {{ return %d }}
        %root = fsqrt %d
        return %root
    }}
    export @pick"""
    values = "".join(f"%a{i} = add i32 %id, {100 * i}\n" for i in words)
    passed = ", ".join(f"i32 %a{i}" for i in words)
    caller = f"""declare double @pick(ptr addrspace(5), double, {", ".join(["i32"] * WORDS)})
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
        %slot = alloca i32, addrspace(5)
        %id = call i32 @llvm.amdgcn.workitem.id.x()
        {values}%d = uitofp i32 %id to double
        %r = call double @pick(ptr addrspace(5) %slot, double %d, {passed})
        %picked = load i32, ptr addrspace(5) %slot
        %wide = uitofp i32 %picked to double
        %sum = fadd double %r, %wide
        %at = getelementptr double, ptr addrspace(1) %out, i32 %id
        store double %sum, ptr addrspace(1) %at
        ret void
    }}"""
    (folder / "k.ll").write_text(caller)
    judge.run(*LLC, "-filetype=obj", folder / "k.ll", "-o", folder / "k.o")
    ours(folder, callee, "-o", folder / "direct.o")
    ours(folder, callee, "--emit", "asm", "-o", folder / "f.s")
    judge.run(*gcn.MC, "-filetype=obj", folder / "f.s", "-o", folder / "assembled.o")
    expected = [i + 100 * (i % WORDS) + (i if i < 9 else math.sqrt(i)) for i in range(ITEMS)]
    for callee_object in "direct.o", "assembled.o":
        judge.run(
            "ld.lld-23", "-shared", folder / "k.o", folder / callee_object, "-o", folder / "k"
        )
        launch = "--global", str(ITEMS), "--local", str(ITEMS), "--arg", f"out:f64:{ITEMS}"
        printed = judge.run(judge.TREEPIE, "run", folder / "k", *launch)
        found = [float(number) for number in re.findall(r"[\d.]+", printed)][-ITEMS:]
        if found != expected:
            raise judge.Failure(f"with {callee_object}: {found}")


with tempfile.TemporaryDirectory() as scratch:
    checks = {"conversions": conversions, "calls": calls}
    judge.judge(judge.choose(checks, args, quick=2), lambda check: check(Path(scratch)), jobs=1)
