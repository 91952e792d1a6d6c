// Kernels that wait on the device's constant-rate clock.
#include "common.h"

// Takes a known time.
KERNEL(spin, 64, u64 ticks) {
    const u64 start = wall_clock64();
    while ((u64)wall_clock64() - start < ticks) {
    }
}

// Holds its stream until the host raises flags[0] to `ticket`. Past the deadline it gives up, and says so in flags[1].
KERNEL(gate, 64, volatile u32 *flags, u32 ticket, u64 ticks) {
    const u64 start = wall_clock64();
    while ((i32)(flags[0] - ticket) < 0) {
        if ((u64)wall_clock64() - start > ticks) {
            flags[1] = ticket;
            __threadfence_system();
            return;
        }
        __builtin_amdgcn_s_sleep(4);
    }
}
