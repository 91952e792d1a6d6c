// Visits every index below a count, 16 to a thread.
#pragma once
#include "indexer.h"

constexpr int scan_threads = 256;
constexpr int scan_per_thread = 16;

template <class Visit> INLINE void scan(u64 count, Visit visit) {
    const u64 first = (u64)blockIdx.x * scan_threads * scan_per_thread + threadIdx.x;
#pragma unroll 4
    for (int i = 0; i < scan_per_thread; i++)
        if (first + i * scan_threads < count) visit(first + i * scan_threads);
}
