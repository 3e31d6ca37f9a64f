"""Writes random OpenCL C kernels whose results the language defines bit for bit.

Signed arithmetic goes through the unsigned type, divisors are made positive, a NaN becomes zero,
and every loop and backward `goto` is bounded. Work-items share local memory only across barriers.
"""

from dataclasses import dataclass
from random import Random

# The launch: two groups, each of full subgroups and a partial one at any subgroup size.
GROUP = 70
ITEMS = 2 * GROUP
# The 64-bit words that a work-item reads, and that it writes.
INPUTS = 4
OUTPUTS = 8
# The argument `n`, which bounds loops.
TRIPS = 2

BITS = {"char": 8, "short": 16, "int": 32, "long": 64}
FLOATS = {"float": "int", "double": "long"}
ROUNDINGS = ["_rte", "_rtz", "_rtp", "_rtn"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
ARRAY = 8
PRELUDE = """\
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
#define NO_NAN(T) __attribute__((overloadable)) static T number(T x) { return x == x ? x : (T)0; }
#define EACH(M, T) M(T) M(T##2) M(T##3) M(T##4) M(T##8)
EACH(NO_NAN, float) EACH(NO_NAN, double)
constant uint table[8] = {3, 0xffffffff, 0x80000000, 77, 0, 65535, 0x12345678, 1};
typedef struct { uchar a; ulong b; short c[3]; } Record;
"""


@dataclass(frozen=True)
class Type:
    element: str
    count: int = 1

    def __str__(self) -> str:
        return self.element + (str(self.count) if self.count > 1 else "")

    @property
    def is_float(self) -> bool:
        return self.element in FLOATS

    @property
    def signed(self) -> "Type":
        """The signed integer of the same size."""
        return Type(FLOATS.get(self.element, self.element.removeprefix("u")), self.count)

    @property
    def unsigned(self) -> "Type":
        return Type("u" + self.signed.element, self.count)

    @property
    def bits(self) -> int:
        return BITS[self.signed.element]


INT, UINT, ULONG = Type("int"), Type("uint"), Type("ulong")
ELEMENTS = [*BITS, *("u" + name for name in BITS), "int", "uint", "uint", *FLOATS]


class Expressions:
    """Makes expressions of the variables in `visible`."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.visible: list[tuple[str, Type]] = []

    def any_type(self) -> Type:
        return Type(self.rng.choice(ELEMENTS), self.rng.choice([1] * 10 + [2, 3, 4, 4, 8]))

    def of(self, ty: Type, depth: int = 2) -> str:
        if depth == 0 or self.rng.random() < 0.15:
            return self.constant(ty) if self.rng.random() < 0.2 else self.variable(ty)
        if self.rng.random() < 0.1:
            return f"(({ty})({self.condition(depth - 1)} ? {self.two(ty, depth, ' : ')}))"
        return self.floating(ty, depth) if ty.is_float else self.integer(ty, depth)

    def two(self, ty: Type, depth: int, between: str = ", ") -> str:
        return self.of(ty, depth - 1) + between + self.of(ty, depth - 1)

    def index(self, count: int) -> str:
        return f"{self.of(UINT, 1)} % {count}"

    def condition(self, depth: int = 2) -> str:
        ty, way = self.any_type(), self.rng.random()
        if depth > 0 and way < 0.2:
            joiner = self.rng.choice(["&&", "||"])
            return f"({self.condition(depth - 1)} {joiner} {self.condition(depth - 1)})"
        if way < 0.5:
            return f"(({self.of(UINT, depth)} & {1 << self.rng.randrange(4)}) != 0)"
        test = f"({self.two(ty, depth + 1, f' {self.rng.choice(COMPARISONS)} ')})"
        return self.rng.choice(["any", "all"]) + test if ty.count > 1 else test

    def constant(self, ty: Type) -> str:
        if ty.is_float:
            return f"(({ty}){self.rng.choice([0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 0.1, 1e30, 3e-40])})"
        bit = self.rng.randrange(ty.bits)
        bits = self.rng.choice([0, 1, -1, bit, 1 << bit, (2 << bit) - 1, self.rng.getrandbits(64)])
        return f"(({ty})({ty.element}){bits % (1 << ty.bits)}UL)"

    def variable(self, ty: Type) -> str:
        alike = [found for found in self.visible if found[1] == ty]
        name, own = self.rng.choice(alike if alike and self.rng.random() < 0.6 else self.visible)
        if own.count > 1 and (own.count != ty.count or self.rng.random() < 0.3):
            name += ".s" + "".join(str(self.rng.randrange(own.count)) for _ in range(ty.count))
        elif own.count != ty.count:
            name = f"(({Type(own.element, ty.count)}){name})"
        return self.convert(name, Type(own.element, ty.count), ty)

    def convert(self, text: str, source: Type, ty: Type) -> str:
        if source == ty:
            return text
        if source.bits == ty.bits and self.rng.random() < 0.4:
            return f"number(as_{ty}({text}))" if ty.is_float else f"as_{ty}({text})"
        if ty.is_float:
            return f"convert_{ty}({text})"
        if source.is_float:
            return f"convert_{ty}_sat{self.rng.choice(ROUNDINGS)}({text})"
        return f"convert_{ty}{self.rng.choice(['', '', '_sat'])}({text})"

    def integer(self, ty: Type, depth: int) -> str:
        def operand() -> str:
            return self.of(ty, depth - 1)

        def wrapping(operator: str) -> str:
            # A scalar narrower than `int` would be promoted to that signed type.
            wide = UINT if ty.count == 1 and ty.bits < 32 else ty.unsigned
            left, right = (f"({wide})as_{ty.unsigned}({operand()})" for _ in range(2))
            return f"as_{ty}(({ty.unsigned})({left} {operator} {right}))"

        match self.rng.randrange(12):
            case 0 | 1 | 2 | 3:
                return wrapping(self.rng.choice(["+", "+", "-", "*", "<<"]))
            case 4 | 5:
                return f"(({ty})({self.two(ty, depth, self.rng.choice([' & ', ' | ', ' ^ ']))}))"
            case 6:
                amount = self.rng.choice([operand(), f"({ty}){self.rng.randrange(ty.bits)}"])
                return f"(({ty})({operand()} >> {amount}))"
            case 7:
                divisor = self.rng.choice([operand(), self.constant(ty)])
                return f"(({ty})({operand()} {self.rng.choice('/%')} max({divisor}, ({ty})1)))"
            case 8 | 9:
                names = ["min", "max", "add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "rotate"]
                return f"{self.rng.choice(names)}({self.two(ty, depth)})"
            case 10:
                name = self.rng.choice(["clz", "popcount", "~"])
                return f"(({ty}){name}({operand()}))"
            case _:
                name = self.rng.choice(["bitselect", "select"])
                return f"{name}({self.two(ty, depth)}, {operand()})"

    def floating(self, ty: Type, depth: int) -> str:
        # Only division of doubles has to be correctly rounded.
        operators = " + ", " - ", " * ", " / " if ty.bits == 64 else " + "
        match self.rng.randrange(7):
            case 0 | 1 | 2 | 3:
                return f"number({self.two(ty, depth, self.rng.choice(operators))})"
            case 4:
                return f"number(fma({self.two(ty, depth)}, {self.of(ty, depth - 1)}))"
            case 5:
                return f"copysign({self.two(ty, depth)})"
            case _:
                name = self.rng.choice(["floor", "ceil", "trunc", "rint", "round", "fabs", "-"])
                return f"({name}({self.of(ty, depth - 1)}))"


class Body(Expressions):
    """Makes the statements of one function."""

    def __init__(self, rng: Random, helpers: list[str], statements: int) -> None:
        super().__init__(rng)
        self.helpers, self.budget = helpers, statements
        self.assignable: list[tuple[str, Type]] = []
        self.lines: list[str] = []
        self.names = self.loops = self.depth = 0

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def add(self, *lines: str) -> None:
        self.lines += ["  " * (self.depth + 1) + line for line in lines]

    def declare(self, count: int) -> None:
        for _ in range(count):
            ty, name = self.any_type(), self.name("v")
            self.add(f"{ty} {name} = {self.of(ty)};")
            self.visible.append((name, ty))
            self.assignable.append((name, ty))
        members = [("r.a", Type("uchar")), ("r.b", ULONG), ("r.c[1]", Type("short"))]
        self.add(
            f"uint array[{ARRAY}] = {{{', '.join(self.of(UINT, 0) for _ in range(ARRAY))}}};",
            f"Record r = {{{', '.join(self.of(ty, 1) for _, ty in members)}}};",
        )
        self.visible += members
        self.assignable += members

    def block(self, head: str, tail: str = "}") -> None:
        self.add(head)
        self.depth += 1
        for _ in range(self.rng.randint(1, 3)):
            self.statement()
        self.depth -= 1
        self.add(tail)

    def statement(self) -> None:
        self.budget -= 1
        name, ty = self.rng.choice(self.assignable)
        match self.rng.randrange(20 if self.budget > 0 and self.depth < 4 else 13):
            case 7:
                self.add(f"array[{self.index(ARRAY)}] = {self.of(UINT)};")
            case 8:
                place = self.rng.choice([f"array[{self.index(ARRAY)}]", f"table[{self.index(8)}]"])
                self.add(f"{name} = ({ty}){self.convert(place, UINT, Type(ty.element))};")
            case 9 if ty.count > 1:
                self.add(f"{name}.s{self.rng.randrange(ty.count)} = {self.of(Type(ty.element))};")
            case 10 if self.helpers:
                helper = self.rng.choice(self.helpers)
                self.add(f"r.b = {helper}({self.of(ULONG, 1)}, array + {self.index(ARRAY)});")
            case 11 | 12 if self.loops:
                self.add(f"if ({self.condition(1)}) {self.rng.choice(['break', 'continue'])};")
            case 13 | 14:
                self.block(f"if ({self.condition()}) {{")
            case 15:
                self.block(f"if ({self.condition()}) {{", "}")
                self.block("else {")
            case 16 | 17 if self.loops < 2:
                self.loop()
            case 18:
                self.add(f"switch ({self.index(6)}) {{")
                for label in [*(f"case {n}" for n in self.rng.sample(range(6), 3)), "default"]:
                    self.block(label + ": {", self.rng.choice(["}", "} break;", "} break;"]))
                self.add("}")
            case _:
                self.add(f"{name} = {self.of(ty, 3)};")

    def loop(self) -> None:
        counter, bound = self.name("i"), self.rng.choice([self.index(4), "3", "n"])
        ty = self.rng.choice([INT, UINT, ULONG, Type("uchar")])
        head = f"for ({ty} {counter} = 0, {counter}_end = {bound}; {counter} < {counter}_end;"
        self.visible.append((counter, ty))
        self.loops += 1
        self.block(f"{head} {counter}++) {{")
        self.loops -= 1
        self.visible.pop()

    def tangle(self) -> None:
        """Blocks that jump to one another, which makes cycles with several entries."""
        labels, fuel = (
            [self.name("label") for _ in range(self.rng.randint(2, 4))],
            self.name("fuel"),
        )
        self.add(f"int {fuel} = 5;")
        for label in labels:
            self.add(f"if ({self.condition(1)} && {fuel}-- > 0) goto {self.rng.choice(labels)};")
            self.block(label + ": {")
        self.add(f"if ({self.condition(1)} && {fuel}-- > 0) goto {self.rng.choice(labels)};")

    def exchange(self) -> None:
        """Passes a value to other work-items, in a loop that they all run alike."""
        name, ty = self.rng.choice(self.assignable)
        wait = "barrier(CLK_LOCAL_MEM_FENCE);"
        atomic = self.rng.choice(["add", "xor", "max", "min", "or"])
        mixed = f"atomic_{atomic}(&tile[{self.index(4)}], {self.of(UINT)}); {wait}"
        received = self.convert(f"tile[{self.index(GROUP)}]", UINT, Type(ty.element))
        self.add(
            f"for (int trip = 0; trip < {self.rng.choice(['1', 'n'])}; trip++) {{",
            f"  tile[get_local_id(0)] = {self.of(UINT)}; {wait}",
            f"  {self.rng.choice(['', mixed])}",
            f"  {name} = ({ty}){received};",
            f"  {wait}",
            "}",
        )

    def words(self) -> list[str]:
        """Every bit of the variables."""
        found = [f"(ulong)array[{at}]" for at in range(ARRAY)]
        for name, ty in self.assignable:
            parts = [f"{name}.s{at}" for at in range(ty.count)] if ty.count > 1 else [name]
            found += [f"(ulong)as_{ty.unsigned.element}({part})" for part in parts]
        return found


def helper(rng: Random, name: str, earlier: list[str]) -> str:
    body = Body(rng, earlier[-1:], 4)
    body.visible = [("x", ULONG), ("(*p)", UINT)]
    body.declare(2)
    body.assignable.append(("(*p)", UINT))
    body.add("int n = 2;", f"if ({body.condition()}) return {body.of(ULONG)};")
    while body.budget > 0:
        body.statement()
    body.add(f"return {body.of(ULONG)};")
    return "\n".join([f"static ulong {name}(ulong x, uint *p) {{", *body.lines, "}"])


def kernel(seed: int) -> str:
    """A kernel `k<seed>(global ulong *out, global const ulong *in, int n)`."""
    rng = Random(seed)
    helpers = [f"f{seed}_{number}" for number in range(rng.randrange(3))]
    functions = [helper(rng, name, helpers[:at]) for at, name in enumerate(helpers)]
    body = Body(rng, helpers, rng.randint(3, 25))
    body.add(f"local uint tile[{GROUP}];", "uint id = get_global_id(0);")
    body.visible = [(f"in[id * {INPUTS} + {at}]", ULONG) for at in range(INPUTS)]
    body.visible += [("id", UINT), ("n", INT), ("in[0]", ULONG)]
    body.declare(rng.choice([3, 5, 8, 24]))
    special = rng.choice([body.tangle, body.exchange])
    while body.budget > 0:
        (special if rng.random() < 0.15 else body.statement)()
    words = body.words()
    for at in range(OUTPUTS):
        terms = [f"{word} * {2 * n + 1}" for n, word in enumerate(words[at::OUTPUTS])]
        body.add(f"out[id * {OUTPUTS} + {at}] = {' + '.join(terms)};")
    head = f"kernel void k{seed}(global ulong *out, global const ulong *in, int n) {{"
    return "\n".join([*functions, head, *body.lines, "}", ""])
