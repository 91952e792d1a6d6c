#include "lines.h"

constexpr int sum_threads = 256;

template <class T, int V> INLINE void sum(const T *in, T *out, void *scratch, const Lines &lines, Phase phase) {
    typedef Accumulator<T> Convert;
    typedef typename Convert::Wide Wide;
    __shared__ Wide exchange[sum_threads];
    const Seat seat(lines);
    Wide *partials = (Wide *)scratch + seat.line * lines.splits;

    Wide total = 0;
    if (phase == combine_partials) {
        if (seat.present)
            for (u32 i = seat.rank; i < lines.splits; i += seat.group) total += partials[i];
    } else {
#pragma unroll 4
        for (u64 i = seat.begin; i < seat.end; i += seat.group) {
            const Pack<T, V> pack = load_pack<V>(in + seat.in + i * lines.in_stride);
#pragma unroll
            for (int v = 0; v < V; v++) total += Convert::widen(pack.at[v]);
        }
    }
    total = seat.reduce(total, exchange, Plus());

    if (!seat.present || seat.rank != 0) return;
    if (phase == write_partials)
        partials[blockIdx.y] = total;
    else
        out[seat.out] = Convert::narrow(total);
}

#define SUM_VARIANT(name, T, V)                                                       \
    KERNEL(name, sum_threads, const T *in, T *out, void *scratch, Lines lines, Phase phase) { \
        sum<T, V>(in, out, scratch, lines, phase);                                    \
    }
#define SUM(T) SUM_VARIANT(sum_##T, T, 1) SUM_VARIANT(sum_packed_##T, T, full_pack<T>)
EACH_FLOAT(SUM)
EACH_WIDTH(SUM)
