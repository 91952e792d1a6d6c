#include "lines.h"

constexpr int softmax_threads = 1024;
// How many values a thread of the resident kernel holds in registers.
constexpr int resident_values = 32;

// The most negative finite value. A maximum that starts here, not at -inf, never computes inf - inf on masked inputs.
template <class Wide> constexpr Wide lowest = (Wide)(sizeof(Wide) == 4 ? -3.4028234663852886e38 : -1.7976931348623157e308);

// For lines that fit in a group's registers: one read, one exponential and one write for each element.
template <class T, int V> INLINE void softmax_resident(const T *in, T *out, const Lines &lines) {
    typedef typename Element<T>::Wide Wide;
    constexpr int packs = resident_values / V;
    SHARED(exchange, Wide[softmax_threads]);
    const Seat seat(lines);
    const u32 held = seat.begin < seat.end ? ((u32)(seat.end - seat.begin) + seat.group - 1) / seat.group : 0;
    in += seat.in + seat.rank * lines.in_stride;
    out += seat.out + seat.rank * lines.out_stride;
    const u64 in_step = seat.group * lines.in_stride, out_step = seat.group * lines.out_stride;

    Pack<T, V> loaded[packs];
#pragma unroll
    for (int p = 0; p < packs; p++)
        if (p < held) loaded[p] = load_pack<V>(in + p * in_step);

    Wide values[packs][V];
    Wide top = lowest<Wide>;
#pragma unroll
    for (int p = 0; p < packs; p++)
        if (p < held)
#pragma unroll
            for (int v = 0; v < V; v++) top = Larger()(top, values[p][v] = Element<T>::widen(loaded[p].at[v]));
    top = seat.reduce(top, exchange, Larger());

    Wide total = 0;
#pragma unroll
    for (int p = 0; p < packs; p++)
        if (p < held)
#pragma unroll
            for (int v = 0; v < V; v++) total += values[p][v] = exponential(values[p][v] - top);
    const Wide scale = 1 / seat.reduce(total, exchange, Plus());

#pragma unroll
    for (int p = 0; p < packs; p++)
        if (p < held) {
            Pack<T, V> pack;
#pragma unroll
            for (int v = 0; v < V; v++) pack.at[v] = Element<T>::narrow(values[p][v] * scale);
            store_pack(out + p * out_step, pack);
        }
}

// A maximum so far, and the sum of exp(x - top) so far.
template <class Wide> struct Running {
    Wide top, total;

    INLINE void raise(Wide value) {
        if (value > top) {
            total *= exponential(top - value);
            top = value;
        }
    }
};

// For longer lines: one read for the maximum and the sum together, and a second to write.
template <class T, int V> INLINE void softmax_streaming(const T *in, T *out, void *scratch, const Lines &lines, Phase phase) {
    typedef typename Element<T>::Wide Wide;
    SHARED(exchange, Wide[softmax_threads]);
    const Seat seat(lines);
    Running<Wide> *partials = (Running<Wide> *)scratch + seat.line * lines.splits;

    Running<Wide> mine = {lowest<Wide>, 0};
    if (phase == combine_partials) {
        for (u32 i = seat.rank; seat.present && i < lines.splits; i += seat.group) {
            mine.raise(partials[i].top);
            mine.total += partials[i].total * exponential(partials[i].top - mine.top);
        }
    } else {
        for (u64 i = seat.begin; i < seat.end; i += seat.group) {
            const Pack<T, V> pack = load_pack<V>(in + seat.in + i * lines.in_stride);
#pragma unroll
            for (int v = 0; v < V; v++) mine.raise(Element<T>::widen(pack.at[v]));
#pragma unroll
            for (int v = 0; v < V; v++) mine.total += exponential(Element<T>::widen(pack.at[v]) - mine.top);
        }
    }
    const Wide top = seat.reduce(mine.top, exchange, Larger());
    const Wide total = seat.reduce(mine.total * exponential(mine.top - top), exchange, Plus());
    if (phase == write_partials) {
        if (seat.present && seat.rank == 0) partials[blockIdx.y] = {top, total};
        return;
    }

    const Wide scale = 1 / total;
    for (u64 i = seat.begin; i < seat.end; i += seat.group) {
        Pack<T, V> pack = load_pack<V>(in + seat.in + i * lines.in_stride);
#pragma unroll
        for (int v = 0; v < V; v++) pack.at[v] = Element<T>::narrow(exponential(Element<T>::widen(pack.at[v]) - top) * scale);
        store_pack(out + seat.out + i * lines.out_stride, pack);
    }
}

#define SOFTMAX_VARIANT(suffix, T, V)                                                                              \
    KERNEL(softmax_resident_##suffix, softmax_threads, const T *in, T *out, Lines lines) {                         \
        softmax_resident<T, V>(in, out, lines);                                                                    \
    }                                                                                                              \
    KERNEL(softmax_streaming_##suffix, softmax_threads, const T *in, T *out, void *scratch, Lines lines, Phase phase) { \
        softmax_streaming<T, V>(in, out, scratch, lines, phase);                                                   \
    }
#define SOFTMAX(T) SOFTMAX_VARIANT(T, T, 1) SOFTMAX_VARIANT(packed_##T, T, full_pack<T>)
EACH_FLOAT(SOFTMAX)

#ifdef WITH_SERIAL_KERNELS
#include "strips.h"

// e^x for x <= 0, to about an ulp, with no call and no branch. Results that would be subnormal are 0.
template <class Wide, class Bits, int mantissa_bits, int bias, int terms> INLINE Wide series_exponential(Wide x) {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    constexpr Wide rounder = 3ull << (mantissa_bits - 1), ln2_high = 0.693359375, ln2_low = -2.1219444005469058277e-4;
    const Wide rounded = x * (Wide)1.4426950408889634074 + rounder, twos = rounded - rounder;
    const Wide rest = x - twos * ln2_high - twos * ln2_low;
    Wide series = 1;
    for (int term = terms; term > 0; term--) series = 1 + series * (rest * ((Wide)1 / term));
    return twos < 1 - bias ? 0 : series * bit_cast<Wide>((bit_cast<Bits>(rounded) + bias) << mantissa_bits);
}
INLINE f32 series_exponential(f32 x) { return series_exponential<f32, u32, 23, 127, 7>(x); }
INLINE f64 series_exponential(f64 x) { return series_exponential<f64, u64, 52, 1023, 13>(x); }

template <class T> INLINE void softmax_serial(const T *in, T *out, void *scratch, const Lines &lines, const Neighbours &neighbours, Phase phase) {
    typedef typename Element<T>::Wide Wide;
    const Strip strip(lines, neighbours);
    Running<Wide> *partials = (Running<Wide> *)scratch + strip.line * lines.splits;

    Wide tops[widest_strip], totals[widest_strip];
    const auto weight = [&](u64 lane, u64 from) { return series_exponential(Element<T>::widen(in[from]) - tops[lane]); };
    for (u32 lane = 0; lane < strip.width; lane++) tops[lane] = lowest<Wide>, totals[lane] = 0;
    if (phase == combine_partials) {
        for (u32 lane = 0; lane < strip.line_count(); lane++) {
            const Running<Wide> *own = partials + lane * lines.splits;
            for (u32 i = 0; i < lines.splits; i++) tops[lane] = Larger()(tops[lane], own[i].top);
            for (u32 i = 0; i < lines.splits; i++) totals[lane] += own[i].total * series_exponential(own[i].top - tops[lane]);
        }
        strip.spread(tops);
    } else {
        strip.each([&](u64 lane, u64 from, u64) { tops[lane] = Larger()(tops[lane], Element<T>::widen(in[from])); });
        strip.reduce(tops, Larger());
        strip.spread(tops);
        strip.each([&](u64 lane, u64 from, u64) { totals[lane] += weight(lane, from); });
        strip.reduce(totals, Plus());
    }
    if (phase == write_partials) {
        for (u32 lane = 0; lane < strip.line_count(); lane++) partials[lane * lines.splits + blockIdx.y] = {tops[lane], totals[lane]};
        return;
    }
    for (u32 lane = 0; lane < strip.line_count(); lane++) totals[lane] = 1 / totals[lane];
    strip.spread(totals);
    strip.each([&](u64 lane, u64 from, u64 to) { out[to] = Element<T>::narrow(weight(lane, from) * totals[lane]); });
}

#define SOFTMAX_SERIAL(T)                                                                       \
    WIDE_KERNEL(softmax_serial_##T, softmax_serial(in, out, scratch, lines, neighbours, phase), \
                const T *in, T *out, void *scratch, Lines lines, Neighbours neighbours, Phase phase)
EACH_FLOAT(SOFTMAX_SERIAL)
#endif
