// Kernels that use the HIP language broadly. tests/language.rs says what each must give.
#include <cstdint>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

__constant__ float weights[4];
__device__ int offset = 100;

__global__ void coordinates(int *out) {
    const int x = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    out[(z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x] = 10000 * z + 100 * y + x;
}

__global__ void __launch_bounds__(256) reverse_twice(const int *in, int *out) {
    __shared__ int fixed[256];
    extern __shared__ int dynamic[];
    const int self = threadIdx.y * blockDim.x + threadIdx.x, all = blockDim.x * blockDim.y, base = blockIdx.x * all;
    fixed[self] = __ldg(&in[base + self]);
    __syncthreads();
    dynamic[self] = 2 * fixed[all - 1 - self];
    __syncthreads();
    out[base + self] = dynamic[(self + 1) % all];
}

// The first threads leave before the barrier.
__global__ void leavers(int *out) {
    __shared__ int values[192];
    if (threadIdx.x < 64) return;
    values[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = values[255 - threadIdx.x];
}

__global__ void barrier_votes(int *out) {
    const int count = __syncthreads_count(threadIdx.x % 3 == 0), all = __syncthreads_and(threadIdx.x < 99);
    const int any = __syncthreads_or(threadIdx.x == 99);
    if (threadIdx.x == 5) out[0] = count, out[1] = all != 0, out[2] = any != 0;
}

__global__ void shuffles(int *out) {
    const int self = threadIdx.x;
    int *mine = out + 7 * self;
    mine[0] = __shfl(self, 3, 16);
    mine[1] = __shfl_up(self, 2, 16);
    mine[2] = __shfl_down(self, 2, 16);
    mine[3] = (int)__shfl_xor((double)self, 5);
    mine[4] = __popcll(__ballot(self % 4 == 0)) * 4 == warpSize;
    mine[5] = 2 * (__any(self % 32 == 7) != 0) + (__all(self % 32 != 7) != 0);
    int in_branch = -1;
    if (self % 2) in_branch = __popcll(__ballot(1)) * 2 == warpSize;
    mine[6] = in_branch;
}

__global__ void atomics(int *whole, float *real, uint64_t *wide) {
    const int self = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&whole[0], 1);
    atomicMax(&whole[1], self);
    atomicMin(&whole[2], -self);
    atomicOr(&whole[3], 1 << self % 8);
    if (atomicCAS(&whole[4], 0, 7) == 0) atomicAdd(&whole[5], 1);
    atomicAdd(real, 0.5f);
    atomicAdd((unsigned long long *)wide, 1ull << 32);
}

__global__ void variables(float *out) { out[threadIdx.x] = 2 * weights[threadIdx.x] + offset; }

struct Pair {
    char tag;
    double value;
};

__global__ void types(float4 *out, Pair pair, __half scale, const int *nothing) {
    const float4 quad = make_float4(1, 2, 3, 4);
    out[0] = make_float4(quad.x + quad.w, pair.tag, pair.value, nothing == nullptr);
    const __half2 both = __hmul2(__floats2half2_rn(1.5f, 2.5f), __half2half2(scale));
    out[1] = make_float4(__low2float(both), __high2float(both), __half2float(__float2half(2049.f)), float(hip_bfloat16(257.f)));
    out[2] = make_float4(rsqrtf(quad.w), fmaf(2, 3, 4), min(3, 2) + max(1.5f, 0.5f), rintf(__expf(1) * 100));
}

namespace library {
template <class T, int N> __global__ void scale(T *x) { x[threadIdx.x] *= N; }
} // namespace library
