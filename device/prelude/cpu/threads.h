// A thread's coordinates, and the calls that make it wait for others.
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
    // 64 KiB, for the built-in kernels.
    void *shared;
    // Whether lanes take their turns from the last to the first, to show a kernel that relies on their order.
    bool is_reversed;
};

// File-local and never pointed to, so that the compiler can keep them in registers across a loop of threads.
static HIPTIME_THREAD_LOCAL Block *current;
static HIPTIME_THREAD_LOCAL bool has_parked;

} // namespace hiptime

static HIPTIME_THREAD_LOCAL dim3 threadIdx, blockIdx, blockDim, gridDim;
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

template <class T> static inline T &borrow_shared() {
    static_assert(sizeof(T) <= 64 << 10 && alignof(T) <= 64);
    return *static_cast<T *>(current->shared);
}

static inline const Block &park(unsigned site, uint64_t value) {
    const unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    Block *block = current;
    const unsigned thread = flat_thread();
    hiptime_thread_pauses();
    block->park(block, thread, site, value);
    hiptime_thread_resumes(thread, site);
    threadIdx.x = x, threadIdx.y = y, threadIdx.z = z;
    has_parked = true;
    return *block;
}

} // namespace hiptime

static inline void __syncthreads() { hiptime::park(0, 0); }
static inline int __syncthreads_count(int predicate) { return hiptime::park(0, predicate != 0).votes; }
static inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
static inline int __syncthreads_and(int predicate) { return !__syncthreads_or(!predicate); }
#define __builtin_amdgcn_s_barrier() __syncthreads()
