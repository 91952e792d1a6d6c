// Loads, clocks, and those of the AMD compiler's built-in functions that need no GPU.
#pragma once

template <class T> static inline T __ldg(const T *address) { return *address; }
#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#ifndef __clang__
template <class T> static inline T __builtin_nontemporal_load(const T *address) { return *address; }
template <class T> static inline void __builtin_nontemporal_store(hiptime::Operand<T> value, T *address) { *address = value; }
#endif

// Counts at 100 MHz, as on most AMD GPUs.
static inline long long wall_clock64() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 100000000ll + now.tv_nsec / 10;
}
// The shader clock, at a nominal 1 GHz.
static inline long long clock64() { return wall_clock64() * 10; }
#define __clock64 clock64
#define __clock clock64
// A host thread stands for a compute unit.
static inline unsigned __smid() { return sched_getcpu(); }

#define __builtin_amdgcn_rcpf __frcp_rn
#define __builtin_amdgcn_rsqf rsqrtf
#define __builtin_amdgcn_sqrtf sqrtf
#define __builtin_amdgcn_exp2f exp2f
#define __builtin_amdgcn_logf log2f
#define __builtin_amdgcn_alignbit(high, low, shift) __funnelshift_r(low, high, shift)
#define __builtin_amdgcn_sdot4(a, b, sum, saturates) \
    amd_mixed_dot(hiptime::reinterpret<char4, int>(a), hiptime::reinterpret<char4, int>(b), sum, saturates)
#define __builtin_amdgcn_wavefrontsize() unsigned(warpSize)
#define __builtin_amdgcn_fence(...) __threadfence()
#define __builtin_amdgcn_s_sleep(cycles) sched_yield()
#define __builtin_amdgcn_s_setprio(priority) (void)0
#define __builtin_amdgcn_s_waitcnt(counts) (void)0
#define __builtin_amdgcn_sched_barrier(mask) (void)0
#define __builtin_amdgcn_sched_group_barrier(...) (void)0
#ifndef __clang__
#define __builtin_assume(condition) (void)0
#endif

// Selectors 8 to 11 spread the sign of an odd byte, 12 gives 0, and the rest 255.
inline unsigned __builtin_amdgcn_perm(unsigned high, unsigned low, unsigned selectors) {
    const uint64_t bytes = uint64_t(high) << 32 | low;
    unsigned result = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        const unsigned selector = selectors >> shift & 255;
        const bool is_set = selector < 12 ? bytes >> (16 * (selector & 3) + 15) & 1 : selector > 12;
        result |= (selector < 8 ? unsigned(bytes >> 8 * selector & 255) : 255 * is_set) << shift;
    }
    return result;
}
