// Visits every index below a count, 16 to a thread.
#pragma once
#include "indexer.h"

constexpr int scan_threads = 256;
constexpr int scan_per_thread = 16;

template <class Visit> INLINE void scan(u64 count, Visit visit) {
#ifdef WITH_SERIAL_KERNELS
    // On the host, one thread goes through its block's part in order.
    const u64 first = (u64)blockIdx.x * scan_threads * scan_per_thread, end = first + scan_threads * scan_per_thread;
    if (threadIdx.x == 0)
        for (u64 index = first; index < (end < count ? end : count); index++) visit(index);
#else
    const u64 first = (u64)blockIdx.x * scan_threads * scan_per_thread + threadIdx.x;
#pragma unroll 4
    for (int i = 0; i < scan_per_thread; i++)
        if (first + i * scan_threads < count) visit(first + i * scan_threads);
#endif
}
