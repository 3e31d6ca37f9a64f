"""llvm-mc encodes and prints random instances of every gfx900 instruction as we do."""

# example: gcn_tool

import re
import subprocess

import gcn
import judge

args = judge.options(__doc__).parse_args()
rows = [line.split("\t") for line in gcn.tool("samples", "4" if args.quick else "40").splitlines()]


def llvm(lines: list[str], *flags: str) -> list[str]:
    """What llvm-mc prints for each line; nothing for one that it refuses."""
    marker = "[0x77,0x07,0x80,0xbf]" if "-disassemble" in flags else "s_nop 0x777"
    source = "".join(f"{line}\n{marker}\n" for line in lines)
    done = subprocess.run([*gcn.MC, *flags], input=source, capture_output=True, text=True)
    answers = re.split(r"\ts_nop 0x777.*\n", re.sub(r"(?m)^\t\..*\n", "", done.stdout))
    return [answer.strip() for answer in answers[:-1]]


encoded = llvm([text for _, text in rows], "-show-encoding")
printed = llvm([f"[{code}]" for code, _ in rows], "-disassemble")
cases: dict[str, list[tuple[str, str, str, str]]] = {}
for (code, text), their_code, their_text in zip(rows, encoded, printed, strict=True):
    cases.setdefault(text.split()[0], []).append((code, text, their_code, their_text))


def check(instances: list[tuple[str, str, str, str]]) -> None:
    for code, text, their_code, their_text in instances:
        if not their_code.endswith(f"[{code}]"):
            raise judge.Failure(f"`{text}` is [{code}], but llvm-mc gives `{their_code}`")
        # llvm-mc has a second spelling for swizzles, and shows 64-bit literals extended.
        if their_text != text and not re.search(r"swizzle\(|0x\w{9}", their_text):
            raise judge.Failure(f"llvm-mc prints `{text}` as `{their_text}`")


judge.judge(judge.choose(cases, args, quick=len(cases)), check, jobs=1)
