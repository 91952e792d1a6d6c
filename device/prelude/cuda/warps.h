// HIP's shuffles and votes, which have no mask, on warps whose lanes do not move in step.

// A constant, as in HIP, so that it can size an array.
constexpr int hiptime_warp_size = 32;
#define warpSize hiptime_warp_size

__device__ __forceinline__ unsigned __lane_id() {
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

// The lanes to wait for: all that are in this one's group of `width` and have not exited. Lanes need not meet again
// after a branch or a loop, so taking those that happen to be active would give wrong results with no sign of it.
// A source that shuffles or votes inside a divergent branch means exactly those, and has to ask for them.
__device__ __forceinline__ unsigned hiptime_lanes(int width = warpSize) {
#ifdef HIPTIME_ACTIVE_LANES
    return __activemask();
#else
    return width >= warpSize ? ~0u : ((1u << width) - 1) << (__lane_id() & ~(width - 1));
#endif
}

#define HIPTIME_SHUFFLE(name)                                                                                          \
    template <class T> __device__ __forceinline__ T hiptime_##name(T value, int lane, int width = warpSize) {          \
        return __##name##_sync(hiptime_lanes(width), value, lane, width);                                              \
    }
HIPTIME_SHUFFLE(shfl)
HIPTIME_SHUFFLE(shfl_up)
HIPTIME_SHUFFLE(shfl_down)
HIPTIME_SHUFFLE(shfl_xor)
#define __shfl hiptime_shfl
#define __shfl_up hiptime_shfl_up
#define __shfl_down hiptime_shfl_down
#define __shfl_xor hiptime_shfl_xor

// __ballot(1), spelt just so, is how HIP code asks which lanes took a branch.
#define __ballot(...)                                                                                                  \
    ((unsigned long long)(sizeof(#__VA_ARGS__) == 2 && *#__VA_ARGS__ == '1'                                            \
                              ? __activemask()                                                                         \
                              : __ballot_sync(hiptime_lanes(), __VA_ARGS__)))
#define __ballot64 __ballot
// libcu++ has types of these two names, which a macro may rename but not take for calls.
__device__ __forceinline__ int hiptime_any(int vote) { return __any_sync(hiptime_lanes(), vote); }
__device__ __forceinline__ int hiptime_all(int vote) { return __all_sync(hiptime_lanes(), vote); }
#define __any hiptime_any
#define __all hiptime_all
#define __builtin_amdgcn_wave_barrier() __syncwarp(hiptime_lanes())
#define __builtin_amdgcn_readfirstlane(value) hiptime_shfl(value, __ffs(__ballot_sync(hiptime_lanes(), 1)) - 1)
