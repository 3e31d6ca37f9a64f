"""Cut and damaged modules each end in a result or a message, within 5 s and 2 GB.

The modules are the corpus's SPIR-V, the sources of our own tests, and what Treepie makes of those:
binaries and assembly. The seconds are CPU time, so that a busy machine does not fail the check.
A damaged file that fails is kept, and named.
"""

import os
import random
import re
import struct
import subprocess
import tempfile
from pathlib import Path

import judge

MOST_SECONDS = 5
MOST_BYTES = 2 * 10**9
# Hard stops, well past the limits that are judged.
STOPS = ["timeout", "--signal=KILL", "120", "prlimit", "--cpu=20", f"--as={3 * MOST_BYTES}"]
TARGETS = ["bmg", "gfx900"]
EDGES = [0, 1, 0xFFFF, 1 << 16, 1 << 24, 1 << 31, (1 << 32) - 1]
SPIRV_HEADER_WORDS = 5
KEPT = judge.CACHE / "damaged_modules"

parser = judge.options(__doc__)
parser.add_argument("--seed", default="0", help="chooses other damage")
args = parser.parse_args()


def damage_words(data: bytes, rng: random.Random) -> bytes:
    """Most changes keep the framing, so that they reach past the first stage of the reader."""
    words = list(struct.unpack_from(f"<{len(data) // 4}I", data))
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(1, len(words))
        near = words[max(at - rng.randrange(1, 40), 0)]
        changes = [near, words[at] + 1, words[at] ^ 1 << rng.randrange(32), rng.choice(EDGES)]
        words[at] = rng.choice(changes) % (1 << 32)
    return struct.pack(f"<{len(words)}I", *words) + data[4 * len(words) :]


def damage_operand(data: bytes, rng: random.Random) -> bytes:
    """Takes an operand from a like instruction nearby, which often leaves the module valid."""
    words = list(struct.unpack(f"<{len(data) // 4}I", data))
    starts = [SPIRV_HEADER_WORDS]
    while (following := starts[-1] + (words[starts[-1]] >> 16)) < len(words):
        starts.append(following)
    index = rng.randrange(len(starts))
    start = starts[index]
    like = rng.choice(
        [at for at in starts[max(index - 30, 0) : index + 1] if words[at] == words[start]]
    )
    last = (words[start] >> 16) - 1
    words[start + last] = words[like + last] if like != start else words[start + last] ^ 1
    return struct.pack(f"<{len(words)}I", *words)


def damage_text(data: bytes, rng: random.Random) -> bytes:
    code = re.sub(rb"(?m)^(;|//).*", b"", data)
    tokens = re.findall(rb"\w+|\W", code)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(tokens))
        alike = [token for token in tokens if token.isdigit() == tokens[at].isdigit()]
        edge = str(rng.choice(EDGES)).encode() if tokens[at].isdigit() else b""
        tokens[at] = rng.choice([edge, rng.choice(alike)])
    return b"".join(tokens)


def ends_well(path: Path, command: list[str]) -> None:
    with tempfile.TemporaryFile() as errors:
        line = [*STOPS, str(judge.TREEPIE), command[0], str(path), *command[1:]]
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read(300).decode(errors="replace").strip()
    seconds, size = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024
    endings.append((process.returncode, seconds, size))
    if process.returncode not in (0, 1) or process.returncode and not said:
        raise judge.Failure(f"status {process.returncode}: {said}")
    if seconds > MOST_SECONDS or size > MOST_BYTES:
        raise judge.Failure(f"it took {seconds:.1f} s and {size // 10**6} MB")


def check(case: tuple[str, Path, int]) -> None:
    name, module, count = case
    rng = random.Random(f"{args.seed} {name}")
    data = module.read_bytes()
    binary = {".spv": [damage_words, damage_operand], ".bin": [damage_words]}
    damages = binary.get(module.suffix, [damage_text])
    with tempfile.TemporaryDirectory() as folder:
        for index in range(count):
            path = Path(folder, f"{name.replace('/', '-')}-{index}{module.suffix}")
            damage = damages[index % len(damages)]
            path.write_bytes(damage(data, rng) if index else data[: rng.randrange(len(data))])
            command = ["compile", "-t", rng.choice(TARGETS), "--keep-going", "-j1", "--stats"]
            command = ["disasm"] if module.suffix in (".bin", ".asm") else command
            try:
                ends_well(path, command)
            except judge.Failure as failure:
                KEPT.mkdir(exist_ok=True)
                (KEPT / path.name).write_bytes(path.read_bytes())
                raise judge.Failure(f"{' '.join(command)} {KEPT / path.name}: {failure}") from None


def products(sources: dict[str, Path], folder: Path) -> dict[str, Path]:
    made = {}
    for name, source in sources.items():
        for target in TARGETS:
            for form in ("bin", "asm"):
                path = folder / f"{source.stem}-{target}.{form}"
                options = ["-t", target, "--emit", form, "-o"]
                judge.run(judge.TREEPIE, "compile", source, *options, path)
                made[f"{name}/{target}/{form}"] = path
    return made


endings: list[tuple[int, float, int]] = []
corpus = judge.choose({**judge.modules("apps"), **judge.modules("ggml")}, args, quick=20)
tests = sorted((judge.REPOSITORY / "tests/kernels").glob("*/*"))
own = judge.choose({f"{path.parent.name}/{path.name}": path for path in tests}, args, quick=12)
with tempfile.TemporaryDirectory() as scratch:
    # These need no options, whatever the target.
    shaders = {name: path for name, path in own.items() if path.suffix == ".wgsl"}
    portable = {name: path for name, path in shaders.items() if "override" not in path.read_text()}
    own |= products(portable, Path(scratch))
    cases = {name: (name, path, 4) for name, path in corpus.items()}
    cases |= {name: (name, path, 10 if args.quick else 40) for name, path in own.items()}
    try:
        judge.judge(cases, check, args.jobs)
    finally:
        statuses, seconds, sizes = zip(*endings or [(1, 0.0, 0)], strict=True)
        print(f"{len(endings)} damaged files, of which {statuses.count(0)} gave a result;", end=" ")
        print(f"at most {max(seconds):.1f} s and {max(sizes) // 10**6} MB")
