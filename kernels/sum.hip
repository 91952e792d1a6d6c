#include "lines.h"

constexpr int sum_threads = 256;

template <class T, int V> INLINE void sum(const T *in, T *out, void *scratch, const Lines &lines, Phase phase) {
    typedef Accumulator<T> Convert;
    typedef typename Convert::Wide Wide;
    SHARED(exchange, Wide[sum_threads]);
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

#ifdef WITH_SERIAL_KERNELS
#include "strips.h"

template <class T> INLINE void sum_serial(const T *in, T *out, void *scratch, const Lines &lines, const Neighbours &neighbours, Phase phase) {
    typedef Accumulator<T> Convert;
    typedef typename Convert::Wide Wide;
    const Strip strip(lines, neighbours);
    Wide *partials = (Wide *)scratch + strip.line * lines.splits;

    Wide totals[widest_strip];
    for (u32 lane = 0; lane < strip.width; lane++) totals[lane] = 0;
    if (phase == combine_partials) {
        for (u32 lane = 0; lane < strip.line_count(); lane++)
            for (u32 i = 0; i < lines.splits; i++) totals[lane] += partials[lane * lines.splits + i];
    } else {
        strip.each([&](u64 lane, u64 from, u64) { totals[lane] += Convert::widen(in[from]); });
        strip.reduce(totals, Plus());
    }
    for (u32 lane = 0; lane < strip.line_count(); lane++)
        if (phase == write_partials)
            partials[lane * lines.splits + blockIdx.y] = totals[lane];
        else
            out[strip.out + lane * strip.out_step] = Convert::narrow(totals[lane]);
}

#define SUM_SERIAL(T)                                                                                             \
    KERNEL(sum_serial_##T, 1, const T *in, T *out, void *scratch, Lines lines, Neighbours neighbours, Phase phase) { \
        sum_serial(in, out, scratch, lines, neighbours, phase);                                                   \
    }
EACH_FLOAT(SUM_SERIAL)
EACH_WIDTH(SUM_SERIAL)
#endif
