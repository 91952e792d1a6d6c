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
