"""Derives the math library's polynomials and constants, and prints them as Rust.

    judges/toolchains python3 crates/builtins/coefficients.py \
        > crates/builtins/src/math/coefficients.rs

Each polynomial is the shortest whose weighted error meets its goal. It is found by Lawson's
reweighted least squares. Its coefficients are then rounded one by one, and the rest refitted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp

mp.prec = 320
Number = Any
Function = Callable[[Number], Number]

NODES = 160
REWEIGHTINGS = 12
# Halves are computed in floats, so their coefficients are floats too.
DIGITS = {"half": 24, "single": 24, "double": 53}


@dataclass
class Polynomial:
    """`target(x)` is a polynomial in `variable(x)`; its error counts `weight(x)` times."""

    name: str
    doc: str
    target: Function
    weight: Function
    variable: Function
    start: Callable[[float], Number]
    # For each tier that uses it: where x ends, and the bits of accuracy.
    goals: dict[str, tuple[float, float]]


def rounded(value: Number, digits: int) -> Number:
    with mp.workprec(digits):
        return +value


def least_squares(rows: list[tuple[Number, ...]], count: int, fixed: list[Number]) -> list[Number]:
    """The best `count` coefficients that start with `fixed`, for rows (variable, value, weight)."""
    moments, sums = [mp.zero] * (2 * count), [mp.zero] * (2 * count)
    for variable, value, term in rows:
        for power in range(2 * count):
            moments[power] += term
            sums[power] += term * value
            term *= variable
    free = range(len(fixed), count)
    matrix = mp.matrix([[moments[i + j] for j in free] for i in free])
    rest = [sums[i] - mp.fdot(fixed, moments[i:]) for i in free]
    return fixed + list(mp.lu_solve(matrix, rest))


def fit(polynomial: Polynomial, tier: str) -> list[Number]:
    end, bits = polynomial.goals[tier]
    start = mp.mpf(polynomial.start(end))
    angles = (mp.pi * (2 * node + 1) / (4 * NODES) for node in range(NODES))
    xs = [start + (end - start) * mp.sin(angle) ** 2 for angle in angles]
    goal = mp.mpf(2) ** -bits
    points = [(polynomial.variable(x), polynomial.target(x)) for x in xs]
    # A floor on the weights keeps the error small enough to count linearly.
    weights = [max(abs(polynomial.weight(x)), 8 * goal) for x in xs]

    def errors(coefficients: list[Number]) -> list[Number]:
        def at(variable: Number) -> Number:
            return mp.fsum(c * variable**power for power, c in enumerate(coefficients))

        return [abs(at(v) - value) * w for (v, value), w in zip(points, weights, strict=True)]

    for count in range(1, 40):
        rows = [(v, value, w * w) for (v, value), w in zip(points, weights, strict=True)]
        misses = errors(least_squares(rows, count, []))
        if max(misses) > 4 * goal:
            continue
        for _ in range(REWEIGHTINGS):
            rows = [(v, value, w * miss) for (v, value, w), miss in zip(rows, misses, strict=True)]
            misses = errors(least_squares(rows, count, []))
        if max(misses) <= goal:
            fixed: list[Number] = []
            while len(fixed) < count:
                fixed.append(rounded(least_squares(rows, count, fixed)[len(fixed)], DIGITS[tier]))
            return fixed
    raise ValueError(f"no polynomial meets the goal of {polynomial.name} for {tier}")


def tiers(ends: float | tuple[float, ...], *bits: float) -> dict[str, tuple[float, float]]:
    """The goals for half, single and double in turn; 0 bits leaves a tier out."""
    each = ends if isinstance(ends, tuple) else (ends,) * len(bits)
    return {tier: (end, goal) for tier, end, goal in zip(DIGITS, each, bits, strict=False) if goal}


def square(x: Number) -> Number:
    return x * x


def zero(_: float) -> float:
    return 0


def odd(name: str, function: Function, goals: dict[str, tuple[float, float]]) -> Polynomial:
    doc = f"`{name}(x) = x + x^3 P(x^2)`"
    target, weight = (lambda x: (function(x) - x) / x**3), (lambda x: x**3 / function(x))
    return Polynomial(name.upper(), doc, target, weight, square, zero, goals)


def scaled_erfc(x: Number) -> Number:
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def stirling(inverse: Number) -> Number:
    x = 1 / inverse
    return x * (mp.loggamma(1 + x) - (x + 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


POLYNOMIALS = [
    Polynomial(
        "EXPM1",
        "`exp(x) = 1 + x + x^2 P(x)`",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x * x / mp.expm1(x),
        lambda x: x,
        lambda end: -end,
        tiers(0.35, 0, 25.5, 55),
    ),
    Polynomial(
        "LOG",
        "`log((1 + x) / (1 - x)) = 2x + x^3 P(x^2)`",
        lambda x: 2 * (mp.atanh(x) - x) / x**3,
        lambda x: x * x / 2,
        square,
        zero,
        tiers(0.2, 0, 26, 56),
    ),
    Polynomial(
        "LOG_TAIL",
        "`log((1 + x) / (1 - x)) = 2x + 2/3 x^3 + x^5 P(x^2)`",
        lambda x: 2 * (mp.atanh(x) - x - x**3 / 3) / x**5,
        lambda x: x**4 / 2,
        square,
        zero,
        tiers(0.172, 0, 31, 64),
    ),
    odd("sin", mp.sin, tiers(0.8, 14, 25, 55)),
    Polynomial(
        "COS",
        "`cos(x) = 1 + x^2 P(x^2)`",
        lambda x: (mp.cos(x) - 1) / x**2,
        lambda x: x * x / mp.cos(x),
        square,
        zero,
        tiers(0.8, 14, 25, 54),
    ),
    odd("asin", mp.asin, tiers(0.5, 14, 25, 55)),
    odd("atan", mp.atan, tiers(1.0, 14, 25, 54)),
    odd("sinh", mp.sinh, tiers((0.25, 1.0, 1.0), 20, 24.5, 55)),
    odd("tanh", mp.tanh, tiers((0.25, 0.625, 0.625), 20, 25, 54)),
    odd("asinh", mp.asinh, tiers(0.25, 20)),
    odd("atanh", mp.atanh, tiers(0.25, 19)),
    Polynomial(
        "ERF",
        "`erf(x) = x P(x^2)`",
        lambda x: mp.erf(x) / x,
        lambda x: x / mp.erf(x),
        square,
        zero,
        tiers(1.0, 13, 22.5, 53),
    ),
    Polynomial(
        "ERF_TAIL",
        "`erfc(x) = 2^P(x - 1)` from 1 on, with an absolute error",
        lambda x: mp.log(mp.erfc(x), 2),
        lambda x: mp.erfc(x) * mp.ln2,
        lambda x: x - 1,
        lambda _: 1,
        tiers((3.0, 4.0, 6.0), 14, 24, 53),
    ),
    Polynomial(
        "ERFC",
        "`erfc(x) = exp(-x^2) / (x + 3) P(x / (x + 3) - 1/2)`",
        scaled_erfc,
        lambda x: 1 / scaled_erfc(x),
        lambda x: x / (x + 3) - 0.5,
        zero,
        tiers((4.0, 10.125, 27.5), 13, 23, 52),
    ),
    Polynomial(
        "LGAMMA",
        "`lgamma(2 + x) = x P(x)`",
        lambda x: mp.loggamma(2 + x) / x,
        lambda x: x / mp.loggamma(2 + x),
        lambda x: x,
        lambda end: -end,
        tiers(0.5, 15, 24, 53),
    ),
    Polynomial(
        "STIRLING",
        "`x P(x^2)` is what Stirling's formula lacks of `lgamma(1 + 1/x)`",
        stirling,
        lambda x: x,
        square,
        zero,
        tiers(0.125, 14, 25, 54),
    ),
]

CONSTANTS: dict[str, Callable[[], Number]] = {
    "ONE": lambda: mp.one,
    "TWO_THIRDS": lambda: mp.mpf(2) / 3,
    "LN_2": lambda: mp.log(2),
    "LN_10": lambda: mp.log(10),
    "LOG2_E": lambda: 1 / mp.log(2),
    "LOG10_E": lambda: 1 / mp.log(10),
    "LOG10_2": lambda: mp.log10(2),
    "HALF_PI": lambda: mp.pi / 2,
    "INVERSE_PI": lambda: 1 / mp.pi,
    "LN_ROOT_TWO_PI_E": lambda: (mp.log(2 * mp.pi) + 1) / 2,
}
TWO_OVER_PI_WORDS = 20


def listed(items: list[str], indent: int, across: int) -> str:
    lines = (", ".join(items[at : at + across]) for at in range(0, len(items), across))
    return "".join(f"\n{' ' * (indent + 4)}{line}," for line in lines) + "\n" + " " * indent


def main() -> None:
    print("//! Polynomials and constants. `coefficients.py` writes this file: do not edit it.")
    print("#![allow(clippy::approx_constant)]\n\nuse super::series::{Constant, Fit, Polynomial};\n")
    for name, make in CONSTANTS.items():
        parts: list[Number] = []
        for _ in range(3):
            parts.append(rounded(make() - mp.fsum(parts), 53))
        print(f"pub const {name}: Constant = Constant({[float(part) for part in parts]});")
    with mp.workprec(64 * TWO_OVER_PI_WORDS + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * (TWO_OVER_PI_WORDS - 1)))
    words = [f"{bits >> 64 * at & 2**64 - 1:#018x}" for at in reversed(range(TWO_OVER_PI_WORDS))]
    print("\n/// 2 / pi, highest bits first. The point is after the first word.")
    print(f"pub const TWO_OVER_PI: [u64; {len(words)}] = [{listed(words, 0, 5)}];")
    for polynomial in POLYNOMIALS:
        print(f"\n/// {polynomial.doc}.\npub const {polynomial.name}: Polynomial = Polynomial {{")
        for tier in DIGITS:
            if tier not in polynomial.goals:
                print(f"    {tier}: None,")
                continue
            terms = listed([repr(float(term)) for term in fit(polynomial, tier)], 4, 4)
            end = polynomial.goals[tier][0]
            print(f"    {tier}: Some(Fit {{ end: {end}, terms: &[{terms}] }}),")
        print("};")


main()
