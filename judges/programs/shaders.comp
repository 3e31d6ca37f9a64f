// Layouts, descriptor arrays, push constants, private state, and arithmetic that takes several steps.
// run: --global 8 --arg in:f32[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27] --arg inout:u32[1,2] --arg inout:u32[3,4,5] --arg inout:u32[6] --arg u64:0x0028001e0014000a
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_integer_dot_product : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_null_initializer : require
#include "check.h"
layout(local_size_x = 8) in;

struct Pair { float first; vec3 second; };
layout(binding = 1, std140) uniform Wide { float spaced[2]; Pair pair; layout(row_major) mat2x3 matrix; } wide;
layout(binding = 1) readonly buffer Plain { float numbers[]; };
layout(binding = 2) buffer List { uint items[]; } lists[3];
layout(push_constant) uniform Pushed { uint16_t first; uint16_t others[3]; };

const ivec2 steps[3] = {ivec2(1, 2), ivec2(3, 4), ivec2(5, 6)};
uint calls = 100;
bool flags[4];
shared float total = {};
shared uint cleared[37] = {};

void count(inout Pair pair, out uint before) { before = calls++; pair.second.y += 1; flags[before % 4] = true; }

void layouts(uint i) {
    CHECK(wide.spaced[i % 2] == 4 * (i % 2) && numbers.length() == 28)
    Pair pair = wide.pair;
    CHECK(pair.first == 8 && pair.second == vec3(12, 13, 14))
    CHECK(wide.matrix[i % 2][i % 3] == 16 + 4 * (i % 3) + i % 2)
    CHECK(transpose(wide.matrix)[1] == vec2(20, 21))
    CHECK((wide.matrix * mat2(1, 2, 3, 4))[1] == 3 * wide.matrix[0] + 4 * wide.matrix[1])
    CHECK(vec3(1, 0, i) * wide.matrix == vec2(16 + 24 * i, 17 + 25 * i))
    CHECK(outerProduct(vec3(1, 2, 3), vec2(i, 5))[0] == vec3(i, 2 * i, 3 * i))
    uint list = i % 3;
    CHECK(lists[nonuniformEXT(list)].items[0] == uvec3(1, 3, 6)[list])
    CHECK(lists[nonuniformEXT(list)].items.length() == uvec3(2, 3, 1)[list])
    CHECK(others[list] == first * (list + 2) && steps[list].y == 2 * list + 2)
    uint before;
    for (uint turn = 0; turn <= i; turn++) count(pair, before);
    CHECK(before == 100 + i && calls == 101 + i && pair.second.y == 14 + i && flags[i % 4])
}

void integers(uint i) {
    uint x = (i + 1) * 2654435761u, y = x * x ^ 0x80808080u;
    for (int count = 0; count <= 32; count += 8) {
        int offset = int(i) % (33 - count);
        uint mask = uint((1ul << count) - 1ul), field = x >> offset & mask;
        CHECK(bitfieldExtract(x, offset, count) == field)
        CHECK(bitfieldExtract(int(x), offset, count) == int(field > mask / 2 ? field | ~mask : field))
        CHECK(bitfieldInsert(x, y, offset, count) == (x & ~(mask << offset) | (y & mask) << offset))
    }
    uint high, low;
    low = uaddCarry(x, y, high);
    CHECK(pack64(uvec2(low, high)) == uint64_t(x) + y)
    low = usubBorrow(x, y, high);
    CHECK(pack64(uvec2(low, -high)) == uint64_t(x) - y)
    int signed_high, signed_low;
    imulExtended(int(x), int(y), signed_high, signed_low);
    CHECK(pack64(ivec2(signed_low, signed_high)) == int64_t(int(x)) * int(y))
    ivec4 products = ivec4(unpack8(int(x))) * ivec4(unpack8(y));
    int sum = products.x + products.y + products.z + products.w;
    CHECK(dotPacked4x8EXT(int(x), y) == sum && dotEXT(unpack8(int(x)), unpack8(y)) == sum)
    CHECK(dotPacked4x8AccSatEXT(int(x), y, 0x7fffffff) == 0x7fffffff + min(sum, 0))
    CHECK(dotEXT(u16vec2(i, 60000), u16vec2(3, 60000)) == 3 * i + 3600000000u)
    int n = int(i) - 4;
    CHECK(n % 3 == (n + 6) % 3 && n % -3 == -((6 - n) % 3) && mod(float(n), 3) == (n + 6) % 3)
}

void main() {
    uint i = gl_LocalInvocationIndex;
    layouts(i);
    integers(i);
    CHECK(cleared[36 - i] == 0)
    atomicAdd(total, 0.5 * i);
    barrier();
    CHECK(total == 14)
}
