// Kernels that read a whole buffer: to evict other data from the caches, or to tell what a workload did to it.
#include "indexer.h"
#include "minifloat.h"

constexpr int scan_threads = 256;
constexpr int scan_per_thread = 16;

template <class Visit> INLINE void scan(u64 count, Visit visit) {
    const u64 first = (u64)blockIdx.x * scan_threads * scan_per_thread + threadIdx.x;
#pragma unroll 4
    for (int i = 0; i < scan_per_thread; i++)
        if (first + i * scan_threads < count) visit(first + i * scan_threads);
}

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
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (int i = 1; i < scan_threads; i++) sum += sums[i];
    atomicAdd(result, sum);
}

KERNEL(checksum, scan_threads, const u64 *words, u64 count, u64 *result) {
    __shared__ u64 sums[scan_threads];
    add_checksum(count, [&](u64 i) { return words[i]; }, sums, result);
}

// For a caller's memory, of which only the elements themselves may be read.
#define CHECKSUM(T)                                                                                 \
    KERNEL(checksum_##T, scan_threads, const T *values, Indexer<1> index, u64 count, u64 *result) { \
        __shared__ u64 sums[scan_threads];                                                          \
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

// One side of a comparison, of any element type. Built by src/verify/scan.rs.
struct Values {
    enum Kind : u64 { unsigned_integer, signed_integer, ieee_float, small_float };
    const void *data;
    u64 size;
    Kind kind;
    Minifloat format;

    // Signed integers are extended.
    INLINE u64 bits(u64 offset) const {
        const u64 raw = size == 8   ? ((const u64 *)data)[offset]
                        : size == 4 ? ((const u32 *)data)[offset]
                        : size == 2 ? ((const u16 *)data)[offset]
                                    : ((const u8 *)data)[offset];
        const u32 unused = 64 - 8 * size;
        return kind == signed_integer ? (u64)((i64)(raw << unused) >> unused) : raw;
    }
    INLINE f64 number(u64 bits) const {
        if (kind == ieee_float) return size == 8 ? bit_cast<f64>(bits) : (f64)__uint_as_float((u32)bits);
        return kind == small_float ? format.decode(bits) : kind == signed_integer ? (f64)(i64)bits : (f64)bits;
    }
};

// Counts the elements out of tolerance in result[0], and leaves the complement of the first one's index in result[1].
KERNEL(compare, scan_threads, Values actual, Values expected, Indexer<2> index, u64 count, f64 rtol, f64 atol, u64 *result) {
    const bool exact = actual.kind <= Values::signed_integer && expected.kind <= Values::signed_integer && !rtol && !atol;
    u64 wrong = 0, first = 0;
    scan(count, [&](u64 i) {
        u64 offsets[2];
        index.locate(i, offsets);
        const u64 got_bits = actual.bits(offsets[0]), wanted_bits = expected.bits(offsets[1]);
        const f64 got = actual.number(got_bits), wanted = expected.number(wanted_bits);
        const bool close = got == wanted || (wanted - wanted == 0 && fabs(got - wanted) <= atol + rtol * fabs(wanted));
        if (!(exact ? got_bits == wanted_bits : close) && !wrong++) first = i;
    });
    if (!wrong) return;
    atomicAdd(&result[0], wrong);
    atomicMax(&result[1], ~first);
}
