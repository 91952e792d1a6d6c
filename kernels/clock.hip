// Kernels that wait on the device's constant-rate clock.
#include "common.h"

// Takes a known time.
#ifndef __CUDACC_RTC__
KERNEL(spin, 64, u64 ticks) {
    const u64 start = wall_clock64();
    while ((u64)wall_clock64() - start < ticks) {
    }
}
#else
// NVIDIA's clock may step only once a microsecond. So this counts the shader's cycles, whose rate it learns from the
// moments of those steps.
KERNEL(spin, 64, u64 ticks) {
    const u64 start_cycle = clock64(), stale = wall_clock64();
    if (ticks == 0) return;
    u64 first;
    while ((first = wall_clock64()) == stale) {
    }
    const u64 first_cycle = clock64();
    if (first - stale >= ticks) return;
    for (u64 last = first, last_cycle = first_cycle; last - first < ticks;) {
        const u64 now = wall_clock64(), cycle = clock64();
        if (now != last) last = now, last_cycle = cycle;
        const f32 counted = (f32)(cycle - start_cycle) * (f32)(last - first);
        if (last != first && counted >= (f32)ticks * (f32)(last_cycle - first_cycle)) return;
    }
}
#endif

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

// Its record shows where a span begins or ends among the runtime's records, and that they still come.
KERNEL(hiptime_mark, 64, u32) {}

#ifdef __AMDGCN__
// Empties the instruction cache of each compute unit that it runs on. The idle slots let that finish.
KERNEL(invalidate_instructions, 64, u32) {
    asm volatile("s_icache_inv\n.rept 16\ns_nop 0\n.endr");
}
#endif
