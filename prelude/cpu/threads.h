// A thread's coordinates, and the calls that make it wait for others: barriers, shuffles and votes.
#pragma once

namespace hiptime {

// Shared with the scheduler in src/device/cpu/block.rs.
struct Block {
    dim3 grid, block;
    // Work-items in each dimension: fewer than grid * block when the last blocks are partial.
    uint64_t global[3];
    // The blocks still to run.
    uint64_t next, end;
    // Parks the calling thread. `site` is 0 for a barrier, else the line of a wave operation.
    void (*park)(Block *, unsigned thread, unsigned site, uint64_t value);
    void *fiber;
    // The outcome of the last wave operation: who took part, and what each lane gave.
    uint64_t active, lanes[64];
    // The outcome of the last barrier: how many came, and the sum of what they gave.
    uint64_t arrived, votes;
};

// File-local and never pointed to, so that the compiler can keep them in registers across a loop of threads.
static thread_local Block *current;
static thread_local bool has_parked;

} // namespace hiptime

static thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = HIPTIME_WAVE_SIZE;

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

namespace hiptime {

static inline unsigned flat_thread() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }

static inline const Block &park(unsigned site, uint64_t value) {
    const unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    Block *block = current;
    block->park(block, flat_thread(), site, value);
    threadIdx.x = x, threadIdx.y = y, threadIdx.z = z;
    has_parked = true;
    return *block;
}

// A lane that is not taking part gives 0, as on AMD's hardware.
template <class T> static inline T read_lane(T value, int lane, unsigned site) {
    static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof(T));
    const Block &block = park(site, bits);
    lane &= warpSize - 1;
    bits = block.active >> lane & 1 ? block.lanes[lane] : 0;
    memcpy(static_cast<void *>(&value), &bits, sizeof(T));
    return value;
}

} // namespace hiptime

#define HIPTIME_SITE unsigned site = __builtin_LINE()

static inline int __lane_id() { return hiptime::flat_thread() % warpSize; }

static inline void __syncthreads() { hiptime::park(0, 0); }
static inline int __syncthreads_count(int predicate) { return hiptime::park(0, predicate != 0).votes; }
static inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
static inline int __syncthreads_and(int predicate) { return !__syncthreads_or(!predicate); }
static inline void __syncwarp(unsigned long long = ~0ull, HIPTIME_SITE) { hiptime::park(site, 0); }

template <class T> static inline T __shfl(T value, int lane, int width = warpSize, HIPTIME_SITE) {
    return hiptime::read_lane(value, (__lane_id() & ~(width - 1)) + (lane & (width - 1)), site);
}
template <class T> static inline T __shfl_up(T value, unsigned delta, int width = warpSize, HIPTIME_SITE) {
    const int self = __lane_id();
    return hiptime::read_lane(value, unsigned(self & (width - 1)) < delta ? self : self - delta, site);
}
template <class T> static inline T __shfl_down(T value, unsigned delta, int width = warpSize, HIPTIME_SITE) {
    const int self = __lane_id();
    return hiptime::read_lane(value, (self & (width - 1)) + delta >= unsigned(width) ? self : self + delta, site);
}
template <class T> static inline T __shfl_xor(T value, int mask, int width = warpSize, HIPTIME_SITE) {
    const int self = __lane_id(), other = self ^ mask;
    return hiptime::read_lane(value, other >= ((self + width) & ~(width - 1)) ? self : other, site);
}

static inline unsigned long long __activemask(HIPTIME_SITE) { return hiptime::park(site, 0).active; }
static inline unsigned long long __ballot(int predicate, HIPTIME_SITE) {
    const hiptime::Block &block = hiptime::park(site, predicate != 0);
    unsigned long long ballot = 0;
    for (int lane = 0; lane < warpSize; lane++) ballot |= (block.lanes[lane] & 1) << lane;
    return ballot & block.active;
}
static inline int __any(int predicate, HIPTIME_SITE) { return __ballot(predicate, site) != 0; }
static inline int __all(int predicate, HIPTIME_SITE) { return __ballot(!predicate, site) == 0; }

#define __ballot64 __ballot
#define __shfl_sync(mask, ...) __shfl(__VA_ARGS__)
#define __shfl_up_sync(mask, ...) __shfl_up(__VA_ARGS__)
#define __shfl_down_sync(mask, ...) __shfl_down(__VA_ARGS__)
#define __shfl_xor_sync(mask, ...) __shfl_xor(__VA_ARGS__)
#define __ballot_sync(mask, predicate) (__ballot(predicate) & (mask))
#define __any_sync(mask, predicate) (__ballot_sync(mask, predicate) != 0)
#define __all_sync(mask, predicate) (__ballot_sync(mask, !(predicate)) == 0)

template <class T> static inline T __builtin_amdgcn_readfirstlane(T value, HIPTIME_SITE) {
    return hiptime::read_lane(value, __builtin_ctzll(__activemask(site)), site);
}
#define __builtin_amdgcn_s_barrier() __syncthreads()
#define __builtin_amdgcn_wave_barrier() __syncwarp()
#define __builtin_amdgcn_fence(...) __threadfence()
#define __builtin_amdgcn_s_sleep(cycles) sched_yield()
