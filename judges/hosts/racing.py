"""Run a kernel that races in local memory, as TREEPIE_ALLOW_RACES permits."""

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = """kernel void k(global int *found) {
    local int any;
    any = get_local_id(0) + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    found[get_local_id(0)] = any;
}"""

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
found = pyopencl.array.to_device(queue, np.zeros(256, np.int32))
cl.Program(queue.context, SOURCE).build().k(queue, (256,), (256,), found.data).wait()
assert found.get().min() > 0
