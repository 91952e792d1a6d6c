// Kernels that fail as a tuning's candidates may, and one that does not.
#include <hip/hip_runtime.h>

extern "C" __global__ void crash(int *out, long long) { out[1ll << 44] = 1; }

// It outlasts its timeout, but does end, so that it cannot hold the GPU for good.
extern "C" __global__ void late(int *out, long long ticks) {
    for (const long long start = wall_clock64(); (long long)wall_clock64() - start < ticks;) {
    }
    *out = 1;
}

extern "C" __global__ void sound(int *out, long long) { *out = 1; }
