// What -fsanitize=thread and -fsanitize-coverage have a kernel call, passed on to src/device/cpu/observing.rs.
// This is compiled on its own, so that it is not instrumented itself.
#include <stddef.h>
#include <stdint.h>

enum Event : unsigned { load, store, atomic, branch, call, leave, start, pause, after_barrier, after_wave_operation };

extern "C" {

void (*hiptime_observer)(Event, const volatile void *address, size_t number, const void *instruction);
// Its address leads to those of the `__shared__` arrays.
alignas(1 << 16) thread_local char hiptime_thread_anchor;
extern const char __ehdr_start;

#define REPORT(event, address, number) \
    if (hiptime_observer) hiptime_observer(event, address, number, __builtin_return_address(0))

void hiptime_thread_starts(unsigned thread) { hiptime_observer(start, &hiptime_thread_anchor, thread, &__ehdr_start); }
void hiptime_thread_pauses() { REPORT(pause, 0, 0); }
void hiptime_thread_resumes(unsigned thread, unsigned site) { REPORT(site ? after_wave_operation : after_barrier, 0, thread); }

void __sanitizer_cov_trace_pc() { REPORT(branch, 0, 0); }
void __tsan_func_entry(void *caller) { REPORT(call, caller, 0); }
void __tsan_func_exit() { REPORT(leave, 0, 0); }
void __tsan_read_range(void *address, size_t bytes) { REPORT(load, address, bytes); }
void __tsan_write_range(void *address, size_t bytes) { REPORT(store, address, bytes); }

#define ACCESSES(bytes)                                                                  \
    void __tsan_read##bytes(void *address) { REPORT(load, address, bytes); }             \
    void __tsan_write##bytes(void *address) { REPORT(store, address, bytes); }           \
    void __tsan_unaligned_read##bytes(void *address) { REPORT(load, address, bytes); }   \
    void __tsan_unaligned_write##bytes(void *address) { REPORT(store, address, bytes); }
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)

// The linker sends the kernel's calls of the C library's functions here.
void *__real_memmove(void *, const void *, size_t);
void *__real_memset(void *, int, size_t);
#define COPY(name)                                         \
    void *name(void *to, const void *from, size_t bytes) { \
        REPORT(load, from, bytes);                         \
        REPORT(store, to, bytes);                          \
        return __real_memmove(to, from, bytes);            \
    }
#define FILL(name)                                  \
    void *name(void *to, int value, size_t bytes) { \
        REPORT(store, to, bytes);                   \
        return __real_memset(to, value, bytes);     \
    }
COPY(__wrap_memcpy) COPY(__wrap_memmove) COPY(__tsan_memcpy) COPY(__tsan_memmove) FILL(__wrap_memset) FILL(__tsan_memset)

// An observed block has the memory to itself, so these need not be atomic.
#define UPDATE(bits, name, next)                                                                   \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t value, int) { \
        REPORT(atomic, address, bits / 8);                                                         \
        const uint##bits##_t old = *address;                                                       \
        *address = next;                                                                           \
        return old;                                                                                \
    }
#define EXCHANGE_IF(bits, name)                                                                                         \
    int __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t *expected, uint##bits##_t value, int, int) { \
        REPORT(atomic, address, bits / 8);                                                                              \
        const bool is_expected = *address == *expected;                                                                 \
        *expected = *address;                                                                                           \
        if (is_expected) *address = value;                                                                              \
        return is_expected;                                                                                             \
    }
#define ATOMICS(bits)                                                                                                   \
    UPDATE(bits, exchange, value) UPDATE(bits, store, value) UPDATE(bits, fetch_add, old + value)                       \
    UPDATE(bits, fetch_sub, old - value) UPDATE(bits, fetch_and, old &value) UPDATE(bits, fetch_or, old | value)        \
    UPDATE(bits, fetch_xor, old ^ value) UPDATE(bits, fetch_nand, ~(old & value))                                       \
    EXCHANGE_IF(bits, compare_exchange_weak) EXCHANGE_IF(bits, compare_exchange_strong)                                 \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(uint##bits##_t *address, uint##bits##_t expected,         \
                                                              uint##bits##_t value, int, int) {                         \
        REPORT(atomic, address, bits / 8);                                                                              \
        const uint##bits##_t old = *address;                                                                            \
        if (old == expected) *address = value;                                                                          \
        return old;                                                                                                     \
    }                                                                                                                   \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *address, int) {                                     \
        REPORT(atomic, address, bits / 8);                                                                              \
        return *address;                                                                                                \
    }
ATOMICS(8) ATOMICS(16) ATOMICS(32) ATOMICS(64)

void __tsan_init() {}
void __tsan_atomic_thread_fence(int) {}
void __tsan_atomic_signal_fence(int) {}
void __tsan_vptr_update(void *, void *) {}
void __tsan_vptr_read(void *) {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}

} // extern "C"
