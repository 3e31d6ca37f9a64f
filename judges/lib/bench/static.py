"""Compile time and the code's size, width, occupancy and spills, beside one vendor's compiler."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import judge
from bench.binaries import Code, Kernel
from bench.compilers import Compiled, Compiler, Modules, Treepie
from bench.figures import MEGABYTE, Figure, Findings, Setup, Table, mean

MOST_WORSE = 0.05
TURN_FILES = 32
QUICK = {"apps": "clblast/s(nrm2|im2col)", "ggml": "plain/00[1-3]0"}


@dataclass
class Contest:
    corpus: str
    title: str
    least_speed: float | None
    most_instructions: float


CONTESTS = {
    "ocloc": Contest("apps", "applications, Xe2", 25, 0.95),
    "llvm": Contest("apps", "applications, gfx900", None, 1.05),
    "brw": Contest("ggml", "ggml, Xe2", 12, 0.95),
    "aco": Contest("ggml", "ggml, gfx900", 4, 1.05),
}
Pair = tuple[Kernel, Kernel]
Results = dict[str, Compiled]


def has_lower_occupancy(ours: Kernel, theirs: Kernel) -> bool:
    items = ours.group_items or theirs.group_items
    return ours.occupancy(items) < theirs.occupancy(items)


SHORTFALLS: dict[str, Callable[[Kernel, Kernel], bool]] = {
    "narrower": lambda ours, theirs: ours.simd < theirs.simd,
    "lower occupancy": has_lower_occupancy,
    "spills": lambda ours, theirs: ours.spills and not theirs.spills,
}


def measure(vendor: str, setup: Setup) -> Findings:
    contest, peer = CONTESTS[vendor], setup.peer(vendor)
    modules = judge.modules(contest.corpus)
    modules = setup.choose(modules, QUICK[contest.corpus], sampled=contest.corpus == "ggml")
    compiler = setup.ours[peer.target]
    ours, theirs = in_turns(compiler, peer, modules)
    codes = {n: (a, b) for n in theirs if (a := ours[n].code) and (b := theirs[n].code)}
    found = Findings()
    if not codes:
        return found
    for name, (mine, other) in codes.items():
        if mine.kernels.keys() != other.kernels.keys():
            raise judge.Failure(
                f"{name}: only one has {mine.kernels.keys() ^ other.kernels.keys()}"
            )
    subject = f"{contest.title}, beside {peer.name}"
    if contest.least_speed or setup.args.against:
        add_times(found, subject, contest, setup, {n: (ours[n], theirs[n]) for n in codes})
    add_sizes(found, subject, contest, setup, at_their_widths(compiler, modules, codes))
    add_shortfalls(found, subject, vendor, setup, kernel_pairs(codes))
    return found


def in_turns(compiler: Compiler, peer: Compiler, modules: Modules) -> tuple[Results, Results]:
    """A shared machine's speed drifts from minute to minute, so neither side runs all at once."""
    ours: Results = {}
    theirs: Results = {}
    names = list(modules)
    for start in range(0, len(names), TURN_FILES):
        turn = {name: modules[name] for name in names[start : start + TURN_FILES]}
        ours |= compiler.compile(turn)
        theirs |= peer.compile({name: module for name, module in turn.items() if ours[name].code})
    return ours, theirs


def kernel_pairs(codes: dict[str, tuple[Code, Code]]) -> dict[str, Pair]:
    return {
        f"{name} {kernel}": (ours.kernels[kernel], theirs.kernels[kernel])
        for name, (ours, theirs) in codes.items()
        for kernel in ours.kernels
    }


def at_their_widths(
    compiler: Treepie, modules: Modules, codes: dict[str, tuple[Code, Code]]
) -> dict[str, tuple[Code, Code]]:
    """Compiles again where the widths differ. A file that refuses a width is left out."""
    matched = {}
    for name, (ours, theirs) in codes.items():
        kernels = dict(ours.kernels)
        for kernel, wanted in theirs.kernels.items():
            if kernels[kernel].simd != wanted.simd:
                forced = compiler.compile({name: modules[name]}, wanted.simd)[name].code
                kernels[kernel] = forced.kernels[kernel] if forced else kernels[kernel]
        if all(kernels[kernel].simd == wanted.simd for kernel, wanted in theirs.kernels.items()):
            matched[name] = replace(ours, kernels=kernels), theirs
    return matched


def add_times(
    found: Findings,
    subject: str,
    contest: Contest,
    setup: Setup,
    files: dict[str, tuple[Compiled, Compiled]],
) -> None:
    speeds = {name: theirs.seconds / ours.seconds for name, (ours, theirs) in files.items()}
    ours, theirs = (1000 * mean(pair[side].seconds for pair in files.values()) for side in (0, 1))
    age = "" if setup.args.fresh or setup.args.against else ", from an earlier run"
    found.figures.append(
        Figure(
            f"Compile speed: {subject}",
            mean(speeds.values()),
            "{:.2f} x",
            ("at least", contest.least_speed) if contest.least_speed else None,
            f"{len(files)} files, {ours:.2f} ms against {theirs:.1f} ms{age}",
        )
    )

    def row(name: str) -> list[str]:
        times = (f"{side.seconds * 1000:.1f}" for side in files[name])
        peaks = (f"{s.peak_bytes / MEGABYTE:.0f}" if s.peak_bytes else "" for s in files[name])
        return [name, f"{speeds[name]:.2f}", *times, *peaks]

    header = "File", "Speed", "Our ms", "Their ms", "Our MB", "Their MB"
    rows = setup.worst((-speed, row(name)) for name, speed in speeds.items())
    found.tables.append(Table(f"Slowest: {subject}", header, rows))


def add_sizes(
    found: Findings,
    subject: str,
    contest: Contest,
    setup: Setup,
    codes: dict[str, tuple[Code, Code]],
) -> None:
    pairs = kernel_pairs(codes)
    ratios = {name: a.size() / b.size() for name, (a, b) in pairs.items()}
    found.figures.append(
        Figure(
            f"Instructions: {subject}",
            mean(ours.instructions() / theirs.instructions() for ours, theirs in codes.values()),
            "{:.3f} x",
            ("at most", contest.most_instructions),
            f"{len(codes)} files; {mean(ratios.values()):.3f} x by kernel",
        )
    )
    rows = setup.worst(
        (ratios[name], [name, f"{ratios[name]:.2f}", a.size(), b.size(), b.simd])
        for name, (a, b) in pairs.items()
    )
    header = "Kernel", "Ratio", "Ours", "Theirs", "SIMD"
    found.tables.append(Table(f"Longest: {subject}", header, rows))


def add_shortfalls(
    found: Findings, subject: str, vendor: str, setup: Setup, pairs: dict[str, Pair]
) -> None:
    faults = {
        name: [kind for kind, applies in SHORTFALLS.items() if applies(*pair)]
        for name, pair in pairs.items()
    }
    # A width below brw's is shown, but the goal is about IGC's.
    counted = set(SHORTFALLS) - ({"narrower"} if vendor == "brw" else set())
    worse = sum(not counted.isdisjoint(kinds) for kinds in faults.values())
    totals = {kind: sum(kind in kinds for kinds in faults.values()) for kind in SHORTFALLS}
    totals["lower by registers alone"] = sum(
        a.register_occupancy < b.register_occupancy for a, b in pairs.values()
    )
    details = ", ".join(f"{kind} {count}" for kind, count in totals.items() if count)
    found.figures.append(
        Figure(
            f"Worse kernels: {subject}",
            worse / len(pairs),
            "{:.1%}",
            ("at most", MOST_WORSE),
            f"{worse} of {len(pairs)}" + (f": {details}" if details else ""),
        )
    )

    def describe(kernel: Kernel) -> str:
        return (
            f"SIMD{kernel.simd}, room for {kernel.register_occupancy}{', spills' * kernel.spills}"
        )

    rows = setup.worst(
        (len(counted.intersection(kinds)), [name, ", ".join(kinds), *map(describe, pairs[name])])
        for name, kinds in faults.items()
        if kinds
    )
    found.tables.append(Table(f"Worse: {subject}", ("Kernel", "How", "Ours", "Theirs"), rows))
