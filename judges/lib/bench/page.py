"""Writes the measured part of docs/performance.md, and its chart."""

import math
import os
import re
from html import escape
from pathlib import Path

import judge
from bench.figures import Figure, Findings, Table

PAGE = judge.REPOSITORY / "docs/performance.md"
CHART = PAGE.with_suffix(".svg")
BEGIN, END = "<!-- The benchmark writes from here. -->", "<!-- The benchmark writes to here. -->"
PEERS = {"IGC": "libigc2", "Mesa": "mesa-vulkan-drivers", "LLVM": "clang-23"}

# The chart, in pixels. A bar's length is the logarithm of its figure's headroom.
WIDTH, ROW, TOP, LABELS, AXIS, DOUBLING, MOST_DOUBLINGS = 900, 22, 44, 450, 640, 60, 2
MET, MISSED, INK, GRID = "#2a7ab9", "#d9662b", "#24292f", "#d0d7de"


def summary(figures: list[Figure]) -> Table:
    rows = [
        [f.label, f.shown(), f.goal_shown() + " (missed)" * f.is_missed(), f.detail]
        for f in figures
    ]
    return Table("Figures", ("Figure", "Measured", "Goal", "Detail"), rows)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def chart(figures: list[Figure]) -> str:
    figures = [figure for figure in figures if figure.goal]
    height = TOP + ROW * len(figures) + ROW // 2
    shapes = [f'<rect width="{WIDTH}" height="{height}" fill="white"/>']
    shapes.append(text(AXIS, 16, "middle", "Times worse (left) or better (right) than the goal"))
    for doublings in range(-MOST_DOUBLINGS, MOST_DOUBLINGS + 1):
        x, stroke = AXIS + doublings * DOUBLING, GRID if doublings else INK
        shapes.append(f'<path d="M{x} {TOP - 4}V{height - 8}" stroke="{stroke}"/>')
        shapes.append(
            text(x, TOP - 9, "middle", f"{1 << abs(doublings)} x" if doublings else "goal")
        )
    for index, figure in enumerate(figures):
        y, colour = TOP + index * ROW, MISSED if figure.is_missed() else MET
        length = DOUBLING * max(-MOST_DOUBLINGS, min(math.log2(figure.headroom()), MOST_DOUBLINGS))
        shapes.append(text(LABELS, y + 15, "end", figure.label))
        shapes.append(
            f'<path d="M{AXIS} {y + 11}h{length:.1f}" stroke="{colour}" stroke-width="14"/>'
        )
        side, anchor = (-6, "end") if length < 0 else (6, "start")
        shapes.append(text(AXIS + length + side, y + 15, anchor, figure.shown()))
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" {style}>'
    return "\n".join([opening, *shapes, "</svg>\n"])


def conditions(sample: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = (
        name
        + " "
        + re.sub(r"^\d+:|[-+~].*", "", judge.run("dpkg-query", "-Wf", "${Version}", package))
        for name, package in PEERS.items()
    )
    processor = model[1] if model else "processor"
    said = f"Measured on {os.cpu_count()} cores ({processor}), beside {', '.join(versions)}."
    return said + f" The means over ggml take one shader in {sample}." * (sample > 1)


def publish(found: Findings, sample: int) -> None:
    parts = [conditions(sample) + "\n", f"![Each figure beside its goal]({CHART.name})\n"]
    parts.append(summary(found.figures).markdown())
    parts += [f"### {t.title}\n\n{t.markdown()}" for t in found.tables if t.published]
    page = PAGE.read_text()
    before, after = page.partition(BEGIN)[0], page.partition(END)[2]
    PAGE.write_text("\n".join([before + BEGIN, "", *parts, END + after]))
    CHART.write_text(chart(found.figures))
