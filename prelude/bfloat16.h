// HIP's two bfloat16 types, for compilers that have neither, or only one. Macros keep clear of any built-in one.
#pragma once

struct hiptime_bfloat16 {
    unsigned short data;

    hiptime_bfloat16() = default;
    __device__ hiptime_bfloat16(float value) {
        const unsigned bits = __float_as_uint(value);
        data = value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    __device__ operator float() const { return __uint_as_float((unsigned)data << 16); }
    static __device__ hiptime_bfloat16 round_to_bfloat16(float value) { return value; }
    __device__ hiptime_bfloat16 &operator+=(float other) { return *this = *this + other; }
    __device__ hiptime_bfloat16 &operator-=(float other) { return *this = *this - other; }
    __device__ hiptime_bfloat16 &operator*=(float other) { return *this = *this * other; }
    __device__ hiptime_bfloat16 &operator/=(float other) { return *this = *this / other; }
};
#define hip_bfloat16 hiptime_bfloat16
#define __hip_bfloat16 hiptime_bfloat16
#define __float2bfloat16(value) hiptime_bfloat16(value)
#define __bfloat162float(value) static_cast<float>(value)

struct alignas(4) hiptime_bfloat162 {
    hiptime_bfloat16 x, y;
};
#define HIPTIME_BFLOAT162_OPERATOR(op, name)                                                         \
    __device__ inline hiptime_bfloat162 operator op(hiptime_bfloat162 a, hiptime_bfloat162 b) {      \
        return {float(a.x) op float(b.x), float(a.y) op float(b.y)};                                 \
    }                                                                                                \
    __device__ inline hiptime_bfloat162 name(hiptime_bfloat162 a, hiptime_bfloat162 b) { return a op b; }
HIPTIME_BFLOAT162_OPERATOR(+, __hadd2)
HIPTIME_BFLOAT162_OPERATOR(-, __hsub2)
HIPTIME_BFLOAT162_OPERATOR(*, __hmul2)
__device__ inline hiptime_bfloat162 __hfma2(hiptime_bfloat162 a, hiptime_bfloat162 b, hiptime_bfloat162 c) {
    return {fmaf(a.x, b.x, c.x), fmaf(a.y, b.y, c.y)};
}
__device__ inline float2 hiptime_widen_pair(hiptime_bfloat162 pair) { return make_float2(pair.x, pair.y); }
__device__ inline hiptime_bfloat162 hiptime_narrow_pair(float2 pair) { return {float(pair.x), float(pair.y)}; }
#define __hip_bfloat162 hiptime_bfloat162
#define __bfloat1622float2 hiptime_widen_pair
#define __float22bfloat162_rn hiptime_narrow_pair
#define __halves2bfloat162(x, y) (hiptime_bfloat162{x, y})
