"""Use the parts of OpenCL that piglit's and pyopencl's tests leave out."""

import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
COMPLETE = cl.command_execution_status.COMPLETE

SCALE_IL = """
OpCapability Addresses OpCapability Linkage OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpDecorate %scale LinkageAttributes "scale" Export
OpDecorate %factor SpecId 7
%int = OpTypeInt 32 0  %type = OpTypeFunction %int %int  %factor = OpSpecConstant %int 2
%scale = OpFunction %int None %type  %x = OpFunctionParameter %int  %entry = OpLabel
%y = OpIMul %int %x %factor OpReturnValue %y OpFunctionEnd
"""


def refused(code: int, call: Callable[[], object]) -> None:
    try:
        call()
    except cl.Error as error:
        assert error.code == code, error
    else:
        raise AssertionError(f"no error {code}")


def results(kernel: Any, values: list[int], on: Any = queue) -> list[int]:
    data = pyopencl.array.to_device(on, np.array(values, np.int32))
    kernel(on, data.shape, None, data.data).wait()
    return list(data.get())


def spirv_links_with_source() -> None:
    assemble = ["spirv-as", "--target-env", "spv1.2", "-", "-o", "-"]
    il = subprocess.run(assemble, input=SCALE_IL.encode(), capture_output=True, check=True).stdout
    scale = cl.Program(context, il)
    specialize = scale._get_prg().set_specialization_constant
    refused(cl.status_code.INVALID_SPEC_ID, lambda: specialize(8, np.int32(3)))
    refused(cl.status_code.INVALID_VALUE, lambda: specialize(7, np.int64(3)))
    specialize(7, np.int32(3))
    texts = [
        "int scale(int); int more(int x) { return scale(x) + 1; }",
        "int more(int); kernel void k(global int *x) { *x = more(vload2(0, x).y); }",
    ]
    more, kernel = (cl.Program(context, text).compile() for text in texts)
    library = cl.link_program(context, [scale.compile(), more], ["-create-library"])
    assert results(cl.link_program(context, [kernel, library]).k, [0, 5]) == [16, 5]
    refused(cl.status_code.LINK_PROGRAM_FAILURE, lambda: cl.link_program(context, [kernel, scale]))


def kernels_keep_what_they_declare() -> None:
    source = """__attribute__((work_group_size_hint(8, 2, 1), vec_type_hint(float4)))
        kernel void k(const global int *restrict a, volatile local int *b, constant int *c, int d)
        {}"""
    kernel = cl.Program(context, source).compile(["-cl-kernel-arg-info"])
    kernel = cl.link_program(context, [kernel]).k
    assert kernel.attributes == "work_group_size_hint(8,2,1) vec_type_hint(float4)"
    found = [kernel.get_arg_info(at, cl.kernel_arg_info.TYPE_QUALIFIER) for at in range(4)]
    word = cl.kernel_arg_type_qualifier
    assert found == [word.CONST | word.RESTRICT, word.VOLATILE, word.CONST, word.NONE]


def commands_pass_each_other_up_to_a_barrier() -> None:
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    free, gate = cl.CommandQueue(context, properties=unordered), cl.UserEvent(context)
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 12)

    def fill(value: int, size: int, *after: Any) -> Any:
        return cl.enqueue_fill_buffer(free, buffer, np.int32(value), 0, size, wait_for=after)

    held, marker = fill(1, 8, gate), cl.enqueue_marker(free)
    fill(2, 12).wait()
    cl.enqueue_barrier(free)
    last = fill(3, 4)
    assert all(event.command_execution_status > COMPLETE for event in (held, marker, last))
    gate.set_status(COMPLETE)
    free.finish()
    cl.enqueue_copy(free, seen := np.zeros(3, np.int32), buffer)
    assert list(seen) == [3, 1, 2]


def threads_build_and_launch_at_once() -> None:
    def work(amount: int) -> list[int]:
        source = f"kernel void k(global int *x) {{ x[get_global_id(0)] += {amount}; }}"
        kernel = cl.Program(context, source).build().k
        return results(kernel, [0, 10], queue if amount % 2 else cl.CommandQueue(context))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[n, n + 10] for n in range(4)]


def a_fault_fails_its_event_alone() -> None:
    kernel = cl.Program(context, "kernel void k(global int *x) { x[x[0]] = 9; }").build().k
    failed = cl.status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    refused(failed, lambda: results(kernel, [2]))
    assert results(kernel, [0]) == [9]
    refused(cl.status_code.INVALID_GLOBAL_WORK_SIZE, lambda: kernel(queue, [1 << 32], None, None))


spirv_links_with_source()
kernels_keep_what_they_declare()
commands_pass_each_other_up_to_a_barrier()
threads_build_and_launch_at_once()
a_fault_fails_its_event_alone()
