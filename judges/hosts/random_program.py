"""Runs the random kernels of SOURCE on INPUTS.npy, and writes each result to KERNEL.npy in FOLDER.

usage: random_program.py SOURCE INPUTS.npy FOLDER [BUILD-OPTION...]
"""

import os
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

import random_c

source, inputs, folder = map(Path, sys.argv[1:4])
# When PoCL crashes, it leaves graphs in the current folder.
os.chdir(folder)
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
program = cl.Program(context, source.read_text()).build(["-w", *sys.argv[4:]], cache_dir=False)
data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.load(inputs))
for kernel in program.all_kernels():
    result = np.zeros(random_c.ITEMS * random_c.OUTPUTS, np.uint64)
    out = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
    kernel(queue, (random_c.ITEMS,), (random_c.GROUP,), out, data, np.int32(random_c.TRIPS))
    cl.enqueue_copy(queue, result, out)
    np.save(folder / f"{kernel.function_name}.npy", result)
