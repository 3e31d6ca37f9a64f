"""Have Debian's CLBlast library multiply two matrices, and compare with numpy.

Usage: clblast_gemm.py 16|32
"""

import ctypes
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array

ROW_MAJOR, NO_TRANSPOSE = 101, 111
M, N, K = 37, 50, 29

half = sys.argv[1] == "16"
dtype = np.float16 if half else np.float32
library = ctypes.CDLL("libclblast.so.1")
gemm = library.CLBlastHgemm if half else library.CLBlastSgemm
queue = cl.CommandQueue(cl.create_some_context(interactive=False))

# Small whole numbers keep every sum exact, even in half precision.
rng = np.random.default_rng(1)
a, b, c = (rng.integers(-3, 4, shape) for shape in ((M, K), (K, N), (M, N)))
on_device = [pyopencl.array.to_device(queue, matrix.astype(dtype)) for matrix in (a, b, c)]


def scalar(value: float) -> ctypes.c_uint16 | ctypes.c_float:
    bits = int.from_bytes(np.float16(value).tobytes(), sys.byteorder)
    return ctypes.c_uint16(bits) if half else ctypes.c_float(value)


def matrix(index: int) -> list[object]:
    array = on_device[index]
    return [
        ctypes.c_void_p(array.data.int_ptr),
        ctypes.c_size_t(0),
        ctypes.c_size_t(array.shape[1]),
    ]


shape = [ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, *map(ctypes.c_size_t, (M, N, K))]
operands = [scalar(2), *matrix(0), *matrix(1), scalar(-1), *matrix(2)]
if status := gemm(*shape, *operands, ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None):
    sys.exit(f"CLBlast returned {status}")
if not np.array_equal(on_device[2].get(), 2 * a @ b - c):
    sys.exit("the product differs from numpy's")
