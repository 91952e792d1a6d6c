// Element i of a buffer is a function of the seed and i alone, so no fill depends on the launch or the device.
#include "minifloat.h"

constexpr int fill_threads = 256;
constexpr int fill_per_thread = 4;

// Built by src/workload/generate.rs.
struct Recipe {
    u64 count, key;
    // Integers are `base` plus a draw below `range`, which is 0 for 2^64. A constant's bits are `base` too.
    u64 base, range;
    // Floats are low + unit * width, kept between the first and last values that the type has in that interval.
    f64 low, width, first, last;
    Minifloat format;

    INLINE u64 draw(u64 index) const { return mix(key + (index + 1) * golden_gamma); }
};

// A fused multiply-add would round differently from a device without one.
INLINE f64 multiply_then_add(f64 a, f64 b, f64 c) {
#if defined(__CUDACC_RTC__)
    return __dadd_rn(__dmul_rn(a, b), c);
#else
#if defined(__clang__)
#pragma clang fp contract(off)
#endif
    const f64 product = a * b;
    return product + c;
#endif
}

struct Uniform {
    static INLINE f64 real(const Recipe &recipe, u64 index) {
        const f64 unit = (f64)(i64)(recipe.draw(index) >> 11) * 0x1p-53;
        const f64 value = multiply_then_add(unit, recipe.width, recipe.low);
        return value < recipe.first ? recipe.first : value > recipe.last ? recipe.last : value;
    }
    static INLINE u64 whole(const Recipe &recipe, u64 index) {
        const u64 draw = recipe.draw(index);
        return recipe.base + (recipe.range ? __umul64hi(draw, recipe.range) : draw);
    }
};
struct Iota {
    static INLINE f64 real(const Recipe &, u64 index) { return (f64)(i64)index; }
    // Here `range` is a power of two that the count wraps at.
    static INLINE u64 whole(const Recipe &recipe, u64 index) { return index & (recipe.range - 1); }
};
struct Normal {
    // Box and Muller's transform.
    static INLINE f64 real(const Recipe &recipe, u64 index) {
        const u64 draw = recipe.draw(index);
        const f64 radius = ((f64)(u32)(draw >> 32) + 0.5) * 0x1p-32, turn = (f64)(u32)draw * 0x1p-32;
        return sqrt(-2 * log(radius)) * cos(6.283185307179586 * turn);
    }
};

template <class T, class Value> INLINE void fill(T *out, u64 count, Value value) {
    const u64 first = global_thread() * fill_per_thread;
    if (first + fill_per_thread <= count) {
        Pack<T, fill_per_thread> pack;
#pragma unroll
        for (int i = 0; i < fill_per_thread; i++) pack.at[i] = (T)value(first + i);
        store_pack(out + first, pack);
    } else {
        for (u64 index = first; index < count; index++) out[index] = (T)value(index);
    }
}

#define FILL(name, T, expression)                                         \
    KERNEL(fill_##name, fill_threads, T *out, Recipe recipe) {            \
        fill(out, recipe.count, [&](u64 index) { return expression; });   \
    }
#define FILL_INTEGERS(T)                                \
    FILL(constant_##T, T, recipe.base)                  \
    FILL(uniform_##T, T, Uniform::whole(recipe, index)) \
    FILL(iota_##T, T, Iota::whole(recipe, index))
#define FILL_FLOATS(name, Kind)                                             \
    FILL(name##_f64, f64, Kind::real(recipe, index))                        \
    FILL(name##_f32, f32, Kind::real(recipe, index))                        \
    FILL(name##_mini_u16, u16, recipe.format.encode(Kind::real(recipe, index))) \
    FILL(name##_mini_u8, u8, recipe.format.encode(Kind::real(recipe, index)))
EACH_WIDTH(FILL_INTEGERS)
FILL_FLOATS(uniform, Uniform)
FILL_FLOATS(iota, Iota)
FILL_FLOATS(normal, Normal)
