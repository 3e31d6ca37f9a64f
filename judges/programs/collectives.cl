// Work-group and subgroup functions against loops, in a group that ends with a short subgroup.
// run: --cl-std CL3.0 --global 7,5,2 --local 7,5,2 --arg out:i32:210
#include "check.h"

#define ITEMS 70
static int number(uint item) { return (int)(item * 2654435761u) >> 12; }

#define SCANS(group, first, count, T, name, identity, combined) { \
    T below = identity, all = identity; \
    for (uint item = first; item < first + count; item++) { \
        T b = number(item) % 1000; \
        { T a = all; all = combined; } \
        if (item < own) { T a = below; below = combined; } \
    } \
    T a = below, b = number(own) % 1000; \
    CHECK(group##_reduce_##name(b) == all); \
    CHECK(group##_scan_exclusive_##name(b) == below); \
    CHECK(group##_scan_inclusive_##name(b) == (combined)); }

kernel void collectives(global uint *verdict, global int *spread) {
    uint own = get_local_linear_id();
    SCANS(work_group, 0, ITEMS, int, add, 0, a + b)
    SCANS(work_group, 0, ITEMS, ulong, min, ULONG_MAX, min(a, b))
    SCANS(work_group, 0, ITEMS, float, max, -INFINITY, fmax(a, b))
    CHECK(work_group_broadcast(number(own), 3, 2, 1) == number(3 + 7 * 2 + 35));
    CHECK(work_group_all(own < ITEMS));
    CHECK(!work_group_all(own != 69));
    CHECK(work_group_any(own == 69));

    uint first = get_sub_group_id() * get_max_sub_group_size(), count = get_sub_group_size();
    CHECK(first + get_sub_group_local_id() == own && count == min(get_max_sub_group_size(), ITEMS - first));
    CHECK((get_sub_group_id() + 1 == get_num_sub_groups()) == (first + count == ITEMS));
    SCANS(sub_group, first, count, long, add, 0, a + b)
    SCANS(sub_group, first, count, int, min, INT_MAX, min(a, b))
    CHECK(sub_group_broadcast(number(own), 2) == number(first + 2));

    local int tile[ITEMS], again[ITEMS];
    tile[own] = number(own);
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copied = async_work_group_strided_copy(spread, tile, ITEMS, 3, 0);
    wait_group_events(1, &copied);
    CHECK(spread[3 * own] == number(own) && spread[3 * own + 1] == 0);
    copied = async_work_group_copy(again, spread + 3, ITEMS, 0);
    wait_group_events(1, &copied);
    CHECK(again[own] == (own % 3 ? 0 : number(own / 3 + 1)));
}
