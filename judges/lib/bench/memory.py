"""The peak memory of compiling any file of the corpus, be it in part."""

import judge
from bench.figures import MACHINES, MEGABYTE, Figure, Findings, Setup, Table
from bench.static import QUICK

GOAL = 100


def measure(setup: Setup) -> Findings:
    quick = "|".join(QUICK.values())
    modules = setup.choose(judge.modules("apps"), quick, sampled=False)
    # A sample can stand for a mean, but not for a published maximum.
    others = judge.modules("ggml") | judge.modules("piglit")
    modules |= setup.choose(others, quick, sampled=not setup.args.publish)
    peaks = [
        (result.peak_bytes / MEGABYTE, f"{name} for {MACHINES[target]}")
        for target in setup.targets
        for name, result in setup.ours[target].compile(modules).items()
    ]
    if not peaks:
        return Findings()
    most, where = max(peaks)
    label, detail = "Peak memory: any file of the corpus", f"{len(modules)} files; {where}"
    rows = setup.worst((peak, [name, f"{peak:.1f}"]) for peak, name in peaks)
    return Findings(
        [Figure(label, most, "{:.0f} MB", ("under", GOAL), detail)],
        [Table("Most memory", ("File", "MB"), rows)],
    )
