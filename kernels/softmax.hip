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
    __shared__ Wide exchange[softmax_threads];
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
    __shared__ Wide exchange[softmax_threads];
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
