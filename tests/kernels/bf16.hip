// hip/hip_bf16.h's values. CHECK counts those that are off, unless a test has it fail the compile.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#ifndef CHECK
#define CHECK(holds) *failures += !(holds)
#endif

template <class> struct Distinct;
template <> struct Distinct<hip_bfloat16> {};
template <> struct Distinct<__hip_bfloat16> {};

extern "C" __global__ void values(int *failures) {
    const __hip_bfloat16 low = 1.5f, high = 2.5f, big = 256.0f, one = 1.0f, not_a_number = __ushort_as_bfloat16(0x7fc0);
    const __hip_bfloat162 pair = __halves2bfloat162(low, high), twos = __bfloat162bfloat162(2.0f);
    CHECK(float(__hadd(low, high)) == 4);
    CHECK(float(__hsub(low, high)) == -1);
    CHECK(float(__hmul(low, high)) == 3.75f);
    CHECK(float(__hfma(low, high, one)) == 4.75f);
    CHECK(float(__hmax(low, high)) == 2.5f && float(__hmin(low, not_a_number)) == 1.5f);
    CHECK(float(__hneg(low)) == -1.5f && float(__habs(-low)) == 1.5f && float(hfloor(high)) == 2);
    // Each sum is rounded, to even.
    CHECK(float(big + one + one) == 256);
#if HIP_VERSION_MAJOR != 6 || HIP_VERSION_MINOR != 4
    // ROCm 6.4's own header rounds twice, by way of float.
    CHECK(float(__double2bfloat16(257.00000001)) == 258);
#endif
    CHECK(__hlt(low, high) && !__hge(not_a_number, low) && __hgeu(not_a_number, low) && __hisnan(not_a_number));
    CHECK(__low2float(pair) == 1.5f && __high2float(pair) == 2.5f && __low2float(__lowhigh2highlow(pair)) == 2.5f);
    CHECK(__high2float(__hfma2(pair, twos, pair)) == 7.5f && __low2float(pair * twos) == 3);
    CHECK(__low2float(__hmax2(pair, twos)) == 2 && __high2float(__hgt2(pair, twos)) == 1 && !__hbgt2(pair, twos));
    CHECK(__bfloat16_as_ushort(one) == 0x3f80 && __bfloat1622float2(pair).y == 2.5f);
}

// Older versions of ROCm's own header lack these.
#ifdef SUMS
extern "C" __global__ void sums(__hip_bfloat16 *totals) {
    const __hip_bfloat16 own = float(threadIdx.x % 2);
    unsafeAtomicAdd(totals + threadIdx.x % 2, __hip_bfloat16(__shfl_xor(own, 1)) + __hip_bfloat16(1.0f));
}
#endif
