// Compares a buffer with an expected one. docs/concepts/checking.md has the rule, and src/verify builds the structs.
#include "minifloat.h"
#include "scan.h"

// One side, of any element type and layout.
struct Values {
    enum Kind : u64 { unsigned_integer, signed_integer, ieee_float, small_float };
    const void *data;
    u64 size;
    Kind kind;
    Minifloat format;
    Indexer<1> indexer;

    // Of the element at a row-major index. Signed integers are extended.
    INLINE u64 bits(u64 index) const {
        u64 offset[1];
        indexer.locate(index, offset);
        const u64 raw = size == 8   ? ((const u64 *)data)[offset[0]]
                        : size == 4 ? ((const u32 *)data)[offset[0]]
                        : size == 2 ? ((const u16 *)data)[offset[0]]
                                    : ((const u8 *)data)[offset[0]];
        const u32 unused = 64 - 8 * size;
        return kind == signed_integer ? (u64)((i64)(raw << unused) >> unused) : raw;
    }
    INLINE f64 number(u64 bits) const {
        if (kind == ieee_float) return size == 8 ? bit_cast<f64>(bits) : (f64)__uint_as_float((u32)bits);
        return kind == small_float ? format.decode(bits) : kind == signed_integer ? (f64)(i64)bits : (f64)bits;
    }
    INLINE bool is_integer() const { return kind <= signed_integer; }
};

INLINE bool is_finite(f64 value) { return (bit_cast<u64>(value) << 1) < (0x7ffull << 53); }

struct Expected {
    Values values;
    // What the output started as. An element that still holds that was not written.
    Values before;
    u64 has_before;

    INLINE bool is_written(u64 index, f64 value) const { return !has_before || before.number(before.bits(index)) != value; }
};

// A level is a size to within 3%: the exponent of an f64, and five bits of its mantissa. Levels add as logarithms do.
constexpr int level_shift = 47;

// Splits the elements into lines of `length`, whose members are `step` apart.
struct Lines {
    u64 step, length;
    // One for each line.
    u16 *levels;

    INLINE i32 level_at(u64 index) const { return levels[index / (step * length) * step + index % step]; }
};

constexpr int level_threads = 64;
constexpr int most_levels = 32;
// A line with fewer different sizes may hold nothing but a mask's value.
constexpr int fewest_levels = 8;

// Gives each line its typical size: the one that two thirds of its values are under. Zeros and unwritten values do not
// count, and a value that repeats cannot raise the size.
// `overall` is null for the one line that is the whole buffer.
KERNEL(typical_levels, level_threads, Expected expected, u64 count, Lines lines, u64 line_count, u64 most_visits,
       const u16 *overall) {
    SHARED(shared, u16[2][most_levels][level_threads]);
    auto &all_levels = shared[0], &all_repeats = shared[1];
    const u64 line = global_thread();
    if (line >= line_count) return;
    const u32 own = threadIdx.x;
    const u64 first = line / lines.step * lines.step * lines.length + line % lines.step;
    const bool is_sampled = lines.length > most_visits;
    u32 distinct = 0, seen = 0;
    for (u64 visit = 0; visit < (is_sampled ? most_visits : lines.length); visit++) {
        const u64 index = first + (is_sampled ? __umul64hi(visit * golden_gamma, lines.length) : visit) * lines.step;
        if (index >= count) continue;
        const f64 value = expected.values.number(expected.values.bits(index)), size = fabs(value);
        const u16 level = bit_cast<u64>(size) >> level_shift;
        if (!level || !is_finite(size) || !expected.is_written(index, value)) continue;
        u32 place = 0;
        while (place < distinct && all_levels[place][own] < level) place++;
        if (place == distinct || all_levels[place][own] != level) {
            if (distinct == most_levels) continue;
            for (u32 k = distinct++; k > place; k--)
                all_levels[k][own] = all_levels[k - 1][own], all_repeats[k][own] = all_repeats[k - 1][own];
            all_levels[place][own] = level, all_repeats[place][own] = 0;
        }
        all_repeats[place][own]++, seen++;
    }
    u32 place = 0;
    if (seen) {
        const u32 wanted = (seen - 1) * 2 / 3, last = (distinct - 1) * 2 / 3;
        for (u32 under = all_repeats[0][own]; under <= wanted && place < last;) under += all_repeats[++place][own];
    }
    u16 typical = seen ? all_levels[place][own] : 0;
    if (overall && *overall && distinct < fewest_levels && (seen < fewest_levels || *overall < typical)) typical = *overall;
    lines.levels[line] = typical;
}

struct Tolerance {
    enum Kind : u64 { fixed, by_rows_and_columns, by_draws };
    f64 rtol, atol;
    // Unless the kind is `fixed`, `atol` rises to this fraction of the typical size around the element.
    f64 fraction;
    Kind kind;
    const u16 *overall;
    Lines first, second;

    INLINE f64 absolute(u64 index) const {
        if (kind == fixed) return atol;
        const i32 a = first.level_at(index), b = second.level_at(index), low = a < b ? a : b, high = a < b ? b : a;
        // A row's size times a column's over the whole's, but never beyond both.
        const i32 product = a + b - *overall;
        const i32 level = kind == by_draws || !*overall || product > high ? high : product < low ? low : product;
        const f64 scaled = fraction * bit_cast<f64>((u64)level << level_shift);
        return scaled > atol ? scaled : atol;
    }
};

KERNEL(tolerance_at, scan_threads, Expected expected, u64 index, Tolerance tolerance, f64 *allowed) {
    if (global_thread() == 0)
        *allowed = tolerance.absolute(index) + tolerance.rtol * fabs(expected.values.number(expected.values.bits(index)));
}

// src/verify/differences.rs says what each is.
struct Differences {
    u64 wrong, complement_of_first, differing, counted, squares;
    // The bits of f64s, which order as the numbers do.
    u64 max_abs, max_rel, largest_expected;
    u64 any_significant, any_expected_not_finite, any_wrong_not_finite;
};

constexpr f64 units_in_a_square = 1 << 20;

INLINE void raise_to(u64 *largest, f64 value) {
    if (bit_cast<u64>(value) > *largest) atomicMax(largest, bit_cast<u64>(value));
}

KERNEL(compare, scan_threads, Values actual, Expected expected, u64 count, Tolerance tolerance, Differences *found) {
    u64 wrong = 0, first = 0, differing = 0, counted = 0;
    f64 max_abs = 0, max_rel = 0, largest = 0, squares = 0;
    bool significant = false, expected_not_finite = false, wrong_not_finite = false;
    scan(count, [&](u64 index) {
        const u64 got_bits = actual.bits(index), wanted_bits = expected.values.bits(index);
        const f64 got = actual.number(got_bits), wanted = expected.values.number(wanted_bits);
        bool is_right;
        if (is_finite(got) && is_finite(wanted)) {
            f64 error = fabs(got - wanted);
            // Two large integers may round to one f64.
            if (actual.is_integer() && expected.values.is_integer() && (got < 0) == (wanted < 0))
                error = (f64)(got_bits > wanted_bits ? got_bits - wanted_bits : wanted_bits - got_bits);
            const f64 size = fabs(wanted), allowed = tolerance.absolute(index) + tolerance.rtol * size;
            is_right = error <= allowed;
            significant |= size > allowed;
            if (size > largest) largest = size;
            if (error > 0) {
                differing++;
                if (is_right) squares += (error / allowed) * (error / allowed);
                if (error > max_abs) max_abs = error;
                if (size > 0 && error > max_rel * size) max_rel = error / size;
            }
            counted += error > 0 || (size > 0 && expected.is_written(index, wanted));
        } else {
            is_right = got == wanted || (got != got && wanted != wanted);
            expected_not_finite |= !is_finite(wanted);
            wrong_not_finite |= !is_right;
        }
        if (!is_right && !wrong++) first = index;
    });
    raise_to(&found->max_abs, max_abs);
    raise_to(&found->max_rel, max_rel);
    raise_to(&found->largest_expected, largest);
    if (significant && !found->any_significant) found->any_significant = 1;
    if (expected_not_finite) found->any_expected_not_finite = 1;
    if (wrong_not_finite) found->any_wrong_not_finite = 1;
    // Sums take an atomic from every thread, and are of use only with the typical sizes.
    if (tolerance.kind != Tolerance::fixed) {
        if (differing) atomicAdd(&found->differing, differing);
        if (counted) atomicAdd(&found->counted, counted);
        if (squares > 0) atomicAdd(&found->squares, (u64)(squares * units_in_a_square));
    }
    if (!wrong) return;
    atomicAdd(&found->wrong, wrong);
    atomicMax(&found->complement_of_first, ~first);
}
