// hip/hip_bfloat16.h, HIP's older bfloat16 type, for compilers that lack it.
#pragma once
#ifdef __CUDACC_RTC__ // NVRTC does not look beside a header that it has in memory.
#include "hiptime/bfloat16_bits.h"
#else
#include "bfloat16_bits.h"
#endif

struct hiptime_bfloat16 {
    unsigned short data;

    hiptime_bfloat16() = default;
    __device__ hiptime_bfloat16(float value) : data(hiptime_narrow_to_bfloat16(value)) {}
    __device__ operator float() const { return hiptime_widen_bfloat16(data); }
    static __device__ hiptime_bfloat16 round_to_bfloat16(float value) { return value; }
};
// A macro keeps clear of any built-in type.
#define hip_bfloat16 hiptime_bfloat16

HIPTIME_BFLOAT16_ARITHMETIC(hiptime_bfloat16)
