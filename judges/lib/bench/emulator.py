"""The emulator's speed beside Oclgrind's and PoCL's, with one host program for all three."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import judge
from bench import cost, oclgrind, workloads
from bench.figures import MACHINES, Figure, Findings, Setup, Table, mean
from bench.workloads import Workload

GOAL = 100
HOST = judge.REPOSITORY / "judges/hosts/timed_launch.py"
# Short runs are noisy, and PoCL's first includes compiling.
REPEATS = "--repeat=7"
NO_HALVES = "hgemm"


@dataclass
class Timed:
    wall: float
    cpu: float
    results: str


def launch(name: str, platform: dict[str, str], *flags: str) -> Timed:
    said = judge.run("python3", HOST, name, *flags, env={"PYOPENCL_NO_CACHE": "1", **platform})
    return Timed(**json.loads(said))


def time_treepie(name: str, work: Workload, target: str, setup: Setup) -> Timed:
    module = work.source() if isinstance(work.module, Path) else work.source().with_suffix(".spv")
    binary = setup.ours[target].compile({name: module})[name].binary
    platform = {"OCL_ICD_VENDORS": str(judge.PLATFORM), "TREEPIE_TARGET": target}
    return launch(name, platform, f"--binary={binary}", REPEATS)


def time_oclgrind(name: str) -> Timed:
    # It cannot run the rotation that its own optimiser makes of hashcat's shifts.
    is_hashcat = str(workloads.ALL[name]().module).startswith("hashcat")
    return launch(name, oclgrind.environment(), *["--options=-cl-opt-disable"] * is_hashcat)


def time_pocl(name: str) -> Timed:
    return launch(name, {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}, REPEATS)


PEERS: dict[str, Callable[[str], Timed]] = {"Oclgrind": time_oclgrind, "PoCL": time_pocl}


def time_peer(peer: str, name: str, work: Workload, fresh: bool) -> Timed:
    plain = [a if isinstance(a, int | float) else a.tobytes() for a in work.arguments]
    stamp = hashlib.sha256(repr((work.source().read_text(), work.items, plain)).encode())
    path = cost.CACHE / peer.lower() / f"{name}-{stamp.hexdigest()[:16]}.json"
    if fresh or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(PEERS[peer](name))))
    return Timed(**json.loads(path.read_text()))


def measure(setup: Setup) -> Findings:
    peers = [peer for peer in PEERS if not setup.args.quick or peer == "PoCL"]
    # On a busy machine, or against the cache, only CPU time means anything.
    clock = "wall" if setup.args.fresh else "CPU"
    seconds: dict[str, dict[str, float]] = {}
    for name, make in setup.choose(workloads.ALL, workloads.QUICK, sampled=False).items():
        work = make()
        runs = {MACHINES[t]: time_treepie(name, work, t, setup) for t in setup.targets}
        if name != NO_HALVES:
            runs |= {peer: time_peer(peer, name, work, setup.args.fresh) for peer in peers}
        if len({run.results for run in runs.values()}) != 1:
            said = ", ".join(f"{who} {run.results[:8]}" for who, run in runs.items())
            raise judge.Failure(f"{name}: the results differ: {said}")
        seconds[name] = {who: getattr(run, clock.lower()) for who, run in runs.items()}

    found, machines = Findings(), [MACHINES[target] for target in setup.targets]
    for peer in peers:
        for machine in machines:
            speeds = {n: row[peer] / row[machine] for n, row in seconds.items() if peer in row}
            if speeds:
                worst = min(speeds, key=speeds.__getitem__)
                style = "{:.0f} x" if peer == "Oclgrind" else "{:.3f} x"
                found.figures.append(
                    Figure(
                        f"Emulator speed: {machine}, beside {peer}",
                        mean(speeds.values()),
                        style,
                        ("at least", GOAL) if peer == "Oclgrind" else None,
                        f"{clock} time; worst {style.format(speeds[worst])}, {worst}",
                    )
                )

    def cell(row: dict[str, float], who: str) -> str:
        if who not in row:
            return ""
        has_ratio = who in machines and "Oclgrind" in row
        return f"{row[who] * 1000:,.1f}" + (
            f" ({row['Oclgrind'] / row[who]:.0f} x)" if has_ratio else ""
        )

    columns = *machines, *peers
    rows = [[name, *(cell(row, who) for who in columns)] for name, row in seconds.items()]
    title = f"Milliseconds of {clock} time for a launch, and the speed beside Oclgrind"
    found.tables.append(Table(title, ("Kernel", *columns), rows, published=True))
    return found
