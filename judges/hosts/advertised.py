"""Build a call of each subgroup, atomic and pointer function that the device advertises."""

import pyopencl as cl

INTEGERS = ["char", "ushort", "int", "ulong"]
SCALARS = [*INTEGERS, "half", "float", "double"]
COLLECTIVES = ["reduce", "scan_inclusive", "scan_exclusive"]
ATOMICS = ["add", "sub", "xchg", "min", "max", "and", "or", "xor"]
FETCHES = ["add", "sub", "min", "max", "and", "or", "xor"]
ORDERS = ["relaxed", "acq_rel", "seq_cst"]
BALLOT = "sub_group_ballot(n)"


def calls(types: list[str], *expressions: str) -> list[tuple[str, str]]:
    return [(type_name, expression) for type_name in types for expression in expressions]


def old_atomics(space: str, *types: str) -> list[tuple[str, str]]:
    pointer = {"global": "p", "local": "l"}[space]
    others = [f"atom_inc({pointer})", f"atom_dec({pointer})", f"atom_cmpxchg({pointer}, x, 1)"]
    return calls(list(types), *(f"atom_{name}({pointer}, x)" for name in ATOMICS), *others)


def non_uniform(types: list[str], *operations: str) -> list[tuple[str, str]]:
    names = (f"sub_group_non_uniform_{kind}_{op}" for kind in COLLECTIVES for op in operations)
    return calls(types, *(f"{name}(x)" for name in names))


# Each expression may use a value `x`, pointers `p` and `l` to its type, and a number `n`.
PROMISES = {
    "cl_khr_global_int32_base_atomics": old_atomics("global", "int", "uint"),
    "cl_khr_local_int32_base_atomics": old_atomics("local", "int", "uint"),
    "cl_khr_int64_base_atomics": old_atomics("global", "long", "ulong")
    + old_atomics("local", "long", "ulong"),
    "cl_khr_subgroups": calls(
        ["uint"],
        *(f"get_{name}()" for name in ("sub_group_size", "max_sub_group_size", "num_sub_groups")),
        *(f"get_{name}()" for name in ("sub_group_id", "sub_group_local_id")),
        "get_enqueued_num_sub_groups()",
        "sub_group_all(n) + sub_group_any(n)",
        "(sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group), x)",
    ),
    "cl_khr_subgroup_extended_types": calls([*SCALARS, "float3"], "sub_group_broadcast(x, 1)")
    + calls(
        SCALARS,
        *(f"sub_group_{kind}_{op}(x)" for kind in COLLECTIVES for op in ("add", "min", "max")),
    ),
    "cl_khr_subgroup_non_uniform_vote": calls(SCALARS, "sub_group_non_uniform_all_equal(x)")
    + calls(
        ["int"], "sub_group_elect()", "sub_group_non_uniform_all(x)", "sub_group_non_uniform_any(x)"
    ),
    "cl_khr_subgroup_ballot": calls(
        SCALARS, "sub_group_non_uniform_broadcast(x, 1)", "sub_group_broadcast_first(x)"
    )
    + calls(["uint4"], *(f"get_sub_group_{name}_mask()" for name in ("eq", "ge", "gt", "le", "lt")))
    + calls(
        ["uint"],
        *(f"sub_group_ballot_{name}({BALLOT})" for name in ("bit_count", "find_lsb", "find_msb")),
        *(f"sub_group_ballot_{kind}clusive_scan({BALLOT})" for kind in ("in", "ex")),
        f"sub_group_inverse_ballot({BALLOT}) + sub_group_ballot_bit_extract({BALLOT}, x)",
    ),
    "cl_khr_subgroup_non_uniform_arithmetic": non_uniform(SCALARS, "add", "mul", "min", "max")
    + non_uniform(INTEGERS, "and", "or", "xor")
    + non_uniform(["int"], "logical_and", "logical_or", "logical_xor"),
    "cl_khr_subgroup_shuffle": calls(
        SCALARS, "sub_group_shuffle(x, n)", "sub_group_shuffle_xor(x, n)"
    ),
    "cl_khr_subgroup_shuffle_relative": calls(
        SCALARS, "sub_group_shuffle_up(x, n)", "sub_group_shuffle_down(x, n)"
    ),
    "__opencl_c_atomic_order_seq_cst": calls(
        ["int", "ulong"], *(f"atomic_fetch_{op}((ATOMIC *)p, x)" for op in FETCHES)
    )
    + calls(
        ["uint", "long", "float", "double"],
        "(atomic_init((ATOMIC *)l, x), atomic_store((ATOMIC *)p, x), atomic_load((ATOMIC *)p))",
        "atomic_exchange((ATOMIC *)(n ? (generic void *)p : (generic void *)l), x)",
        *(f"atomic_compare_exchange_{kind}((ATOMIC *)p, &x, 1)" for kind in ("strong", "weak")),
    )
    + calls(
        ["int"],
        "(atomic_flag_clear((atomic_flag *)l), atomic_flag_test_and_set((atomic_flag *)p))",
        *(f"atomic_fetch_add_explicit((ATOMIC *)p, x, memory_order_{order})" for order in ORDERS),
        "(atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, "
        "memory_scope_device), x)",
    ),
    "__opencl_c_generic_address_space": calls(
        ["int"],
        *(f"!to_{space}(n ? (int *)p : (int *)l)" for space in ("global", "local", "private")),
        "get_fence(n ? (int *)p : (int *)l)",
    ),
}

context = cl.create_some_context(interactive=False)
device = context.devices[0]
advertised = {*device.extensions.split(), *(feature.name for feature in device.opencl_c_features)}
assert advertised.issuperset(PROMISES), set(PROMISES) - advertised
kernels = [
    f"kernel void k{index}(global {ty} *p, local {ty} *l, uint n) {{ {ty} x = p[get_local_id(0)]; "
    f"p[get_local_id(0)] = {expression.replace('ATOMIC', f'atomic_{ty}')}; }}"
    for index, (ty, expression) in enumerate(
        call for listed in PROMISES.values() for call in listed
    )
]
source = "\n".join(["#pragma OPENCL EXTENSION cl_khr_fp16 : enable", *kernels])
assert cl.Program(context, source).build(["-cl-std=CL3.0"]).num_kernels == len(kernels)
