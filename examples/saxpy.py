"""An ordinary pyopencl program. To run it on Treepie's emulator:

OCL_ICD_VENDORS=$PWD/target/release/libtreepie_opencl.so python3 examples/saxpy.py
"""

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
x = pyopencl.array.to_device(queue, np.arange(8, dtype=np.float32))
y = pyopencl.array.to_device(queue, np.ones(8, dtype=np.float32))
cl.Program(context, SOURCE).build().saxpy(queue, x.shape, None, np.float32(2), x.data, y.data)
print(context.devices[0].name, y.get())
assert (y.get() == 2 * x.get() + 1).all()
