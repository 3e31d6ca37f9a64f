"""What a section of the benchmark is given, and what it gives back."""

import argparse
import functools
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import judge
from bench.compilers import VENDORS, Compiler, Treepie

Case = TypeVar("Case")
MACHINES = {"bmg": "Xe2", "gfx900": "gfx900"}
MEGABYTE = 10**6


@dataclass
class Figure:
    label: str
    value: float
    # A format, such as "{:.1f} x".
    style: str
    goal: tuple[Literal["at least", "at most", "under"], float] | None = None
    detail: str = ""

    def headroom(self) -> float:
        """How many times better than its goal the figure is."""
        assert self.goal
        relation, bound = self.goal
        better, worse = (self.value, bound) if relation == "at least" else (bound, self.value)
        return better / worse if worse else float("inf")

    def is_missed(self) -> bool:
        return self.goal is not None and self.headroom() < 1

    def shown(self) -> str:
        return self.style.format(self.value)

    def goal_shown(self) -> str:
        if not self.goal:
            return ""
        return f"{self.goal[0]} " + re.sub(
            r"\.0+\b|(?<=\.\d\d)0", "", self.style.format(self.goal[1])
        )


@dataclass
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    # Whether docs/performance.md shows it too.
    published: bool = False

    def markdown(self) -> str:
        cells = [[str(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = (" | ".join(map(str.ljust, row, widths)) for row in cells)
        return "".join(f"| {line} |\n" for line in lines)


@dataclass
class Findings:
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


class Setup:
    """The options of a run, and its compilers. Each compiles a file once, whoever asks."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.targets = [args.target] if args.target else list(MACHINES)
        self.ours = {t: Treepie("Treepie", judge.BUILD, t, args.repeat) for t in MACHINES}
        self.peer = functools.cache(self.new_peer)

    def new_peer(self, vendor: str) -> Compiler:
        """The vendor's compiler, or the other build that stands in for it."""
        kind = VENDORS[vendor]
        if self.args.against:
            return Treepie("the other build", self.args.against, kind.target, self.args.repeat)
        return kind(self.args.fresh)

    def choose(self, cases: Mapping[str, Case], quick: str, sampled: bool) -> dict[str, Case]:
        """`quick` matches the few cheap cases of a quick run."""
        pattern = self.args.only or (quick if self.args.quick else "")
        matching = [item for item in cases.items() if re.search(pattern, item[0])]
        return dict(matching[:: self.args.sample if sampled else 1])

    def worst(self, rows: Iterable[tuple[float, Sequence[object]]]) -> list[Sequence[object]]:
        """The rows with the highest scores."""
        return [row for _, row in sorted(rows, key=lambda row: -row[0])[: self.args.worst]]


def mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)
