"""Each compiler behind one interface. The vendors' results and assembly are kept on disk."""

import dataclasses
import functools
import hashlib
import json
import re
import struct
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import judge
import opencl_c
import vendor_stats
from bench import binaries, cost
from bench.binaries import Code, Kernel

Modules = dict[str, Path]
BAD_INPUT = 1
# A shader that takes Mesa longer counts as refused.
MESA_BATCH, MESA_SECONDS = 32, 120
START_UP_REPEATS = 5


@dataclass
class Compiled:
    """`code` is None unless every kernel of the file compiled."""

    code: Code | None
    seconds: float = 0
    peak_bytes: int = 0
    binary: Path | None = None


class Compiler(ABC):
    name: str
    target: str

    @abstractmethod
    def compile(self, modules: Modules) -> dict[str, Compiled]: ...


class Treepie(Compiler):
    """One process for each file, on one thread."""

    def __init__(self, name: str, build: Path, target: str, repeats: int) -> None:
        self.name, self.program, self.target = name, build / "treepie", target
        self.repeats = repeats
        self.folder = tempfile.TemporaryDirectory()
        self.done: dict[tuple[Path, int | None], Compiled] = {}

    def compile(
        self, modules: Modules, simd: int | None = None, least_repeats: int = 1
    ) -> dict[str, Compiled]:
        whole: dict[Path, Compiled] = {}
        for module in modules.values():
            if (module, simd) in self.done:
                continue
            binary = Path(self.folder.name, f"{len(self.done)}.bin")
            flags = f"-t {self.target} -j1 --keep-going" + (f" --simd {simd}" if simd else "")
            command: list[str | Path] = [self.program, "compile", module, *flags.split()]
            spent = cost.measure(
                [*command, "-o", binary], 1 if simd else max(self.repeats, least_repeats)
            )
            if spent.status > BAD_INPUT:
                raise judge.Failure(f"{module}: status {spent.status}: {spent.complaint}")
            self.done[module, simd] = Compiled(None, spent.seconds, spent.peak_bytes, binary)
            if not spent.status:
                whole[binary] = self.done[module, simd]
        for result, code in zip(
            whole.values(), binaries.read(self.target, list(whole)), strict=True
        ):
            result.code = code
        return {name: self.done[module, simd] for name, module in modules.items()}


class Vendor(Compiler):
    """For each module NAME the cache has NAME.json and NAME.asm, and NAME.bin if there is one."""

    package: str

    def __init__(self, fresh: bool) -> None:
        self.folder = cost.CACHE / self.name
        # With `fresh`, times come from this run only.
        self.fresh = fresh
        self.built: set[str] = set()

    @functools.cached_property
    def version(self) -> str:
        return judge.run("dpkg-query", "-Wf", "${Version}", self.package)

    @abstractmethod
    def build(self, modules: Modules) -> Iterator[tuple[str, Compiled]]: ...

    def path(self, name: str, extension: str) -> Path:
        path = self.folder / f"{name}.{extension}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def stamp(self, module: Path) -> str:
        return f"{self.version} {hashlib.sha256(module.read_bytes()).hexdigest()}"

    def recall(self, name: str, module: Path) -> Compiled | None:
        path = self.path(name, "json")
        kept = json.loads(path.read_text()) if path.exists() else {}
        if kept.get("stamp") != self.stamp(module):
            return None
        if code := kept["code"]:
            kernels = {name: Kernel(**fields) for name, fields in code["kernels"].items()}
            code = Code(kernels, code["callee_instructions"])
        return Compiled(code, kept["seconds"], kept["peak_bytes"], self.path(name, "bin"))

    def keep(self, name: str, module: Path, result: Compiled) -> None:
        fields = dataclasses.asdict(replace(result, binary=None)) | {"stamp": self.stamp(module)}
        self.path(name, "part").write_text(json.dumps(fields))
        self.path(name, "part").replace(self.path(name, "json"))

    def compile(self, modules: Modules) -> dict[str, Compiled]:
        known = {name: self.recall(name, module) for name, module in modules.items()}
        timed = {name for name, result in known.items() if result and result.code}
        stale = timed - self.built if self.fresh else set()
        if wanted := {n: module for n, module in modules.items() if n in stale or not known[n]}:
            print(f"{self.name} compiles {len(wanted)} files", file=sys.stderr, flush=True)
            for name, result in self.build(wanted):
                self.keep(name, modules[name], result)
                self.built.add(name)
                known[name] = result
        return {name: result for name, result in known.items() if result}


class Ocloc(Vendor):
    name, target, package = "ocloc", "bmg", "libigc2"

    @functools.cached_property
    def start_up(self) -> float:
        """The time for an empty kernel."""
        with tempfile.TemporaryDirectory() as folder:
            source, module, binary = (Path(folder, f"empty.{e}") for e in ("cl", "spv", "bin"))
            source.write_text("kernel void empty() {}")
            opencl_c.to_spirv(source, module, [])
            spent = cost.measure(vendor_stats.intel_command(module, binary), START_UP_REPEATS)
        if spent.status:
            raise judge.Failure(f"ocloc refuses an empty kernel: {spent.complaint}")
        return spent.seconds

    def build(self, modules: Modules) -> Iterator[tuple[str, Compiled]]:
        for name, module in modules.items():
            binary = self.path(name, "bin")
            spent = cost.measure(vendor_stats.intel_command(module, binary))
            code = None if spent.status else binaries.read_zebin(binary)
            if code:
                self.path(name, "asm").write_text(judge.run(judge.TREEPIE, "disasm", binary))
            yield name, Compiled(code, spent.seconds - self.start_up, spent.peak_bytes, binary)


class Llvm(Vendor):
    """It reads the OpenCL C, not the SPIR-V, so its time is not comparable and is never taken."""

    name, target, package = "llvm", "gfx900", "clang-23"

    def __init__(self, fresh: bool) -> None:
        super().__init__(fresh=False)

    def build(self, modules: Modules) -> Iterator[tuple[str, Compiled]]:
        for name, module in modules.items():
            binary, code = self.path(name, "bin"), None
            if not cost.measure(vendor_stats.amd_command(module, binary)).status:
                listing = judge.run("llvm-objdump-23", "-d", binary)
                self.path(name, "asm").write_text(listing)
                [code] = binaries.read(self.target, [binary])
                listed = vendor_stats.amd_instructions(listing)
                if listed != code.instructions():
                    raise judge.Failure(f"{name}: we count {code.instructions()}, LLVM {listed}")
            yield name, Compiled(code, binary=binary)


class Mesa(Vendor):
    """The time is that of vkCreateComputePipelines alone."""

    package = "mesa-vulkan-drivers"
    driver: str

    @abstractmethod
    def kernel(self, subgroup: int, stats: dict[str, int], listing: str) -> Kernel: ...

    def build(self, modules: Modules) -> Iterator[tuple[str, Compiled]]:
        batches: dict[tuple[bool, bool], list[str]] = {}
        for name, module in modules.items():
            is_new = not self.recall(name, module)
            batches.setdefault((is_new, module.parent.name == "matrix"), []).append(name)
        for (is_new, has_matrices), names in batches.items():
            flags = (
                [f"--timeout={MESA_SECONDS}"]
                + ["--asm"] * is_new
                + ["--subgroup=32"] * has_matrices
            )
            for start in range(0, len(names), MESA_BATCH):
                batch = {name: modules[name] for name in names[start : start + MESA_BATCH]}
                yield from self.build_batch(batch, flags)

    def build_batch(self, batch: Modules, flags: list[str]) -> Iterator[tuple[str, Compiled]]:
        # Its status only says whether it refused a shader, and so does that shader's line.
        command = "sh", "-c", 'mesa-stats "$@"; [ $? -lt 2 ]', "sh", self.driver, *flags
        lines = judge.run(*command, *batch.values(), timeout=MESA_BATCH * MESA_SECONDS).splitlines()
        for name, line in zip(batch, lines, strict=True):
            said, listing = json.loads(line), self.path(name, "asm")
            if "asm" in said:
                listing.write_text(said["asm"])
            if "error" in said:
                yield name, Compiled(None)
            else:
                kernel = self.kernel(said["subgroup"], said["stats"], listing.read_text())
                yield name, Compiled(Code({"main": kernel}), said["cpu_ms"] / 1000)


class Brw(Mesa):
    name, target, driver = "brw", "bmg", "brw"
    REGISTERS = 128

    def kernel(self, subgroup: int, stats: dict[str, int], listing: str) -> Kernel:
        """Its own count leaves out `sync` and `nop`, so the listing's lines are counted."""
        lines = re.findall(r"(?m)^(?:\(.*?\))? +[a-z].*", listing)
        size = sum(8 if "Compacted" in line else 16 for line in lines)
        if binaries.round_up(size, 16) != stats["code_size"]:
            raise judge.Failure(f"brw lists {size} bytes of {stats['code_size']}")
        return binaries.xe_kernel(len(lines), subgroup, self.REGISTERS, stats["spills"] > 0)


class Aco(Mesa):
    name, target, driver = "aco", "gfx900", "aco-gfx900"

    def kernel(self, subgroup: int, stats: dict[str, int], listing: str) -> Kernel:
        encodings = " ".join(re.findall(r"(?m)^\t.*; ([0-9a-f ]+)$", listing)).split()
        code = b"".join(struct.pack("<I", int(word, 16)) for word in encodings)
        repeated = sum(map(int, re.findall(r"then repeated (\d+) times", listing)))
        registers = stats["vgprs"], stats["sgprs"], stats["spilled_vgprs"] > 0
        return binaries.gcn_kernel(
            binaries.count_gcn(code) + repeated, *registers, stats["lds_size"]
        )


VENDORS: dict[str, type[Ocloc | Llvm | Brw | Aco]] = {
    vendor.name: vendor for vendor in (Ocloc, Llvm, Brw, Aco)
}
