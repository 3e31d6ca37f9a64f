// Each subgroup operation against a loop over the lanes, with some lanes switched off.
// run: --global 128
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#include "check.h"
layout(local_size_x = 128) in;

#define LANE gl_SubgroupInvocationID
#define SIZE gl_SubgroupSize
uint number(uint lane) { return (lane + 7 * gl_SubgroupID) * 2654435761u >> 9; }
bool runs(uint lane) { return lane % 5 != 0; }
bool has(uvec4 mask, uint lane) { return (mask[lane / 32] >> lane % 32 & 1) != 0; }

#define SCANS(T, Name, value, identity, combined) { \
    T below = identity, all = identity, cluster = identity; \
    for (uint lane = 0; lane < SIZE; lane++) { \
        if (!runs(lane)) continue; \
        T b = value; \
        { T a = all; all = combined; } \
        if (lane < LANE) { T a = below; below = combined; } \
        if (lane / 8 == LANE / 8) { T a = cluster; cluster = combined; } \
    } \
    uint lane = LANE; T a = below, b = value; \
    CHECK(subgroup##Name(b) == all) CHECK(subgroupExclusive##Name(b) == below) \
    CHECK(subgroupInclusive##Name(b) == (combined)) CHECK(subgroupClustered##Name(b, 8) == cluster) }

void shuffles() {
    uint own = number(LANE);
    CHECK(gl_NumSubgroups * SIZE == 128 && gl_SubgroupID * SIZE + LANE == gl_LocalInvocationIndex)
    CHECK(subgroupBroadcast(own, 3) == number(3))
    CHECK(subgroupShuffle(u64vec2(own, uint64_t(own) << 33), own % SIZE).y >> 33 == number(own % SIZE))
    CHECK(subgroupShuffleXor(own % 2 == 0, 5) == (number(LANE ^ 5) % 2 == 0))
    uint up = subgroupShuffleUp(own, 3), down = subgroupShuffleDown(own, 3);
    if (LANE >= 3) CHECK(up == number(LANE - 3))
    if (LANE + 3 < SIZE) CHECK(down == number(LANE + 3))
    CHECK(subgroupRotate(own, 5) == number((LANE + 5) % SIZE))
    CHECK(subgroupClusteredRotate(own, 3, 4) == number(LANE / 4 * 4 + (LANE + 3) % 4))
    CHECK(subgroupQuadBroadcast(own, 2) == number(LANE / 4 * 4 + 2))
    CHECK(subgroupQuadSwapHorizontal(own) == number(LANE ^ 1))
    CHECK(subgroupQuadSwapVertical(own) == number(LANE ^ 2))
    CHECK(subgroupQuadSwapDiagonal(own) == number(LANE ^ 3))
}

void ballots() {
    uvec4 odd = subgroupBallot(number(LANE) % 2 == 1);
    uint count = 0, below = 0, first = SIZE, last = 0;
    for (uint lane = 0; lane < 128; lane++) {
        bool exists = lane < SIZE, is_set = exists && runs(lane) && number(lane) % 2 == 1;
        CHECK(has(odd, lane) == is_set)
        if (exists) CHECK(subgroupBallotBitExtract(odd, lane) == is_set)
        CHECK(has(gl_SubgroupEqMask, lane) == (lane == LANE) && has(gl_SubgroupLtMask, lane) == (lane < LANE))
        CHECK(has(gl_SubgroupLeMask, lane) == (lane <= LANE))
        CHECK(has(gl_SubgroupGtMask, lane) == (exists && lane > LANE))
        CHECK(has(gl_SubgroupGeMask, lane) == (exists && lane >= LANE))
        if (is_set) { count++; below += uint(lane < LANE); first = min(first, lane); last = lane; }
    }
    CHECK(subgroupInverseBallot(odd) == has(odd, LANE))
    CHECK(subgroupBallotBitCount(odd) == count && subgroupBallotBitCount(uvec4(~0u)) == SIZE)
    CHECK(subgroupBallotExclusiveBitCount(odd) == below)
    CHECK(subgroupBallotInclusiveBitCount(odd) == below + number(LANE) % 2)
    CHECK(subgroupBallotFindLSB(odd) == first && subgroupBallotFindMSB(odd) == last)
    CHECK(subgroupElect() == (LANE == 1))
    CHECK(subgroupBroadcastFirst(vec2(LANE, 2 * LANE)) == vec2(1, 2))
    CHECK(subgroupAll(LANE != 5)) CHECK(!subgroupAll(LANE != 6))
    CHECK(subgroupAny(LANE == 6)) CHECK(!subgroupAny(LANE == 5))
    CHECK(subgroupAllEqual(vec2(1, LANE == 2 ? -0.0 : 0.0))) CHECK(!subgroupAllEqual(uvec2(1, LANE)))
}

// Lanes that break in one iteration are together until the loop's end, and apart from the others.
void reconvergence() {
    uint together = 0;
    for (uint turn = 0; ; turn++) {
        if (LANE % 4 == turn) { together = subgroupAdd(1); break; }
    }
    CHECK(together == SIZE / 4)
    CHECK(subgroupAdd(1) == SIZE)
}

void main() {
    shuffles();
    reconvergence();
    if (!runs(LANE)) return;
    ballots();
    SCANS(uint, Add, number(lane), 0, a + b)
    SCANS(uint8_t, Mul, uint8_t(number(lane) | 1), uint8_t(1), a * b)
    SCANS(int64_t, Min, int64_t(number(lane)) - 4000000 << 20, 0x7fffffffffffffffL, min(a, b))
    SCANS(int, Max, int(number(lane)) - 4000000, int(0x80000000), max(a, b))
    SCANS(uint, Min, number(lane), ~0u, min(a, b))
    SCANS(float, Add, float(number(lane) % 100), 0.0, a + b)
    SCANS(float16_t, Mul, float16_t(lane % 7 == 1 ? -2 : 1), 1.0hf, a * b)
    SCANS(double, Max, -double(number(lane)), double(uintBitsToFloat(0xff800000)), max(a, b))
    SCANS(uint, And, ~(1 << number(lane) % 32), ~0u, a & b)
    SCANS(bool, Or, number(lane) % 11 == 0, false, a || b)
    SCANS(bool, Xor, number(lane) % 2 == 0, false, a != b)
}
