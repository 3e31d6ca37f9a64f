"""llama.cpp's shaders give numpy's results, with its own specialisation constants.

Quantised weights are random bits, decoded here as ggml defines their blocks.
"""

import struct
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import judge

Array = NDArray[Any]
Weights = Callable[[np.random.Generator, int], tuple[Array, Array]]

parser = judge.options(__doc__)
parser.add_argument("--target", default="bmg")
args = parser.parse_args()
LANES = 64 if args.target.startswith("gfx") else 32
UNUSED = np.zeros(4, np.float32)
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
# ggml's numbers for its types.
F16, Q4_0, Q8_0, Q4_K = 1, 2, 8, 12


@dataclass
class Run:
    constants: dict[int, int]
    items: tuple[int, int, int]
    # None stands for the output.
    buffers: list[Array | None]
    pushed: list[int | float]
    expected: Array
    # As a share of the largest expected value.
    tolerance: float = 1e-5
    robust: bool = False


def normal(rng: np.random.Generator, *shape: int) -> Array:
    return rng.standard_normal(shape).astype(np.float32)


def halves(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    values = normal(rng, count).astype(np.float16)
    return values, values.astype(np.float64)


def scaled_blocks(rng: np.random.Generator, blocks: int, size: int) -> tuple[Array, Array, Array]:
    """Blocks of a half-precision scale and `size` bytes; then the scales and the bytes alone."""
    scales = rng.uniform(0.01, 0.1, (blocks, 1)).astype(np.float16)
    codes = rng.integers(0, 256, (blocks, size), np.uint8)
    return np.hstack([scales.view(np.uint8), codes]), scales.astype(np.float64), codes


def nibbles(codes: Array) -> Array:
    return np.concatenate([codes & 15, codes >> 4], axis=-1).astype(np.int64)


def q4_0(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    blocks, scales, codes = scaled_blocks(rng, count // 32, 16)
    return blocks, scales * (nibbles(codes) - 8)


def q8_0(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    blocks, scales, codes = scaled_blocks(rng, count // 32, 32)
    return blocks, scales * codes.view(np.int8)


def mxfp4(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    exponents = rng.integers(124, 129, (count // 32, 1), np.uint8)
    codes = rng.integers(0, 256, (count // 32, 16), np.uint8)
    return np.hstack([exponents, codes]), 2.0 ** (exponents - 127.0) * FP4[nibbles(codes)]


def q4_k(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Eight groups of 32, each with a scale and a minimum of six bits, packed in 12 bytes."""
    rest, minimum, codes = scaled_blocks(rng, count // 256, 12 + 128)
    scale = rng.uniform(0.01, 0.1, minimum.shape).astype(np.float16)
    a, b, c = codes[:, :4], codes[:, 4:8], codes[:, 8:12]
    scales = np.hstack([a & 63, c & 15 | a >> 6 << 4]) * scale.astype(np.float64)
    minima = np.hstack([b & 63, c >> 4 | b >> 6 << 4]) * minimum
    groups = nibbles(codes[:, 12:].reshape(-1, 4, 32)).reshape(-1, 8, 32)
    return np.hstack([scale.view(np.uint8), rest]), scales[..., None] * groups - minima[..., None]


def matrix_vector(weights: Weights, rng: np.random.Generator) -> Run:
    rows, inner, columns = 7, 1024, 2
    (a, decoded), b = weights(rng, rows * inner), normal(rng, columns, inner)
    pushed: list[int | float] = [inner, inner, inner, rows, rows * inner, inner, rows]
    return Run(
        {0: LANES, 1: 2, 2: columns},
        (LANES * 4, 1, 1),
        [a, b, None, UNUSED, UNUSED],
        [*pushed, 0, 0, 1, 1, 1, 1],
        b @ decoded.reshape(rows, inner).T,
    )


def warptile(size: str, depth: int, cooperative: bool) -> list[int]:
    """llama.cpp's constants 0 to 10 for a matrix product, and Intel's cooperative shape.

    They are the threads, then the sizes of a work-group's tile, a subgroup's and a lane's.
    """
    threads, side, subgroup, lane = {
        "small": (LANES, 32, [32, 32], [2, 2, 1]),
        "medium": (128, 64, [LANES, 32], [4, 2, 1]),
        "large": (128, 128, [2 * LANES, 64], [4, 4, 1]),
    }[size]
    return [
        threads,
        side,
        side,
        depth,
        *subgroup,
        2,
        *([8, 16, 16] if cooperative else lane),
        LANES,
    ]


def matrix_matrix(
    weights: Weights,
    kind: int | None,
    cooperative: bool,
    size: str,
    m: int,
    rng: np.random.Generator,
) -> Run:
    """`kind` is for a shader that takes any type.

    Where the last tile sticks out, the shaders read past the weights and rely on robust access.
    """
    n, k = 24, 256
    (a, decoded), b = weights(rng, m * k), normal(rng, n, k)
    tile = warptile(size, 16 if weights is halves else 32, cooperative)
    return Run(
        dict(enumerate(tile)) | ({12: kind} if kind else {}),
        (tile[0] * -(-m // tile[1]), 1, 1),
        [a, b, None],
        [m, n, k, k, k, m, m * k, n * k, m * n, 0, 1, k, 1, 1, 1, 1],
        b @ decoded.reshape(m, k).T,
        tolerance=2e-3,
        robust=m % tile[1] != 0,
    )


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    shares: Array = powers / powers.sum(-1, keepdims=True)
    return shares


def soft_max(rng: np.random.Generator) -> Run:
    rows, columns = 5, 100
    x, mask = normal(rng, rows, columns), np.zeros((rows, columns), np.float32)
    mask[:, ::3] = -np.inf
    shape: list[int | float] = [columns, rows, columns, rows, 1, 1, 1]
    return Run(
        {0: LANES},
        (LANES * rows, 1, 1),
        [x, mask, UNUSED, None],
        [*shape, columns, x.size, x.size, 0.5, 0.0, 1.0, 1.0, 1, rows, 0],
        softmax(0.5 * x.astype(np.float64) + mask),
    )


def tensor(rows: int, columns: int) -> list[int | float]:
    """The four sizes and the four strides."""
    return [columns, rows, 1, 1, 1, columns, rows * columns, rows * columns]


def rms_norm(rng: np.random.Generator) -> Run:
    rows, columns, epsilon = 3, 700, 1e-5
    x, weight = normal(rng, rows, columns), normal(rng, columns)
    shapes = tensor(rows, columns) + tensor(1, columns) + tensor(rows, columns)
    return Run(
        {1: 1},
        (512 * rows, 1, 1),
        [x, weight, None],
        [x.size, *shapes, 0, epsilon, 0.0, 0],
        x / np.sqrt(np.mean(x.astype(np.float64) ** 2, -1, keepdims=True) + epsilon) * weight,
    )


def rope(neox: bool, rng: np.random.Generator) -> Run:
    tokens, heads, size, base = 3, 2, 64, 10000.0
    x, positions = normal(rng, tokens, heads, size), np.array([1, 5, 11], np.int32)
    step = base ** (-2 / size)
    turn = np.exp(1j * positions[:, None, None] * step ** np.arange(size // 2))
    real, imaginary = (
        (np.s_[..., : size // 2], np.s_[..., size // 2 :])
        if neox
        else (np.s_[..., ::2], np.s_[..., 1::2])
    )
    turned, expected = (x[real] + 1j * x[imaginary]) * turn, np.zeros(x.shape)
    expected[real], expected[imaginary] = turned.real, turned.imag
    angles: list[int | float] = [1.0, base, 0.0, 1.0, 0.0, 0.0, step]
    strides = [size, size * heads, x.size]
    return Run(
        {},
        (tokens * heads, 256, 1),
        [x, positions, UNUSED, None, UNUSED],
        [
            2 * neox,
            tokens * heads,
            size,
            0,
            *angles,
            *[0] * 8,
            size,
            heads,
            tokens,
            *strides * 2,
            0,
            0,
        ],
        expected,
        tolerance=2e-3,
    )


def flash_attention(constants: dict[int, int], rng: np.random.Generator) -> Run:
    queries, keys, heads, size, scale = 16, 128, 2, 64, 0.125
    q = normal(rng, heads, queries, size)
    k, v = (normal(rng, heads, keys, size).astype(np.float16) for _ in range(2))
    attention = softmax(scale * q.astype(np.float64) @ k.transpose(0, 2, 1)) @ v
    shapes = [queries, keys, heads, queries, 1, *[heads, 1] * 3, 0, 0, 0]
    strides = [size, q[0].nbytes, q.nbytes, *[size, k[0].nbytes, k.nbytes] * 2]
    return Run(
        {0: 4 * LANES, 3: size, 4: size, 6: 8, 8: LANES, 12: F16, 13: F16} | constants,
        (4 * LANES * queries // constants[1], heads, 1),
        [q, k, v, UNUSED, UNUSED, None, UNUSED, UNUSED],
        [*shapes, *strides, scale, 0.0, 0.0, 0, 1.0, 1.0, 1, keys, 1],
        attention.transpose(1, 0, 2),
        tolerance=1e-2,
    )


# The corpus can name only some shaders. The others go by their place in the library.
SHADERS: dict[str, Callable[[np.random.Generator], Run]] = {
    "plain/*_mul_mat_vec_f16_f32_f32": partial(matrix_vector, halves),
    "plain/*_mul_mat_vec_q4_0_f32_f32": partial(matrix_vector, q4_0),
    "plain/*_mul_mat_vec_q4_k_f32_f32": partial(matrix_vector, q4_k),
    "plain/*_mul_mat_vec_q8_0_f32_f32": partial(matrix_vector, q8_0),
    "plain/*_mul_mat_vec_mxfp4_f32_f32": partial(matrix_vector, mxfp4),
    "plain/*_soft_max_f32": soft_max,
    "plain/*_rms_norm_f32": rms_norm,
    "plain/*_rope_norm_f32": partial(rope, False),
    "plain/*_rope_neox_f32": partial(rope, True),
    "plain/0200_*": partial(flash_attention, {1: 8, 2: 64, 7: 4}),
    "matrix/*_flash_attn_f32_f16_aligned_cm1": partial(flash_attention, {1: 16, 2: 64, 7: 4}),
}
PRODUCTS: list[tuple[str, Weights, int | None]] = [
    ("plain/*_matmul_f16_f32", halves, None),
    ("plain/*_matmul_mxfp4_f32", mxfp4, None),
    *(
        (pattern, weights, kind)
        for pattern in ("plain/0673_*", "matrix/0674_*")
        for weights, kind in ((q4_0, Q4_0), (q8_0, Q8_0), (q4_k, Q4_K))
    ),
]


def check(case: tuple[Path, Callable[[np.random.Generator], Run]]) -> None:
    path, prepare = case
    run = prepare(np.random.default_rng(1))
    with tempfile.TemporaryDirectory() as name:
        output, pushed = Path(name, "output"), Path(name, "pushed")
        options = [f"--spec={number}={value}" for number, value in run.constants.items()]
        options += ["--robust"] * run.robust
        for index, buffer in enumerate(run.buffers):
            if buffer is None:
                options.append(f"--arg=out:f32:{run.expected.size}={output}")
            else:
                buffer.tofile(f"{name}/{index}")
                options.append(f"--arg=in:{name}/{index}")
        layout = "".join("f" if isinstance(word, float) else "I" for word in run.pushed)
        pushed.write_bytes(struct.pack(layout, *run.pushed))
        options += [f"--arg=bytes:{pushed}", f"--global={','.join(map(str, run.items))}"]
        judge.run(judge.TREEPIE, "run", path, "-t", args.target, "--validate", *options)
        errors = np.abs(np.fromfile(output, np.float32) - run.expected.ravel())
    if not errors.max() <= run.tolerance * np.abs(run.expected).max():
        raise judge.Failure(f"element {errors.argmax()} is off by {errors.max():.3g}")


def find(pattern: str) -> dict[str, Path]:
    paths = sorted(judge.corpus("ggml").glob(f"{pattern}.spv"))
    if not paths:
        raise SystemExit(f"the corpus has no shader {pattern}")
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


cases: dict[str, tuple[Path, Callable[[np.random.Generator], Run]]] = {}
for pattern, prepare in SHADERS.items():
    cases |= {name: (path, prepare) for name, path in find(pattern).items()}
for (pattern, weights, kind), size, m in product(
    PRODUCTS, ("small", "medium", "large"), (128, 136)
):
    prepare = partial(matrix_matrix, weights, kind, pattern.startswith("matrix"), size, m)
    for name, path in find(pattern).items():
        cases[f"{name}/{weights.__name__}/{size}/{m}"] = path, prepare
judge.judge(judge.choose(cases, args, quick=6), check, args.jobs)
