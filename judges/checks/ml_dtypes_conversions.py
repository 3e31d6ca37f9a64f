"""The exact reference converts as ml_dtypes does, on every edge case of every narrow format.

ml_dtypes rounds to nearest even and does not saturate. The cases in which it follows another
rule than Treepie are left out, each with its reason.
"""

# example: conversion_table

import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np

import judge

WIDE = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
NARROW = {
    name.split("_")[1]: getattr(ml_dtypes, name)
    for name in dir(ml_dtypes)
    if name.startswith(("float4_", "float6_", "float8_"))
}
TYPES = {name: np.dtype(kind) for name, kind in (WIDE | NARROW).items()}


def check(pair: tuple[str, str]) -> None:
    source, result = TYPES[pair[0]], TYPES[pair[1]]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table"
        judge.run(judge.example("conversion_table"), ".".join(pair), table)
        operands, ours = np.fromfile(table, "<u8").reshape(-1, 2).T
    with np.errstate(all="ignore"):
        values = operands.astype(f"u{source.itemsize}").view(source).astype(np.float64)
        theirs = values.astype(result)
        our_values = ours.astype(f"u{result.itemsize}").view(result).astype(np.float64)
        agree = theirs.view(f"u{result.itemsize}") == ours
        agree |= np.isnan(theirs.astype(np.float64)) & np.isnan(our_values)
        # It takes f64 through f32, which rounds twice.
        if pair[0] == "f64":
            agree |= values.astype(np.float32) != values
    # NaN in a format that has none is the implementer's choice.
    if pair[1] in ("e3m2fn", "e2m3fn", "e2m1fn"):
        agree |= np.isnan(values)
    # Between the two least powers it always rounds up, not to the nearer.
    if pair[1] == "e8m0fnu":
        agree |= (values > 2.0**-127) & (values < 1.5 * 2.0**-127)
    if not agree.all():
        raise judge.Failure(f"{(~agree).sum()} differ, first at {operands[~agree][0]:#x}")


args = judge.options(__doc__).parse_args()
pairs = {f"{source}.{result}": (source, result) for source in TYPES for result in TYPES}
judge.judge(judge.choose(pairs, args, quick=60), check, args.jobs)
