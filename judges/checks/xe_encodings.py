"""Intel's assembler agrees with ours on random instructions of every opcode, for Xe2 and Xe3.

Wherever it accepts our text, it must give our bytes and print them as we do. It refuses
some that we leave to the legality checker, but must know at least half of each opcode's.
"""

# example: xe_judge

import ctypes
import re
from collections import defaultdict

import judge

LIBRARY = ctypes.CDLL("libiga64.so.2")
NUMERIC_LABELS, SYMBOLIC_BFN = 0x1, 0x80
# Opcodes that a generation lacks.
MISSING = {2: set(), 3: {"brc", "brd"}}


def options(*words: int) -> ctypes.Array[ctypes.c_uint32]:
    """One of the library's option structs, which start with their own size."""
    return (ctypes.c_uint32 * (len(words) + 1))(4 * (len(words) + 1), *words)


class Iga:
    def __init__(self, generation: int) -> None:
        self.context = ctypes.c_void_p()
        if LIBRARY.iga_context_create(options(0, generation << 24, 0), ctypes.byref(self.context)):
            raise judge.Failure(f"libiga64 does not know generation {generation}")

    def assemble(self, text: str) -> bytes | None:
        start, size = ctypes.c_void_p(), ctypes.c_uint32()
        settings = options(0, 0, 0, 0, 0, 0, 0)
        outputs = ctypes.byref(start), ctypes.byref(size)
        failed = LIBRARY.iga_context_assemble(self.context, settings, text.encode(), *outputs)
        return None if failed else ctypes.string_at(start, size.value)

    def disassemble(self, code: bytes) -> str:
        text = ctypes.c_char_p()
        settings, padded = options(NUMERIC_LABELS | SYMBOLIC_BFN, 0, 0, 0, 0), code.ljust(16, b"\0")
        LIBRARY.iga_context_disassemble_instruction(
            self.context, settings, padded, None, None, ctypes.byref(text)
        )
        return " ".join((text.value or b"").decode().partition("//")[0].split())


def check(case: tuple[int, list[tuple[bytes, str]]]) -> None:
    generation, instructions = case
    iga, agreed = Iga(generation), 0
    for code, text in instructions:
        theirs, printed = iga.assemble(text), iga.disassemble(code)
        if printed == text and theirs in (None, code):
            agreed += 1
        elif theirs is not None:
            raise judge.Failure(f"{text}\n{printed}\n{code[::-1].hex()}\n{theirs[::-1].hex()}")
    agreements.append(agreed)
    if 2 * agreed < len(instructions):
        raise judge.Failure(f"iga64 knows only {agreed} of {len(instructions)}")


args = judge.options(__doc__).parse_args()
count = 30_000  # Also when quick: fewer leave too few of each opcode to ask for half.
by_opcode: dict[str, list[tuple[bytes, str]]] = defaultdict(list)
for line in judge.run(judge.example("xe_judge"), "random", str(count)).splitlines():
    digits, text = line.split(" ", 1)
    opcode = re.split(r"[. ]", re.sub(r"^\(.*?\) ", "", text))[0]
    by_opcode[opcode].append((bytes.fromhex(digits)[::-1], text))
agreements: list[int] = []
cases = {
    f"xe{generation}/{opcode}": (generation, instructions)
    for generation, missing in MISSING.items()
    for opcode, instructions in by_opcode.items()
    if opcode not in missing
}
judge.judge(judge.choose(cases, args, quick=len(cases)), check, args.jobs)
print(f"{sum(agreements)} of {2 * count} instructions agree")
