"""What our code and the vendor's cost in the emulator, on the ten. Their results must be equal."""

import json
import tempfile
from pathlib import Path

import numpy as np

import judge
from bench import workloads
from bench.compilers import Compiler
from bench.figures import MACHINES, Figure, Findings, Setup, Table, mean
from bench.workloads import Workload

GOAL = 1.05
VENDORS = {"bmg": "ocloc", "gfx900": "llvm"}
COUNTERS = {
    "executed_instructions": "Executed instructions",
    "memory_messages": "Memory messages",
    "estimated_cycles": "Estimated cycles",
}


def run(program: Path, work: Workload, *flags: str) -> tuple[dict[str, int], list[bytes]]:
    """The counters, and what the buffers hold afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        arguments, files = [], list[Path]()
        for argument in work.arguments:
            if isinstance(argument, np.ndarray):
                files.append(Path(folder, str(len(files))))
                files[-1].write_bytes(argument.tobytes())
                arguments.append(f"--arg=inout:{files[-1]}={files[-1]}")
            else:
                arguments.append(
                    f"--arg={'i32' if isinstance(argument, int) else 'f32'}:{argument}"
                )
        items, group = (",".join(map(str, sizes)) for sizes in (work.items, work.group))
        launch = f"-k {work.kernel} --global {items} --local {group} --stats -j1".split()
        said = judge.run(judge.TREEPIE, "run", program, *launch, *flags, *arguments)
        results = [file.read_bytes() for file in files]
    if results == [buffer.tobytes() for buffer in work.buffers()]:
        raise judge.Failure(f"{work.kernel} of {program} wrote nothing")
    return json.loads(said), results


def binary(compiler: Compiler, work: Workload) -> Path:
    name = str(work.module)
    result = compiler.compile({name: work.source().with_suffix(".spv")})[name]
    if not (result.code and result.binary):
        raise judge.Failure(f"{compiler.name} refuses {name}")
    return result.binary


def measure(setup: Setup) -> Findings:
    found = Findings()
    chosen = setup.choose(workloads.THE_TEN, workloads.QUICK, sampled=False)
    for target in setup.targets if chosen else []:
        peer = setup.peer(VENDORS[target])
        counts = {}
        for name, make in chosen.items():
            work = make()
            ours, our_results = run(binary(setup.ours[target], work), work)
            theirs, their_results = run(binary(peer, work), work)
            if our_results != their_results:
                raise judge.Failure(f"{name} on {target}: {peer.name}'s code gives other results")
            counts[name] = {key: (ours[key], theirs[key]) for key in COUNTERS}
        subject = f"the ten, {MACHINES[target]}, beside {peer.name}"
        for key, label in COUNTERS.items():
            ratios = {name: pairs[key][0] / pairs[key][1] for name, pairs in counts.items()}
            worst = max(ratios, key=ratios.__getitem__)
            detail = f"worst {ratios[worst]:.2f} x, {worst}"
            found.figures.append(
                Figure(
                    f"{label}: {subject}",
                    mean(ratios.values()),
                    "{:.3f} x",
                    ("at most", GOAL),
                    detail,
                )
            )
        rows = [
            [name, *(f"{a:,} / {b:,} = {a / b:.2f}" for a, b in pairs.values())]
            for name, pairs in counts.items()
        ]
        header = "Kernel", *COUNTERS.values()
        found.tables.append(Table(f"Ours over theirs: {subject}", header, rows, published=True))
    return found
