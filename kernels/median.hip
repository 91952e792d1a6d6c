// The lower median by selection on the bits, so one kernel serves every type of a width.
#include "lines.h"

constexpr int median_threads = 256;
constexpr int short_line = 32;
// A byte is a digit. Its 256 bins are searched as 16 bands of 16, which takes 16 threads to a line.
constexpr int bins = 256, band = 16;
constexpr int most_lines = median_threads / band;

enum Ordering : u32 { as_unsigned, as_signed, as_float };

// Maps values to unsigned keys that sort the same way, and back.
template <class T> struct Keys {
    static constexpr T sign = (T)((T)1 << (8 * sizeof(T) - 1));
    T always, if_negative;

    INLINE Keys(Ordering ordering)
        : always(ordering == as_unsigned ? 0 : sign), if_negative(ordering == as_float ? (T)~sign : 0) {}
    INLINE T key(T bits) const { return bits ^ always ^ (bits & sign ? if_negative : 0); }
    INLINE T bits(T key) const { return key ^ always ^ (key & sign ? 0 : if_negative); }
};

// A thread holds a whole line in registers and settles the answer a bit at a time.
template <class T> INLINE void median_short(const T *in, T *out, const Lines &lines, Ordering ordering) {
    const Seat seat(lines);
    if (!seat.present) return;
    const Keys<T> keys(ordering);
    T held[short_line];
#pragma unroll
    for (u32 i = 0; i < short_line; i++) held[i] = i < lines.length ? keys.key(in[seat.in + i * lines.in_stride]) : (T) ~(T)0;

    const u32 wanted = (u32)(lines.length - 1) / 2;
    T answer = 0;
    for (T bit = Keys<T>::sign; bit; bit >>= 1) {
        u32 below = 0;
#pragma unroll
        for (u32 i = 0; i < short_line; i++) below += held[i] < (T)(answer | bit);
        if (below <= wanted) answer |= bit;
    }
    out[seat.out] = keys.bits(answer);
}

// Finds the bin that holds rank `wanted`, and makes `wanted` a rank within it. All of the block must call.
INLINE u32 find_digit(const u32 *histogram, u32 *band_totals, const Seat &seat, u32 &wanted) {
    __syncthreads();
    if (seat.rank < band) {
        u32 total = 0;
        for (u32 i = 0; i < band; i++) total += histogram[seat.rank * band + i];
        band_totals[seat.rank] = total;
    }
    __syncthreads();
    u32 digit = 0;
    while (digit < bins - band && wanted >= band_totals[digit / band]) {
        wanted -= band_totals[digit / band];
        digit += band;
    }
    while (digit < bins - 1 && wanted >= histogram[digit]) wanted -= histogram[digit++];
    __syncthreads();
    return digit;
}

struct Counts {
    // The odd row length keeps the lines' equal bins in different banks.
    u32 histograms[most_lines][bins + 1];
    u32 band_totals[most_lines][band + 1];
};

// Radix select, most significant byte first. A split line takes a launch for each byte, numbered by `launch`, which
// adds its counts into `totals`; one more launch writes the answer and clears them.
template <class T>
INLINE void median_radix(const T *in, T *out, u32 *totals, const Lines &lines, Ordering ordering, u32 launch) {
    SHARED(counts, Counts);
    auto &histograms = counts.histograms;
    auto &band_totals = counts.band_totals;
    const Seat seat(lines);
    const Keys<T> keys(ordering);
    const bool split = lines.splits > 1;
    u32 *histogram = histograms[seat.slot];

    T prefix = 0, settled = 0;
    u32 wanted = (u32)((lines.length - 1) / 2);
    for (u32 pass = 0; pass < sizeof(T); pass++) {
        const u32 shift = 8 * (sizeof(T) - 1 - pass);
        u32 *total = totals + (seat.line * sizeof(T) + pass) * bins;
        const bool counted = split && pass < launch;
        for (u32 bin = seat.rank; bin < bins; bin += seat.group) {
            histogram[bin] = counted && seat.present ? total[bin] : 0;
            if (seat.present && launch == sizeof(T)) total[bin] = 0;
        }
        if (!counted) {
            __syncthreads();
            for (u64 i = seat.begin; i < seat.end; i += seat.group) {
                const T key = keys.key(in[seat.in + i * lines.in_stride]);
                if ((key & settled) == prefix) atomicAdd(&histogram[key >> shift & (bins - 1)], 1u);
            }
            if (split) {
                __syncthreads();
                for (u32 bin = seat.rank; bin < bins; bin += seat.group)
                    if (histogram[bin]) atomicAdd(&total[bin], histogram[bin]);
                return;
            }
        }
        prefix |= (T)((T)find_digit(histogram, band_totals[seat.slot], seat, wanted) << shift);
        settled |= (T)((T)(bins - 1) << shift);
    }
    if (seat.present && seat.rank == 0) out[seat.out] = keys.bits(prefix);
}

#define MEDIAN(T)                                                                                                  \
    KERNEL(median_short_##T, median_threads, const T *in, T *out, Lines lines, Ordering ordering) {                \
        median_short(in, out, lines, ordering);                                                                    \
    }                                                                                                              \
    KERNEL(median_radix_##T, median_threads, const T *in, T *out, u32 *totals, Lines lines, Ordering ordering, u32 launch) { \
        median_radix(in, out, totals, lines, ordering, launch);                                                    \
    }
EACH_WIDTH(MEDIAN)

#ifdef WITH_SERIAL_KERNELS
// Radix select by one thread. Once the keys that still match are few enough, it keeps them and reads only those.
template <class T> INLINE void median_serial(const T *in, T *out, const Lines &lines, Ordering ordering) {
    constexpr u32 most_held = 4096;
    const Seat seat(lines);
    const Keys<T> keys(ordering);
    const auto read = [&](u64 i) { return keys.key(in[seat.in + i * lines.in_stride]); };
    T held[most_held + 1], prefix = 0, settled = 0;
    u32 wanted = (u32)((lines.length - 1) / 2), matching = (u32)lines.length, held_count = 0;
    for (int shift = 8 * sizeof(T) - 8; shift >= 0; shift -= 8) {
        u32 histogram[bins] = {}, kept = 0;
        const auto keep = [&](T key) { held[kept] = key, kept += (key & settled) == prefix; };
        if (held_count)
            for (u32 i = 0; i < held_count; i++) keep(held[i]);
        else if (matching <= most_held)
            for (u64 i = 0; i < lines.length; i++) keep(read(i));
        else
            for (u64 i = 0; i < lines.length; i++) histogram[read(i) >> shift & (bins - 1)] += (read(i) & settled) == prefix;
        held_count = kept;
        if (kept == 1) {
            prefix = held[0];
            break;
        }
        for (u32 i = 0; i < kept; i++) histogram[held[i] >> shift & (bins - 1)]++;
        u32 digit = 0;
        while (digit < bins - 1 && wanted >= histogram[digit]) wanted -= histogram[digit++];
        matching = histogram[digit];
        prefix |= (T)((T)digit << shift);
        settled |= (T)((T)(bins - 1) << shift);
    }
    out[seat.out] = keys.bits(prefix);
}

#define MEDIAN_SERIAL(T) \
    KERNEL(median_serial_##T, 1, const T *in, T *out, Lines lines, Ordering ordering) { median_serial(in, out, lines, ordering); }
EACH_WIDTH(MEDIAN_SERIAL)
#endif
