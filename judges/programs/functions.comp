// The GLSL.std.450 instructions that WGSL never uses, and functions of halves and doubles, against known values.
// run: --global 2 --arg in:f32[0,0]
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
#include "check.h"
layout(local_size_x = 2) in;
layout(binding = 1) readonly buffer Zeros { float zeros[]; };

spirv_instruction(set = "GLSL.std.450", id = 79) float nmin(float a, float b);
spirv_instruction(set = "GLSL.std.450", id = 80) float nmax(float a, float b);
spirv_instruction(set = "GLSL.std.450", id = 81) float nclamp(float a, float b, float c);

#define NEAR(a, b) CHECK(abs(double(a) - (b)) <= tolerance * max(1, abs(b)))
#define EXACT_AND_GEOMETRIC(T, V3, M2, M3, M4) { \
    T z = T(f), whole; \
    int exponent; \
    V3 v = V3(z + T(3), 0, 4); \
    CHECK(roundEven(z + T(2.5)) == T(2) && round(z + T(2.75)) == T(3) && ceil(z - T(1.5)) == T(-1) && floor(z - T(1.5)) == T(-2)) \
    CHECK(modf(z - T(1.5), whole) == T(-0.5) && whole == T(-1) && frexp(z + T(12), exponent) == T(0.75) && exponent == 4) \
    CHECK(ldexp(z + T(3), i - 1) == T(1.5) && sign(z - T(2)) == T(-1) && step(z + T(2), T(1)) == z && mod(z - T(1), T(4)) == T(3)) \
    NEAR(smoothstep(z, T(4), T(1)) + mix(z, T(8), T(0.25)) + inversesqrt(z + T(4)) + sqrt(z + T(9)), 5.65625lf) \
    NEAR(length(v) + distance(v, -v) + normalize(v).z + cross(v, v.zyx).y, 22.8lf) \
    NEAR(reflect(v, V3(0, 0, 1)).z + faceforward(v, v, v).x + refract(V3(z + T(1), 0, 0), V3(0, 1, 0), T(2)).x, -7.0lf) \
    M2 two = M2(z + T(1), 2, 3, 4); \
    M3 three = M3(v, 0, 2, 0, 1, 0, 1); \
    M4 four = M4(v, 1, 0, 2, 0, 0, 1, 0, 1, 0, 0, 1, 0, 2); \
    NEAR(determinant(two) + determinant(three) + determinant(four), -8.0lf) \
    NEAR(inverse(two)[1][0] + inverse(three)[0][2] + (inverse(four) * four)[3][3] + (inverse(four) * four)[0][3], 6.5lf) }

void main() {
    float f = zeros[gl_LocalInvocationIndex], nan = uintBitsToFloat(floatBitsToUint(f) + 0x7fc00000u);
    int i = int(f);
    double tolerance = 1e-12lf;
    EXACT_AND_GEOMETRIC(double, dvec3, dmat2, dmat3, dmat4)
    tolerance = 1e-5lf;
    EXACT_AND_GEOMETRIC(float, vec3, mat2, mat3, mat4)
    tolerance = 1e-2lf;
    EXACT_AND_GEOMETRIC(float16_t, f16vec3, f16mat2, f16mat3, f16mat4)
    float16_t one = float16_t(f + 1), two = one + one;
    NEAR(pow(two, 3.0hf) + exp(one) + exp2(two) + log(two) + log2(two * 4.0hf) + degrees(radians(one)), 19.411429lf)
    NEAR(sin(one) + cos(one) + tan(one) + asin(one / two) + acos(one / two) + atan(one) + atan(-one, -one), 2.939181lf)
    NEAR(sinh(one) + cosh(one) + tanh(one) + asinh(one) + acosh(two) + atanh(one / two), 6.227514lf)
    CHECK(nmin(nan, 1) == 1 && nmax(2, nan) == 2 && nclamp(nan, 3, 4) == 3 && isnan(nan) && !isinf(nan))
    CHECK(packDouble2x32(uvec2(i, 0x40000000)) == 2 && unpackDouble2x32(double(f - 1)).y == 0xbff00000)
    CHECK(findMSB(i - 2) == 0 && findMSB(uint(i)) == -1 && findLSB(i + 12) == 2)
    CHECK(abs(int64_t(i) - 5) == 5 && sign(int16_t(i - 9)) == -1 && clamp(uint8_t(i + 200), uint8_t(1), uint8_t(150)) == 150)
}
