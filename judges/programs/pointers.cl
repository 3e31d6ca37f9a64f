// Generic pointers, pointers in memory, large copies, and jumps into a loop.
// run: --cl-std CL3.0 --global 6 --local 6 --arg out:i32:6
#include "check.h"

typedef struct { char tag; local int *shared; private int *own; } Holder;
typedef struct { short items[1003]; } Large;
typedef struct __attribute__((packed)) { char tag; long value; } Packed;

constant int primes[] = {2, 3, 5, 7};
constant int *constant tails[] = {primes + 1, primes + 3};
global int counter = 40;
global int *global to_counter = &counter;

static int bump(int *anywhere) { return ++*anywhere; }
static int last(Large copy, int i) { return copy.items[1002 - i]++; }

static int tangle(int i) {
    int path = 0;
    if (i & 1) goto second;
first:
    path = path * 10 + 1;
second:
    path = path * 10 + 2;
    if (path < 100 * i) goto first;
    return path;
}

kernel void pointers(global uint *verdict, global int *buffer) {
    local int tile[6];
    int i = get_local_id(0), own = 20;
    tile[i] = 10;
    int *all[] = {buffer + i, tile + i, &own}, *chosen = all[i % 3];
    CHECK(bump(chosen) == i % 3 * 10 + 1 && *all[(i + 1) % 3] % 10 == 0);
    CHECK((to_global(chosen) != 0) == (i % 3 == 0) && (to_private(chosen) != 0) == (i % 3 == 2));
    CHECK(to_local(chosen) == (i % 3 == 1 ? tile + i : 0));

    Holder holders[2] = {{1, tile, &own}};
    CHECK(sizeof(Holder) == 3 * sizeof(local int *) && (holders[i % 2].shared == 0) == i % 2 && !holders[i % 2].own == i % 2);
    CHECK(*(local int *)((size_t)holders[0].shared + 4 * i) == tile[i] && (tile + i) - tile == i);
    CHECK(tails[i % 2][-1] == (i % 2 ? 5 : 2) && *to_counter == 40);

    Large large = {0};
    large.items[1002 - i] = 9;
    CHECK(last(large, i) == 9 && last(large, i) == 9 && last(large, i + 1) == 0);
    Packed packed[3] = {{1, -1}, {2, 1L << 40}, {3, 5}};
    CHECK(packed[i % 2].value == (i % 2 ? 1L << 40 : -1));
    CHECK(tangle(i) == (i == 0 ? 12 : i == 1 ? 212 : i & 1 ? 21212 : 1212));
}
