"""The launches that the emulator is measured on: ten application kernels and a matrix product.

Floats are small whole numbers, so that every correct compiler gives the same bits.
"""

import hashlib
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import judge

Array = NDArray[Any]
Argument = int | float | Array

# Positions among the arguments that all of hashcat's kernels share.
PASSWORDS, PREFIXES, STATE, DIGESTS, SALTS, PARAMETERS = 0, 3, 4, 15, 17, 24
PASSWORD_WORDS, SALT_LENGTH_WORD, BCRYPT_WORDS = 64, 128, 2 * 18 + 4 * 256
HASHCAT_GROUP = 8


@dataclass
class Workload:
    # FOLDER/NAME in the corpus, or a file of ours.
    module: str | Path
    kernel: str
    items: tuple[int, ...]
    group: tuple[int, ...]
    arguments: list[Argument]

    def source(self) -> Path:
        if isinstance(self.module, Path):
            return self.module
        return judge.corpus("apps") / f"{self.module}.cl"

    def buffers(self) -> list[Array]:
        return [argument for argument in self.arguments if isinstance(argument, np.ndarray)]


def floats(count: int, kind: str = "f4", most: int = 3) -> Array:
    return np.random.default_rng(count).integers(-most, most + 1, count).astype(kind)


def words(count: int) -> Array:
    return np.random.default_rng(count).integers(0, 1 << 32, count, dtype=np.uint32)


def matrices(size: int, kind: str = "f4") -> list[Array]:
    return np.split(floats(3 * size * size, kind), 3)


def product(size: int = 192) -> Workload:
    source = judge.REPOSITORY / "judges/hosts/matrix_product.cl"
    return Workload(source, "product", (size, size), (16, 16), [*matrices(size), size])


def gemm(module: str, kind: str, size: int = 128) -> Workload:
    arguments: list[Argument] = [size, size, size, 2.0, -1.0, *matrices(size, kind), 0, 0]
    return Workload(f"clblast/{module}", "Xgemm", (size // 4, size // 8), (16, 8), arguments)


def gemm_direct(size: int = 128) -> Workload:
    a, b, c = matrices(size)
    arguments: list[Argument] = [size, size, size, 2.0, -1.0]
    arguments += [a, 0, size, b, 0, size, c, 0, size, 0, 0, 0]
    return Workload("clblast/sgemm_direct", "XgemmDirectNN", (size // 4,) * 2, (8, 8), arguments)


def gemv(rows: int = 512, columns: int = 1024) -> Workload:
    arguments: list[Argument] = [rows, columns, 2.0, -1.0, 0, floats(rows * columns), 0, rows]
    arguments += [floats(columns), 0, 1, floats(rows), 0, 1, 0, 0, 0, 0]
    return Workload("clblast/sgemv", "Xgemv", (rows,), (64,), arguments)


def reduction(module: str, kernel: str, results: str, most: int, size: int = 1 << 19) -> Workload:
    groups = 128
    outputs = [np.zeros(groups, kind) for kind in results.split()]
    arguments: list[Argument] = [size, floats(size, most=most), 0, 1, *outputs]
    return Workload(f"clblast/{module}", kernel, (groups * 64,), (64,), arguments)


def im2col(side: int = 64, channels: int = 8, window: int = 3) -> Workload:
    pixels = side * side * channels
    arguments: list[Argument] = [side, side, channels, side, side, window, window, *[1] * 6]
    arguments += [floats(pixels), 0, np.zeros(pixels * window * window, "f4"), 0]
    items = side, side * channels
    return Workload("clblast/sim2col", "Xim2colKernelNormal", items, (8, 8), arguments)


def hashcat(
    module: str, kernel: str, items: int, rounds: int, prefixes: int, given: dict[int, Array]
) -> Workload:
    parameters = struct.pack("4I3Q4I2Q", 0, 0, 0, 0, 0, rounds, prefixes, 1, 0, 0, 0, 0, items)
    given = given | {PARAMETERS: np.frombuffer(parameters, np.uint32)}
    arguments: list[Argument] = [
        given.get(position, np.zeros(256, np.uint32)) for position in range(PARAMETERS + 1)
    ]
    return Workload(f"hashcat/{module}", kernel, (items,), (HASHCAT_GROUP,), arguments)


def passwords(texts: list[bytes], padding: bytes = b"") -> Array:
    records = (
        (text + padding).ljust(4 * PASSWORD_WORDS, b"\0") + struct.pack("I", len(text))
        for text in texts
    )
    return np.frombuffer(b"".join(records), np.uint32)


def salt() -> Array:
    record = np.zeros(256, np.uint32)
    record[:2], record[SALT_LENGTH_WORD] = words(2), 8
    return record


def md5crypt(items: int = 64, rounds: int = 100) -> Workload:
    """The passwords have one length, because hashcat sorts its candidates by that."""
    texts = [row.tobytes() for row in np.split(words(2 * items), items)]
    given = {PASSWORDS: passwords(texts), STATE: words(4 * items), SALTS: salt()}
    return hashcat("m00500-optimized", "m00500_loop", items, rounds, 0, given)


def bcrypt(items: int = 16) -> Workload:
    given = {STATE: words(BCRYPT_WORDS * items), SALTS: salt()}
    return hashcat("m03200-pure", "m03200_loop", items, 1, 0, given)


def sha3(items: int = 32, prefixes: int = 16) -> Workload:
    """One of the candidates has the digest that is searched for."""
    heads, tails = words(prefixes), [row.tobytes() for row in np.split(words(4 * items), items)]
    digest = hashlib.sha3_256(heads[-1].tobytes() + tails[-1]).digest()
    given = {
        PASSWORDS: passwords([bytes(4) + tail for tail in tails], b"\x06"),
        PREFIXES: heads,
        DIGESTS: np.frombuffer(digest[24:32] + digest[16:24], np.uint32),
    }
    return hashcat("m17400_a3-optimized", "m17400_s08", items, 0, prefixes, given)


THE_TEN: dict[str, Callable[[], Workload]] = {
    "sgemm": partial(gemm, "sgemm", "f4"),
    "hgemm": partial(gemm, "hgemm", "f2"),
    "sgemm_direct": gemm_direct,
    "sgemv": gemv,
    "snrm2": partial(reduction, "snrm2", "Xnrm2", "f4", 3),
    "samax": partial(reduction, "samax", "Xamax", "f4 u4", 1 << 20),
    "sim2col": im2col,
    "m00500_loop": md5crypt,
    "m03200_loop": bcrypt,
    "m17400_s08": sha3,
}
ALL = {"product": product, **THE_TEN}
QUICK = "snrm2"
