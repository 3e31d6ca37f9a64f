"""Time one of the benchmark's launches on the OpenCL platform that OCL_ICD_VENDORS names.

Prints the least wall and CPU seconds from enqueueing to finishing, and a digest of the results.
"""

import argparse
import hashlib
import json
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

from bench import workloads

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name", choices=workloads.ALL)
parser.add_argument("--binary", type=Path, help="load it anew each time, so that decoding counts")
parser.add_argument("--options", default="", help="for building the source instead")
parser.add_argument("--repeat", type=int, default=1)
args = parser.parse_args()

work = workloads.ALL[args.name]()
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
FLAGS = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR


def build() -> cl.Kernel:
    if args.binary:
        program = cl.Program(context, context.devices, [args.binary.read_bytes()])
    else:
        program = cl.Program(context, work.source().read_text())
    return cl.Kernel(program.build(["-w", *args.options.split()]), work.kernel)


kernel, times, digests = None, [], set()
for _ in range(args.repeat):
    if args.binary or not kernel:
        kernel = build()
    buffers = [cl.Buffer(context, FLAGS, hostbuf=array) for array in work.buffers()]
    unused = iter(buffers)
    kernel.set_args(
        *(
            np.int32(a)
            if isinstance(a, int)
            else np.float32(a)
            if isinstance(a, float)
            else next(unused)
            for a in work.arguments
        )
    )
    queue.finish()
    wall, cpu = time.perf_counter(), time.process_time()
    cl.enqueue_nd_range_kernel(queue, kernel, work.items, work.group).wait()
    times.append((time.perf_counter() - wall, time.process_time() - cpu))
    digest = hashlib.sha256()
    for buffer in buffers:
        result = np.zeros(buffer.size, np.uint8)
        cl.enqueue_copy(queue, result, buffer)
        digest.update(result.tobytes())
    digests.add(digest.hexdigest())
wall, cpu = map(min, zip(*times, strict=True))
print(json.dumps({"wall": wall, "cpu": cpu, "results": " ".join(sorted(digests))}))
