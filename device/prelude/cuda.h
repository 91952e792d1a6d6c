// Precedes a source under NVRTC, so that it takes HIP.

// NVRTC lacks the built-ins that hiprtc.h would define these with.
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#define HUGE_VAL (1.0 / 0.0)
#define HUGE_VALF INFINITY
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#include "hiptime/hiprtc.h"
// CUDA's C++ library defines C's limits again, and a warning for each would crowd an error out of the log.
#pragma nv_diag_suppress 47

#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_NVIDIA__ 1
#define __HIPCC__ 1
#define amdgpu_flat_work_group_size(...)
#define amdgpu_waves_per_eu(...)

#include "hiptime/cuda/half.h"
#include "hiptime/cuda/vectors.h"
#include "hiptime/cuda/warps.h"

// Counts nanoseconds, in steps that are as long as a microsecond on many GPUs.
__device__ __forceinline__ long long wall_clock64() {
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// AMD's unit of sleep is 64 cycles.
#if __CUDA_ARCH__ >= 700
#define __builtin_amdgcn_s_sleep(units) __nanosleep(40 * (units))
#else
#define __builtin_amdgcn_s_sleep(units) ((void)0)
#endif
#define __builtin_amdgcn_s_barrier() __syncthreads()
#define __builtin_amdgcn_fence(...) __threadfence()
#define __builtin_amdgcn_rcpf(x) __fdividef(1.0f, x)
#define __builtin_amdgcn_rsqf(x) rsqrtf(x)
#define __builtin_amdgcn_exp2f(x) exp2f(x)
#define __builtin_nontemporal_load(address) (*(address))
#define __builtin_nontemporal_store(value, address) ((void)(*(address) = (value)))
#define __builtin_trap() __trap()
#define unsafeAtomicAdd atomicAdd

// HIP has these on floats too. As templates they give way to a source's own.
#define HIPTIME_FLOAT_ATOMIC(name, better, T, Bits, to_bits, from_bits)                  \
    template <class = void> __device__ inline T name(T *address, T value) {              \
        Bits seen = *(volatile Bits *)address;                                           \
        while (value better from_bits(seen)) {                                           \
            const Bits found = atomicCAS((Bits *)address, seen, (Bits)to_bits(value));   \
            if (found == seen) break;                                                    \
            seen = found;                                                                \
        }                                                                                \
        return from_bits(seen);                                                          \
    }
HIPTIME_FLOAT_ATOMIC(atomicMin, <, float, unsigned, __float_as_uint, __uint_as_float)
HIPTIME_FLOAT_ATOMIC(atomicMax, >, float, unsigned, __float_as_uint, __uint_as_float)
HIPTIME_FLOAT_ATOMIC(atomicMin, <, double, unsigned long long, __double_as_longlong, __longlong_as_double)
HIPTIME_FLOAT_ATOMIC(atomicMax, >, double, unsigned long long, __double_as_longlong, __longlong_as_double)
