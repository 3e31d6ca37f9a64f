"""OpenCL C's conversions, compiled by clang and Treepie, give the exact reference's bits.

Each pair of types has one kernel with every `convert_` function between them, and with
`vstore_half` and `vload_half` where they apply. It runs on the pair's edge cases.
"""

# example: conversion_table

import tempfile
from pathlib import Path

import numpy as np

import judge

INTEGERS = {"char": "8", "short": "16", "int": "32", "long": "64"}
TYPES = (
    {name: f"i{bits}" for name, bits in INTEGERS.items()}
    | {f"u{name}": f"u{bits}" for name, bits in INTEGERS.items()}
    | {"half": "f16", "float": "f32", "double": "f64"}
)
ROUNDINGS = ["", "_rte", "_rtz", "_rtp", "_rtn"]
GROUP = 64


def dtype(name: str) -> np.dtype[np.generic]:
    """The unsigned type that holds the bits of an OpenCL type."""
    return np.dtype(f"u{int(TYPES[name][1:]) // 8}")


def statements(source: str, result: str) -> list[tuple[str, str]]:
    """Each way to set `*y` from `*x`, with the suffix that names its modes."""
    clamps = ["", "_sat"] if TYPES[result][0] != "f" else [""]
    suffixes = [clamp + rounding for clamp in clamps for rounding in ROUNDINGS]
    found = [(f"*y = convert_{result}{suffix}(*x)", suffix) for suffix in suffixes]
    found.append((f"*y = ({result})*x", ""))
    if result == "half" and source in ("float", "double"):
        found += [(f"vstore_half{suffix}(*x, 0, y)", suffix) for suffix in ROUNDINGS]
    if (source, result) == ("half", "float"):
        found.append(("*y = vload_half(0, x)", ""))
    return found


def check(pair: tuple[str, str]) -> None:
    source, result = pair
    lines, suffixes = zip(*statements(source, result), strict=True)
    body = "".join(f"{line}; y += get_global_size(0);\n" for line in lines)
    with tempfile.TemporaryDirectory() as name:
        kernel, table, given, made = (Path(name) / part for part in ("k.cl", "t", "x", "y"))
        kernel.write_text(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
            f"kernel void k(global {source}* x, global {result}* y) {{\n"
            f"x += get_global_id(0); y += get_global_id(0);\n{body}}}\n"
        )
        tables = []
        for suffix in suffixes:
            conversion = f"{TYPES[source]}.{TYPES[result]}{suffix.replace('_', '.')}"
            judge.run(judge.example("conversion_table"), conversion, table)
            tables.append(np.fromfile(table, "<u8").reshape(-1, 2))
        count = -(-len(tables[0]) // GROUP) * GROUP
        operands = np.resize(tables[0][:, 0], count).astype(dtype(source))
        operands.tofile(given)
        output = f"out:u8:{count * len(lines) * dtype(result).itemsize}={made}"
        launch = [
            "--global",
            str(count),
            "--local",
            str(GROUP),
            f"--arg=in:{given}",
            f"--arg={output}",
        ]
        judge.run(judge.TREEPIE, "run", kernel, "-t", args.target, "--validate", *launch)
        rows = np.fromfile(made, dtype(result)).reshape(-1, count)
    for line, suffix, row, expectations in zip(lines, suffixes, rows, tables, strict=True):
        expected = np.resize(expectations[:, 1], count).astype(dtype(result))
        agree = row == expected
        if TYPES[result][0] == "f":
            agree |= np.isnan(row.view(f"f{row.itemsize}")) & np.isnan(
                expected.view(f"f{row.itemsize}")
            )
        elif TYPES[source][0] == "f" and "sat" not in suffix:
            # Out of range, the result is the implementer's choice.
            values = operands.view(f"f{operands.itemsize}")
            limits = np.iinfo(f"{TYPES[result][0]}{row.itemsize}")
            with np.errstate(invalid="ignore"):
                wide = values.astype(np.float64)
                agree |= ~((wide >= limits.min) & (np.ceil(wide) < float(limits.max + 1)))
        if not agree.all():
            first = np.argmin(agree)
            raise judge.Failure(
                f"`{line}` of {operands[first]:#x} is {row[first]:#x}, not {expected[first]:#x}"
            )


parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()
pairs = {f"{source}-{result}": (source, result) for source in TYPES for result in TYPES}
judge.judge(judge.choose(pairs, args, quick=12), check, args.jobs)
