"""Treepie compiles CLBlast and hashcat in at most a tenth of ocloc's CPU time.

Both compile the same SPIR-V files for bmg, one process a file, on one thread, with no cache.
Time is the whole process's CPU time. Every other figure is read from the binaries.
"""

import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import judge
import vendor_stats

GOAL = 0.1
WORST = 8


@dataclass
class Kernel:
    instructions: int
    simd: int
    spill: int


def measure(command: list[str | Path], binary: Path) -> tuple[float, dict[str, Kernel]]:
    before = vendor_stats.cpu_seconds()
    judge.run(*command)
    seconds = vendor_stats.cpu_seconds() - before
    rows = vendor_stats.intel_rows(binary)
    return seconds, {name: Kernel(count, simd, spill) for name, count, simd, _, spill in rows}


def size_ratio(pair: tuple[Kernel, Kernel]) -> float:
    return pair[0].instructions / pair[1].instructions


def lane_ratio(pair: tuple[Kernel, Kernel]) -> float:
    return size_ratio(pair) * pair[1].simd / pair[0].simd


def summarise(pairs: dict[str, tuple[Kernel, Kernel]]) -> None:
    print(f"\nKernels with the most instructions beside ocloc's, of {len(pairs)}:")
    for name in sorted(pairs, key=lambda name: -size_ratio(pairs[name]))[:WORST]:
        sides = (f"{k.instructions} at SIMD{k.simd}, spill {k.spill}" for k in pairs[name])
        print(f"  {size_ratio(pairs[name]):5.2f}  {name}: {' against '.join(sides)}")
    print()
    for side, compiler in enumerate(["treepie", "ocloc"]):
        kernels = [pair[side] for pair in pairs.values()]
        wide = sum(kernel.simd == 32 for kernel in kernels)
        spills = [kernel.spill for kernel in kernels if kernel.spill]
        print(f"{compiler:8} {wide} kernels at SIMD32; {len(spills)} spill, {sum(spills)} bytes")
    for label, ratio in ("instructions", size_ratio), ("instructions for each lane", lane_ratio):
        mean = statistics.geometric_mean(map(ratio, pairs.values()))
        print(f"{label}, treepie / ocloc, geometric mean: {mean:.3f}")


def main() -> int:
    args = judge.options(__doc__).parse_args()
    modules = judge.choose(judge.modules("apps", "clblast", "hashcat"), args, quick=2)
    ratios: list[float] = []
    pairs: dict[str, tuple[Kernel, Kernel]] = {}
    print(f"{'file':32} {'treepie s':>10} {'ocloc s':>10} {'ratio':>7}")
    for name, module in modules.items():
        with tempfile.TemporaryDirectory() as folder:
            mine, vendors = Path(folder) / "ours.bin", Path(folder) / "theirs.bin"
            our_time, ours = measure([judge.TREEPIE, "compile", module, "-j1", "-o", mine], mine)
            their_time, theirs = measure(vendor_stats.intel_command(module, vendors), vendors)
        if ours.keys() != theirs.keys():
            sys.exit(f"{name}: only one compiler made {ours.keys() ^ theirs.keys()}")
        ratios.append(our_time / their_time)
        pairs |= {f"{name}/{kernel}": (ours[kernel], theirs[kernel]) for kernel in ours}
        print(f"{name:32} {our_time:10.3f} {their_time:10.3f} {ratios[-1]:7.3f}", flush=True)
    summarise(pairs)
    mean = statistics.geometric_mean(ratios)
    print(f"CPU time, treepie / ocloc, geometric mean of {len(ratios)} files: {mean:.4f}")
    return 0 if mean <= GOAL else 1


sys.exit(main())
