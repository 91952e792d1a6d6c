#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_bf16.h>
#include <cmath>
#include <cstdint>

constexpr int twice(int x) { return 2 * x; }
struct Pair {
    float first, second;
};

// Uses what HIP has and CUDA lacks.
__global__ void __launch_bounds__(256) dialect(float *x, float4 *vectors, __half *halves, hip_bfloat16 *old_bfloats,
                                               __hip_bfloat16 *bfloats, uint64_t *words) {
    __shared__ float per_wave[twice(warpSize)];
    HIP_DYNAMIC_SHARED(float, extra)
    const int i = hipThreadIdx_x;
    assert(i < INT_MAX);
    per_wave[__lane_id()] = __shfl_down(x[i], 1) + __shfl_xor(x[i], 1, 8) + __shfl(x[i], 0) + __shfl_up(x[i], 2);
    extra[i] = std::exp(x[i]) + std::max(x[0], -INFINITY) + std::isnan(x[1]) + HUGE_VALF * FLT_EPSILON;
    __syncthreads();
    vectors[i] += 2.0f * vectors[0] - vectors[1] / per_wave[0];
    halves[i] = __float2half(__half2float(halves[0]) * extra[1]);
    old_bfloats[i] = hip_bfloat16(float(old_bfloats[0]) + 1);
    bfloats[i] = __float2bfloat16(__bfloat162float(bfloats[0]));
    words[i] = __ballot(x[i] > 0) + __any(i) + __all(i) + wall_clock64() + __builtin_amdgcn_readfirstlane(i);
    words[0] = offsetof(Pair, second);
    atomicMax(x, __builtin_nontemporal_load(x + 1));
#ifdef NATIVE_HALVES
    constexpr float lowest = -INFINITY;
    __half2 *pairs = (__half2 *)halves;
    pairs[i] = __hfma2(pairs[0], pairs[1], __shfl_xor(pairs[i], 1));
    bfloats[i] = __hadd(bfloats[0], __float2bfloat16(lowest));
    __hip_bfloat162 *bfloat_pairs = (__hip_bfloat162 *)bfloats;
    const float2 wide = __bfloat1622float2(__halves2bfloat162(bfloats[0], bfloats[1]));
    bfloat_pairs[i] = __hmul2(bfloat_pairs[0], __float22bfloat162_rn(wide));
#endif
}
