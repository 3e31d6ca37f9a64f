"""The operands on which the math library is measured, and the true values, from glibc."""

import ctypes
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

import judge

Array = NDArray[Any]
Kind = type[np.floating[Any]]

PI = 4 * np.arctan(np.longdouble(1))
RENAMED = {"ldexp": "scalbln", "maxmag": "fmaxmag", "minmag": "fminmag"}
INTEGER_EDGES = [0, 1, 2, 3, 4, 5, 127, 128, 149, 1023, 1074, 2**24 + 1, 2**31 - 2, 2**31 - 1]


def fract(x: Array, _: Array) -> Array:
    fraction = np.minimum(x - np.floor(x), np.nextafter(x.dtype.type(1), x.dtype.type(0)))
    return np.where(np.isinf(x) | (x == 0), np.copysign(0, x), fraction)


# What C lacks, or defines by the width of the operands.
FORMULAS: dict[str, Callable[[Array, Array], Array]] = {
    "degrees": lambda x, _: x.astype(np.longdouble) * 180 / PI,
    "radians": lambda x, _: x.astype(np.longdouble) * PI / 180,
    "divide": lambda x, y: x.astype(np.longdouble) / y,
    "fract": fract,
    "frexp": lambda x, _: np.frexp(x)[0],
    "modf": lambda x, _: np.modf(x)[0],
    "nextafter": lambda x, y: np.where(x == y, y, np.nextafter(x, y)),
    "sign": lambda x, _: np.where(np.isnan(x), 0, np.copysign(x != 0, x)),
}


class Reference:
    def __init__(self, folder: Path) -> None:
        source, library = judge.REPOSITORY / "judges/tools/quad-reference.c", folder / "quad.so"
        judge.run("gcc", "-O1", "-shared", "-fPIC", source, "-o", library)
        self.loops, self.libm = ctypes.CDLL(str(library)), ctypes.CDLL("libm.so.6")

    def values(self, name: str, operands: str, x: Array, y: Array) -> Array:
        if name in FORMULAS:
            return FORMULAS[name](x, y).astype(np.longdouble)
        exact = np.zeros(len(x), np.longdouble)
        arrays: list[Array] = [x.astype(np.float64), y.astype(np.float64), exact]
        function = self.libm[RENAMED.get(name, name) + "f128"]
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in arrays)
        self.loops[f"apply_{operands}"](function, ctypes.c_size_t(len(x)), *pointers)
        if name in ("maxmag", "minmag"):
            # Between zeros of both signs, C allows either; Treepie puts -0 lower.
            zero = x + y if name == "maxmag" else -(-x - y)
            return np.where((x == 0) & (y == 0), zero, exact)
        return exact


def with_neighbours(values: Array, kind: Kind, reach: int) -> Array:
    """The values in both signs, with the floats up to `reach` away from each."""
    unsigned = f"u{np.dtype(kind).itemsize}"
    steps = np.arange(-reach, reach + 1).astype(unsigned)
    near = (values.astype(kind).view(unsigned)[:, None] + steps).ravel().view(kind)
    return np.concatenate([near, -near])


def special_values(kind: Kind) -> Array:
    info = np.finfo(kind)
    ends = [info.smallest_subnormal, info.smallest_normal, info.max, 2.0**info.nmant]
    return np.array([0, 0.5, 1, 1.5, 2, 3, 10, *ends, np.inf, np.nan], np.float64)


def near_quarter_turns(kind: Kind) -> list[float]:
    """In each binade, a float that is closest to a multiple of pi / 2, by continued fractions."""
    info, found = np.finfo(kind), []
    with mpmath.workprec(1400):
        for exponent in range(-info.nmant, info.maxexp - info.nmant):
            rest, (before, last) = mpmath.frac(mpmath.ldexp(2 / mpmath.pi, exponent)), (0, 1)
            while last < 2 ** (info.nmant + 1):
                rest = 1 / rest
                before, last, rest = last, int(rest) * last + before, mpmath.frac(rest)
            found.append(math.ldexp(before, exponent))
    return found


def edges(kind: Kind) -> Array:
    """Where formulas change, results overflow or vanish, and reductions cancel."""
    info = np.finfo(kind)
    ends = [info.maxexp, info.maxexp + 1, info.minexp, info.minexp - info.nmant - 1]
    twos = np.arange(info.minexp - info.nmant, info.maxexp)
    bases, eighths = [1, math.log(2), math.log10(2)], np.arange(1, 64) / 8
    limits = [special_values(kind), np.outer(ends, bases).ravel()]
    steps = [np.ldexp(1.0, twos), np.outer(twos, bases).ravel(), eighths, eighths * 2 * math.pi]
    others = with_neighbours(np.concatenate([*steps, near_quarter_turns(kind)]), kind, 1)
    return np.concatenate([with_neighbours(np.concatenate(limits), kind, 40), others])


def drawn(random: np.random.Generator, kind: Kind, span: float, count: int) -> Array:
    """A mix of random bits, of values within the span, and of ones ever closer to 0 and to 1."""
    bits = np.frombuffer(random.bytes(count * np.dtype(kind).itemsize), kind)
    within = random.uniform(-1, 1, count)
    closer = within * np.exp2(-random.uniform(0, np.finfo(kind).nmant, count))
    choices = [bits, within * span, within * min(span, 100), within * min(span, 4), closer * span]
    return np.choose(random.integers(6, size=count), [*choices, 1 + closer]).astype(kind)


def operands_for(
    name: str, operands: str, kind: Kind, span: float, count: int, known: Array
) -> tuple[Array, Array]:
    """Every half, or the known edges and `count` seeded values, with a second operand for each."""
    random, info = np.random.default_rng(list(name.encode())), np.finfo(kind)
    if operands == "x" and kind is np.float16:
        every = np.arange(2**16, dtype=np.uint16).view(kind)
        return every, every
    x = np.concatenate([known, drawn(random, kind, span, count)])
    if operands == "x":
        return x, x
    y: Array = drawn(random, kind, span, len(x))
    if name in ("pow", "pown", "powr"):
        # The hardest powers are those that come close to the ends of the range.
        twos = random.uniform(info.minexp - info.nmant, info.maxexp, len(x))
        aimed = twos / np.log2(np.abs(x.astype(np.float64)))
        y = np.choose(random.integers(4, size=len(x)), [y, np.rint(y), aimed, np.rint(aimed)])
    specials = seconds = with_neighbours(special_values(kind), kind, 1)
    if operands == "xn":
        seconds = np.array([*INTEGER_EDGES, *(-n for n in INTEGER_EDGES), -(2**31)], np.int32)
        y = np.nan_to_num(y.astype(np.float64) * (1 if name == "pown" else 40))
        y = y.clip(-(2**31), 2**31 - 1)
    firsts, seconds = (grid.ravel() for grid in np.meshgrid(specials, seconds))
    return np.concatenate([firsts, x]), np.concatenate([seconds, y.astype(seconds.dtype)])


def errors(results: Array, exact: Array, least_scale: Array | float = 0) -> Array:
    """In units of the last place. A wrong NaN, infinity or sign of zero is infinitely far off.

    As in Khronos's conformance tests, a float or double that overflows where the true value is just
    short of that, or the reverse, counts as the next power of two.
    """
    info, nearest = np.finfo(results.dtype), exact.astype(results.dtype)
    scale = np.maximum(np.abs(exact), least_scale).clip(info.smallest_normal, info.max)
    beyond = np.ldexp(np.longdouble(1), info.maxexp) if results.itemsize > 2 else np.inf
    distance = np.abs(results.astype(np.longdouble).clip(-beyond, beyond) - exact)
    error = np.ldexp(distance, info.nmant + 1 - np.frexp(scale)[1])
    error[np.isnan(error) | (np.isinf(nearest) & (results.itemsize == 2))] = np.inf
    error[(results == 0) & (nearest == 0) & (np.signbit(results) != np.signbit(nearest))] = np.inf
    error[(np.isnan(results) & np.isnan(exact)) | (np.isinf(results) & (results == nearest))] = 0
    return np.asarray(error, np.float64)
