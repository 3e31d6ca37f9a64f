"""How time and memory grow with a straight-line kernel, with few values live and with very many."""

import itertools
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import judge
from bench import executed, workloads
from bench.figures import MACHINES, MEGABYTE, Figure, Findings, Setup, Table

GOAL = 2.5
SIZES = [10_000 << doubling for doubling in range(5)]
QUICK_SIZES = [1_000, 2_000]
LIVE = 32, 600
ITEMS = 64
# The figure is the worst of many ratios, so one slow run would decide it.
REPEATS = 3

HEAD = """OpCapability Addresses
OpCapability Kernel
OpCapability Int64
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "mix" %ids
OpDecorate %ids BuiltIn GlobalInvocationId
%void = OpTypeVoid
%int = OpTypeInt 32 0
%long = OpTypeInt 64 0
%long3 = OpTypeVector %long 3
%input = OpTypePointer Input %long3
%pointer = OpTypePointer CrossWorkgroup %int
%signature = OpTypeFunction %void %pointer
%ids = OpVariable %input Input"""
ENTRY = """%main = OpFunction %void None %signature
%data = OpFunctionParameter %pointer
%entry = OpLabel
%id3 = OpLoad %long3 %ids
%id = OpCompositeExtract %long %id3 0
%own = OpInBoundsPtrAccessChain %pointer %data %id"""


def assembly(operations: int, live: int) -> Iterator[str]:
    """Each step mixes two values into a third and can be undone, so no work is ever dead."""
    rng = random.Random(live)
    yield HEAD
    yield from (f"%shift{bits} = OpConstant %int {bits}" for bits in range(1, 32))
    yield from (f"%row{row} = OpConstant %long {row * ITEMS}" for row in range(live))
    yield ENTRY
    values = [f"%first{row}" for row in range(live)]
    for row, value in enumerate(values):
        yield f"%at{row} = OpInBoundsPtrAccessChain %pointer %own %row{row}"
        yield f"{value} = OpLoad %int %at{row} Aligned 4"
    for step in range(operations // 2):
        changed, left, right = rng.sample(range(live), 3)
        inner = rng.choice(["IMul", "BitwiseAnd", "BitwiseOr", "IAdd", "ShiftRightLogical"])
        other = f"%shift{rng.randrange(1, 32)}" if "Shift" in inner else values[right]
        yield f"%t{step} = Op{inner} %int {values[left]} {other}"
        outer = rng.choice(["IAdd", "ISub", "BitwiseXor"])
        yield f"%v{step} = Op{outer} %int {values[changed]} %t{step}"
        values[changed] = f"%v{step}"
    yield from (f"OpStore %at{row} {value} Aligned 4" for row, value in enumerate(values))
    yield "OpReturn\nOpFunctionEnd"


def generate(folder: Path, operations: int, live: int) -> Path:
    text, module = (folder / f"{operations}_{live}.{kind}" for kind in ("spvasm", "spv"))
    text.write_text("\n".join(assembly(operations, live)) + "\n")
    judge.run("spirv-as", "--target-env", "spv1.2", text, "-o", module)
    return module


def measure(setup: Setup) -> Findings:
    sizes = QUICK_SIZES if setup.args.quick else SIZES
    rows, steps = [], dict[str, list[tuple[float, str]]](time=[], memory=[])
    with tempfile.TemporaryDirectory(prefix="growth") as folder:
        for live in LIVE:
            modules = {f"{size:,}": generate(Path(folder), size, live) for size in sizes}
            data = workloads.words(live * ITEMS)
            work = workloads.Workload("", "mix", (ITEMS,), (ITEMS,), [data])
            wanted = {
                size: executed.run(module, work, "-t", "ir", "--no-optimize")[1]
                for size, module in modules.items()
            }
            for target in setup.targets:
                case = f"{MACHINES[target]}, {live} live"
                results = setup.ours[target].compile(modules, least_repeats=REPEATS)
                for size, result in results.items():
                    if not (result.code and result.binary):
                        raise judge.Failure(f"{case}: {size} operations are refused")
                    if executed.run(result.binary, work)[1] != wanted[size]:
                        raise judge.Failure(f"{case}, {size} operations: the interpreter differs")
                for (_, half), (size, whole) in itertools.pairwise(results.items()):
                    steps["time"].append((whole.seconds / half.seconds, f"{case}, to {size}"))
                    steps["memory"].append(
                        (whole.peak_bytes / half.peak_bytes, f"{case}, to {size}")
                    )
                cells = (
                    f"{result.seconds * 1000:.0f} ms, {result.peak_bytes / MEGABYTE:.0f} MB"
                    for result in results.values()
                )
                rows.append([case, *cells])
    figures = [
        Figure(f"Growth of {kind}: the worst doubling", ratio, "{:.2f} x", ("under", GOAL), where)
        for kind, (ratio, where) in zip(steps, map(max, steps.values()), strict=True)
    ]
    header = "Operations", *(f"{size:,}" for size in sizes)
    return Findings(figures, [Table("Growth", header, rows, published=True)])
