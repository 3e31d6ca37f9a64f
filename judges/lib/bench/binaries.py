"""Reads sizes, widths, registers and spills from any compiler's binaries, without Treepie."""

import array
import math
import re
import struct
from dataclasses import dataclass, field
from pathlib import Path

import judge
import vendor_stats

FUNCTION_SYMBOL = 2
# The section of a zebin that holds the functions which are called through a stack.
XE_FUNCTIONS = "Intel_Symbol_Table_Void_Program"
XE_REGISTER_FILE, XE_MOST_THREADS = 1024, 8

WAVE, MOST_WAVES, SIMDS = 64, 10, 4
VGPRS, VGPR_BLOCK, SGPRS, SGPR_BLOCK, LDS, LDS_BLOCK = 256, 4, 800, 16, 1 << 16, 512
S_NOP, LITERAL, SDWA, DPP = 0xBF80_0000, 0xFF, 0xF9, 0xFA
SOP1, SOPC, SOPP, SOPK, S_SETREG_IMM32 = 0x17D, 0x17E, 0x17F, 0xB, 0x174
MAD_WITH_CONSTANT = {0x17, 0x18, 0x24, 0x25}
# `s_getpc_b64`, and the `s_add_u32` of a distance.
RELATIVE_ADDRESS = re.compile(rb"(\x00\x1c.\xbe).\xff.\x80(....)", re.DOTALL)


@dataclass
class Kernel:
    instructions: int
    simd: int
    spills: bool
    # The threads of an Xe2 vector engine, or the waves of a gfx900 SIMD, that the registers allow.
    register_occupancy: int
    shared_bytes: int = 0
    group_items: int = 0
    # Its share of `Code.callee_instructions`, which other kernels may reach too.
    called: int = 0

    def size(self) -> int:
        return self.instructions + self.called

    def occupancy(self, group_items: int) -> int:
        """On gfx900, only whole work-groups count, and only as many as shared memory holds."""
        if self.simd != WAVE or not group_items:
            return self.register_occupancy
        waves = math.ceil(group_items / WAVE)
        groups = self.register_occupancy * SIMDS // waves
        if self.shared_bytes:
            groups = min(groups, LDS // round_up(self.shared_bytes, LDS_BLOCK))
        return math.ceil(groups * waves / SIMDS)


@dataclass
class Code:
    kernels: dict[str, Kernel] = field(default_factory=dict)
    # In functions outside the kernels' own code.
    callee_instructions: int = 0

    def instructions(self) -> int:
        return self.callee_instructions + sum(k.instructions for k in self.kernels.values())


def round_up(value: int, block: int) -> int:
    return math.ceil(max(value, 1) / block) * block


class Elf:
    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        table, size, count, names = struct.unpack_from("<Q10x3H", self.data, 0x28)
        headers = [struct.unpack_from("<I12x3Q", self.data, table + i * size) for i in range(count)]
        self.addresses = [address for _, address, _, _ in headers]
        self.contents = [self.data[at : at + length] for _, _, at, length in headers]
        self.names = [string(self.contents[names], header[0]) for header in headers]

    def section(self, name: str) -> bytes:
        return self.contents[self.names.index(name)] if name in self.names else b""

    def functions(self) -> dict[str, tuple[str, int, bytes]]:
        """The section, the address and the code of each function symbol."""
        found, strings = {}, self.section(".strtab")
        for name, info, index, value, size in struct.iter_unpack(
            "<IBxHQQ", self.section(".symtab")
        ):
            if info & 0xF == FUNCTION_SYMBOL and 0 < index < len(self.names):
                start = value - self.addresses[index]
                code = self.contents[index][start : start + size]
                found[string(strings, name)] = self.names[index], value, code
        return found


def string(table: bytes, at: int) -> str:
    return table[at : table.index(0, at)].decode()


def count_xe(code: bytes) -> int:
    words, at, count = array.array("I", code), 0, 0
    while at < len(words):
        count += words[at] & 0x7F != 0  # Opcode 0 is padding.
        at += 2 if words[at] >> 29 & 1 else 4
    return count


def count_gcn(code: bytes) -> int:
    """An instruction's first word says whether it has a second. Padding at the end is left out."""
    words, at, count, counted = array.array("I", code), 0, 0, 0
    while at < len(words):
        word, top = words[at], words[at] >> 23
        if not word >> 31:
            long = word & 0x1FF in (LITERAL, SDWA, DPP) or word >> 25 in MAD_WITH_CONSTANT
        elif word >> 30 == 3:
            long = True
        elif top in (SOP1, SOPP):
            long = top == SOP1 and word & 0xFF == LITERAL
        elif word >> 28 == SOPK and top != SOPC:
            long = top == S_SETREG_IMM32
        else:
            long = LITERAL in (word & 0xFF, word >> 8 & 0xFF)
        at, count = at + 1 + long, count + 1
        counted = counted if word in (0, S_NOP) else count
    return counted


def xe_kernel(instructions: int, simd: int, registers: int, spills: bool) -> Kernel:
    return Kernel(instructions, simd, spills, min(XE_REGISTER_FILE // registers, XE_MOST_THREADS))


def gcn_kernel(instructions: int, vgprs: int, sgprs: int, spills: bool, shared: int) -> Kernel:
    waves = VGPRS // round_up(vgprs, VGPR_BLOCK), SGPRS // round_up(sgprs, SGPR_BLOCK)
    return Kernel(instructions, WAVE, spills, min(MOST_WAVES, *waves), shared)


def read_zebin(path: Path) -> Code:
    elf, code = Elf(path), Code()
    listed = re.split(r"\n\w+:", elf.section(".ze_info").decode().partition("\nkernels:")[2])[0]
    for info in listed.split("\n  - name:")[1:]:
        name = info.split()[0].strip("'\"")
        if name != XE_FUNCTIONS:
            simd, registers, spill = (
                vendor_stats.field(info, key) for key in ("simd_size", "grf_count", "spill_size")
            )
            size = count_xe(elf.section(f".text.{name}"))
            code.kernels[name] = xe_kernel(size, simd, registers, spill > 0)
    code.callee_instructions = sum(
        count_xe(body)
        for name, (section, _, body) in elf.functions().items()
        if section.endswith(XE_FUNCTIONS) and name not in (XE_FUNCTIONS, "_entry")
    )
    return code


def callees(kernel: int, bodies: dict[int, bytes]) -> set[int]:
    """The addresses of the functions that the code at one address reaches."""
    reached, unread = {kernel}, [kernel]
    while unread:
        caller = unread.pop()
        for found in RELATIVE_ADDRESS.finditer(bodies[caller]):
            target = caller + found.end(1) + int.from_bytes(found[2], "little", signed=True)
            if target in bodies and target not in reached:
                reached.add(target)
                unread.append(target)
    return reached - {kernel}


def read_code_object(path: Path, notes: str) -> Code:
    functions = Elf(path).functions()
    sizes = {name: count_gcn(body) for name, (_, _, body) in functions.items()}
    bodies = {address: body for _, address, body in functions.values()}
    code = Code()
    for info in re.split(r"\n  - ", notes):
        for name in re.findall(r"\.symbol: +'?(\S+?)\.kd", info):
            keys = "vgpr_count sgpr_count vgpr_spill_count group_segment_fixed_size".split()
            vgprs, sgprs, spills, shared = (vendor_stats.field(info, key) for key in keys)
            kernel = gcn_kernel(sizes.pop(name), vgprs, sgprs, spills > 0, shared)
            kernel.called = sum(count_gcn(bodies[at]) for at in callees(functions[name][1], bodies))
            if required := re.search(r"reqd_workgroup_size:\D+(\d+)\D+(\d+)\D+(\d+)", info):
                kernel.group_items = math.prod(map(int, required.groups()))
            code.kernels[name] = kernel
    code.callee_instructions = sum(sizes.values())
    return code


def read(target: str, paths: list[Path]) -> list[Code]:
    """Several at once, because LLVM's reader is slow to start."""
    if target != "gfx900" or not paths:
        return [read_zebin(path) for path in paths]
    notes = judge.run("llvm-readelf-23", "--notes", *paths).split("amdhsa.kernels:")[1:]
    return [read_code_object(*pair) for pair in zip(paths, notes, strict=True)]
