// Kernels that read a whole buffer: to evict other data from the caches, or to tell what a workload did to it.
#include "scan.h"

// Only reads, so that it leaves no dirty lines for the timed kernel to write back. The buffer is all zeros.
KERNEL(flush, scan_threads, Pack<u32, 4> *zeros, u64 count) {
    const u64 index = global_thread();
    if (index >= count) return;
    const Pack<u32, 4> pack = zeros[index];
    if (pack.at[0] | pack.at[1] | pack.at[2] | pack.at[3]) zeros[0].at[0] = 0;
}

// `sums` is shared, with room for a block.
template <class Read> INLINE void add_checksum(u64 count, Read read, u64 *sums, u64 *result) {
    u64 sum = 0;
    scan(count, [&](u64 index) { sum += mix(read(index) + index * golden_gamma); });
#ifndef WITH_SERIAL_KERNELS
    sums[threadIdx.x] = sum;
    __syncthreads();
    for (int i = 1; i < scan_threads && threadIdx.x == 0; i++) sum += sums[i];
#endif
    if (threadIdx.x == 0) atomicAdd(result, sum);
}

KERNEL(checksum, scan_threads, const u64 *words, u64 count, u64 *result) {
    SHARED(sums, u64[scan_threads]);
    add_checksum(count, [&](u64 i) { return words[i]; }, sums, result);
}

// For a caller's memory, of which only the elements themselves may be read.
#define CHECKSUM(T)                                                                                 \
    KERNEL(checksum_##T, scan_threads, const T *values, Indexer<1> index, u64 count, u64 *result) { \
        SHARED(sums, u64[scan_threads]);                                                            \
        const auto read = [&](u64 i) {                                                              \
            u64 offset[1];                                                                          \
            index.locate(i, offset);                                                                \
            return (u64)values[offset[0]];                                                          \
        };                                                                                          \
        add_checksum(count, read, sums, result);                                                    \
    }
EACH_WIDTH(CHECKSUM)

// Counts the elements equal to `marker` in counts[0], and the others that are not finite in counts[1].
template <class T>
INLINE void count_invalid(const T *values, const Indexer<1> &index, u64 count, u64 marker, u64 mask, u64 not_finite,
                          u64 *counts) {
    u64 marked = 0, special = 0;
    scan(count, [&](u64 i) {
        u64 offset[1];
        index.locate(i, offset);
        const T value = values[offset[0]];
        marked += value == marker;
        special += value != marker && (value & mask) == not_finite;
    });
    if (marked) atomicAdd(&counts[0], marked);
    if (special) atomicAdd(&counts[1], special);
}
#define COUNT_INVALID(T)                                                                              \
    KERNEL(count_invalid_##T, scan_threads, const T *values, Indexer<1> index, u64 count, u64 marker, \
           u64 mask, u64 not_finite, u64 *counts) {                                                   \
        count_invalid(values, index, count, marker, mask, not_finite, counts);                        \
    }
EACH_WIDTH(COUNT_INVALID)

// Shrinks each normal float by a random factor of up to two. Signs, zeros and values that are not finite stay. `binade`
// is what doubling adds to a float's bits.
#define VARY(T)                                                                                               \
    KERNEL(vary_##T, scan_threads, T *values, u64 count, u64 seed, u64 binade, u64 mask, u64 not_finite) {    \
        scan(count, [&](u64 i) {                                                                              \
            const u64 bits = values[i], magnitude = bits & (~0ull >> (65 - 8 * sizeof(T)));                   \
            if (magnitude >= 2 * binade && (bits & mask) != not_finite)                                       \
                values[i] = (T)(bits - (mix(mix(seed) + i * golden_gamma) & (binade - 1)));                   \
        });                                                                                                   \
    }
EACH_WIDTH(VARY)
