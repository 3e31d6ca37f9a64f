"""Every instruction form that we emit is one that a vendor's compiler emits, or has a source.

A form is an opcode with its operands' files, types and strides, or a kind of message. The
forms that neither ocloc nor brw produces, for the corpus or for the probes in xe_forms.cl,
are listed, each with the entry of xe_forms.toml that
says where Intel's or Mesa's code allows it. A form without an entry fails the check.
"""

# example: xe_judge

import re
import sys
import tempfile
import tomllib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import judge
import xe

SOURCES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["form"]


def compile_into(folder: Path, name: str, module: Path) -> list[Path]:
    binary = folder / name.replace("/", "-")
    try:
        xe.compile_own(module, binary)
    except judge.Failure:
        print(f"{name} does not compile")
        return []
    return [binary]


args = judge.options(__doc__).parse_args()
with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
    modules = judge.choose(xe.own_modules(), args, quick=15)
    compiled = pool.map(lambda item: compile_into(Path(folder), *item), modules.items())
    ours = xe.forms(*(path for paths in compiled for path in paths))
    vendors = (
        judge.choose(xe.cheap(xe.vendor_code()), args, quick=12) if args.quick else xe.vendor_code()
    )
    built = pool.map(lambda binaries: binaries(), vendors.values())
    probes = xe.ocloc_source(Path(__file__).with_suffix(".cl"), Path(folder, "probes"))
    theirs = xe.forms(probes, *(path for paths in built for path in paths))

unseen = {form: example for form, example in ours.items() if form not in theirs}
by_source = defaultdict(list)
for form in unseen:
    entries = (entry["source"] for entry in SOURCES if re.fullmatch(entry["pattern"], form))
    by_source[next(entries, "")].append(form)
for source, group in sorted(by_source.items(), reverse=True):
    print(source or "NO SOURCE")
    for form in group:
        print(f"    {form}" if source else f"    {form}\t{unseen[form]}")
lacking = len(by_source.get("", []))
print(f"we emit {len(ours)} forms, and the vendors {len(theirs)}")
print(f"{len(unseen)} of ours are not among theirs, and {lacking} of those have no source")
if args.quick:
    print("a share of the vendors' code lacks many forms, so only the probed atomics count")
sys.exit(not ours or any("atomic" in form or not args.quick for form in by_source.get("", [])))
