"""Reports open in Chromium with no error, their links and search work, and large ones are quick.

Times are the CPU time of the page's main thread, which other work changes far less than the clock.
"""

import json
import struct
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import browser
import judge
import xe
from judge import Failure

parser = judge.options(__doc__)
parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep pages and screenshots here")
args = parser.parse_args()

KERNELS = judge.REPOSITORY / "tests/reports"
MARKUP = "</script><img src=x onerror=console.log(1)><b>&amp;"
LARGE_INSTRUCTIONS = 50_000
MOST_OPENING_S = 2.0
MOST_WHEEL_FRAME_S = 1 / 60
MOST_DRAG_FRAME_S = 1 / 30
WHEEL_PIXELS = 120
SCROLLED_FRAMES = 60
SOURCE, IR, CODE = (f"[data-pane={name}]" for name in ("source", "ir", "code"))
Data = dict[str, Any]


def expect(holds: object, what: str) -> None:
    if not holds:
        raise Failure(f"{what} {page.problems or ''}")


def report(name: str, *options: str | Path) -> Data:
    """Writes a page, opens it, and gives its first kernel's data."""
    path = folder / f"{name}.html"
    data = json.loads(judge.run(judge.TREEPIE, "report", *options, "-o", path, "--json"))
    page.open(path)
    kernel: Data = data["programs"][0]["kernels"][0]
    return kernel


def shoot(name: str) -> None:
    if args.keep:
        page.screenshot(folder / f"{name}.png")


def search(query: str) -> None:
    page.press("/", *query)
    page.press("Escape")


def use_links(kernel: Data) -> None:
    """Finds an instruction from the middle of the code, and follows it to its IR and its line."""
    code = kernel["code"]
    linked = [at for at, row in enumerate(code) if row["line"] and row["ir"]] or range(len(code))
    query = code[linked[len(linked) // 2]]["text"]
    matches = [row for row in code if query.lower() in row["text"].lower()]
    search(query)
    expect(page.texts("#matches") == [f"1 of {len(matches):,}"], f"{query} is not found")
    expect(query in page.texts(f"{CODE} .cursor mark"), "the match is not marked")
    row = matches[0]
    expect(row["meaning"] in page.texts("#status")[0], "the instruction's meaning is not shown")
    if row["ir"] is not None:
        wanted = [kernel["ir"][row["ir"]]["text"]]
        expect(page.texts(f"{IR} .pinned .text") == wanted, "the IR's line is not lit")
    if row["line"] and page.texts(SOURCE):
        expect(page.texts(f"{SOURCE} .pinned .position") == [str(row["line"])], "wrong line")
        page.press("Escape")
        expect(not page.texts(".row.pinned"), "Escape leaves the selection")
        page.mouse(f"{SOURCE} .row.cursor, {SOURCE} .row[style*=' {20 * (row['line'] - 1)}px']")
        own = {it["text"] for it in code if (it["file"], it["line"]) == (row["file"], row["line"])}
        lit = set(page.texts(f"{CODE} .lit .text"))
        expect(row["text"] in lit and lit <= own, "pointing at a line lights the wrong code")
    page.mouse(f"{CODE} .row .text", click=True)
    page.press("End", "ArrowUp")
    expect(page.texts(f"{CODE} .cursor .text") == [code[-2]["text"]], "the keys do not move")
    page.press("/", "~", "~", "~")
    expect(page.texts("#matches") == ["no match"], "a search for nothing finds something")
    page.press("Escape")
    page.value("document.getElementById('search').value = ''")


def tour(name: str, kernel: Data) -> None:
    """Goes through the links and every view, in both themes."""
    page.press("1")
    use_links(kernel)
    page.press("1", "f")
    expect(len(page.texts(".finding")) == len(kernel["findings"]), "a finding is missing")
    if kernel["findings"]:
        first = kernel["code"][kernel["findings"][0]["instructions"][0]]
        expect(first["text"] in page.texts(f"{CODE} .pinned .text"), "a finding leads nowhere")
    shoot(f"{name}-code")
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.value(background)
    page.press("t")
    expect(page.value(background) != light, "the theme does not change")
    shoot(f"{name}-dark")

    page.press("2")
    blocks = kernel["blocks"]
    expect(len(page.texts(".node")) == len(blocks), "the graph lacks blocks")
    divergent = sum(block["divergent"] for block in blocks)
    expect(len(page.texts(".node.divergent")) == divergent, "divergent branches are not marked")
    page.press("Escape")
    page.mouse(".node", click=True)
    expect(page.texts(f"{CODE} .pinned"), "a block leads to no code")
    shoot(f"{name}-flow")
    page.press("t", "h", "m", "3")
    expect(kernel["occupancy"]["reason"] in page.texts("main")[0], "the summary is missing")
    shoot(f"{name}-summary")


def ggml_matrix_product() -> None:
    m, n, k = 128, 64, 64
    pushed = folder / "pushed"
    pushed.write_bytes(
        struct.pack("16I", m, n, k, k, k, m, m * k, n * k, m * n, 0, 1, k, 1, 1, 1, 1)
    )
    shader = min(judge.corpus("ggml").glob("plain/*_matmul_f16_f32.spv"))
    constants = [f"--spec={pair}" for pair in "0=128 3=32 7=4 8=2 10=32".split()]
    buffers = [f"out:f16:{m * k}", f"out:f32:{n * k}", f"out:f32:{m * n}", f"bytes:{pushed}"]
    kernel = report("ggml", shader, *constants, "--global=256", *(f"--arg={it}" for it in buffers))
    expect(page.texts(SOURCE) and page.texts(f"{CODE} .amount"), "there is no source or no heat")
    tour("ggml", kernel)


def spilling_hashcat_kernel() -> None:
    """SHA-3 at SIMD32 in too few registers. Its source takes clang long, so CI has the SPIR-V."""
    source = judge.corpus("apps") / f"hashcat/m17400_a3-optimized.{'spv' if args.quick else 'cl'}"
    kernel = report("hashcat", source, "-k", "m17400_s04", "--simd", "32", "--max-registers", "96")
    expect(kernel["spill_bytes"] and kernel["findings"][0]["kind"] == "spill", "it does not spill")
    tour("hashcat", kernel)


def ocloc_binary() -> None:
    name, module = min(
        judge.modules("apps", "clblast").items(), key=lambda it: it[1].stat().st_size
    )
    tour("ocloc", report("ocloc", *xe.ocloc("apps", name, module)))


def profile_on_gfx900() -> None:
    launch = "-t gfx900 --global 128 --arg out:f32:8192".split()
    tour("gfx900", report("gfx900", KERNELS / "all.comp", *launch))


def against_the_vendor() -> None:
    launch = "-k flawed --global 16,16 --local 16,16 --arg out:f32:256 --against vendor".split()
    report("vendor", KERNELS / "banks.cl", *launch)
    search("finds: bank_conflict")
    for side in (3, 5):
        lit = page.texts(f".panes > :nth-child({side}) .pinned .text")
        expect(any("load.slm" in text for text in lit), "a line does not light both sides")
    shoot("vendor")
    page.mouse("#sides :nth-child(2)", click=True)
    expect(page.texts(".finding > b") == ["Bank conflict"], "the other side lacks its finding")


def markup_stays_text() -> None:
    source = folder / "<b>&'\".tir"
    body = f'kernel @"{MARKUP}"(%data: buffer) {{\n store(global) %data, 0, 7 ; {MARKUP}\n}}\n'
    source.write_text(body)
    report("markup", source, "--against", "gfx900")
    for view in "1234":
        page.press(view)
        expect(not page.texts("img") and MARKUP in page.value("document.title"), "markup ran")
    expect(any(MARKUP in text for text in page.texts(f"{SOURCE} .text")), "the text is lost")


def frame_seconds(tab: browser.Page, pixels: str) -> float:
    before = tab.busy_seconds()
    tab.value(f"""(async () => {{
        const scroller = document.querySelector('{CODE} .scroller');
        for (let frame = 0; frame < {SCROLLED_FRAMES}; frame++) {{
            scroller.scrollTop += {pixels};
            await new Promise(requestAnimationFrame);
        }}
    }})().then(() => {browser.FRAME})""")
    return (tab.busy_seconds() - before) / SCROLLED_FRAMES


def large_kernel() -> None:
    step = "    a = (a ^ b) + {0}u; b = (b >> 3u) + (a | {0}u);\n"
    branch = "    if a % 8 == 0 {{ data[id.x + {0}] = b; }}\n"
    body = (branch if line % 50 == 0 else step for line in range(LARGE_INSTRUCTIONS // 4 - 2000))
    source = folder / "large.wgsl"
    source.write_text(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;\n"
        "@compute @workgroup_size(64) fn large(@builtin(global_invocation_id) id: vec3u) {\n"
        "    var a = data[id.x]; var b = id.x;\n"
        + "".join(text.format(line + 1) for line, text in enumerate(body))
        + "    data[id.x] = a + b;\n}\n"
    )
    kernel = report("large", source, "--global=64", "--arg=out:u32:16384")
    expect(kernel["instructions"] >= LARGE_INSTRUCTIONS, f"only {kernel['instructions']} long")

    with browser.chromium() as fresh:
        start = time.monotonic()
        fresh.open(folder / "large.html")
        wall, opening = time.monotonic() - start, fresh.busy_seconds()
        wheel = frame_seconds(fresh, str(WHEEL_PIXELS))
        # As when the scroll bar is dragged: each frame jumps so far that every row is new.
        drag = frame_seconds(fresh, f"scroller.scrollHeight / {SCROLLED_FRAMES}")
        expect(fresh.texts(f"{CODE} .text")[-1] == kernel["code"][-1]["text"], "it did not scroll")
    size = (folder / "large.html").stat().st_size / 1e6
    print(
        f"{kernel['instructions']} instructions, {size:.1f} MB: opens in {opening:.2f} s "
        f"({wall:.1f} s by the clock), and a frame takes {1000 * wheel:.1f} ms by wheel "
        f"and {1000 * drag:.1f} ms by scroll bar"
    )
    expect(opening <= MOST_OPENING_S, "it opens too slowly")
    expect(wheel <= MOST_WHEEL_FRAME_S and drag <= MOST_DRAG_FRAME_S, "it scrolls too slowly")
    tour("large", kernel)


def check(case: Callable[[], None]) -> None:
    case()
    expect(not page.problems, "the console is not empty:")


QUICK = [ggml_matrix_product, spilling_hashcat_kernel, ocloc_binary, markup_stays_text]
cases = QUICK if args.quick else [*QUICK, profile_on_gfx900, against_the_vendor, large_kernel]
with tempfile.TemporaryDirectory() as temporary, browser.chromium() as page:
    folder = args.keep or Path(temporary)
    folder.mkdir(parents=True, exist_ok=True)
    chosen = judge.choose({case.__name__: case for case in cases}, args, quick=len(cases))
    judge.judge(chosen, check, jobs=1)
