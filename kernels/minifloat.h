// Floats of 8 and 16 bits in integer arithmetic, which gives the same bits on every device.
#pragma once
#include "common.h"

// Mirrors src/tensor/minifloat.rs.
struct Minifloat {
    u64 mantissa_bits, bias, sign_bit, largest;
    // The fnuz formats spend negative zero on their NaN.
    u64 unsigned_zero;

    static INLINE f64 power_of_two(i64 exponent) { return bit_cast<f64>((u64)(exponent + 1023) << 52); }

    // Rounds to nearest, ties to even, and saturates.
    INLINE u64 encode(f64 value) const {
        const f64 magnitude = fabs(value);
        u64 code;
        if (magnitude < power_of_two(1 - (i64)bias)) {
            code = (u32)rint(magnitude * power_of_two(bias - 1 + mantissa_bits));
        } else {
            const u64 bits = bit_cast<u64>(magnitude), dropped = 52 - mantissa_bits;
            code = (bits + (1ull << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
            code -= (1023 - bias) << mantissa_bits;
        }
        if (code > largest) code = largest;
        return value < 0 && code ? code | sign_bit : code;
    }

    // Infinities decode as such only where the format has them: its largest finite code is followed by a zero mantissa.
    INLINE f64 decode(u64 code) const {
        const u64 magnitude = code & (sign_bit - 1), exponent = magnitude >> mantissa_bits;
        const u64 one = 1ull << mantissa_bits, mantissa = magnitude & (one - 1);
        f64 value = (f64)(u32)(exponent ? one + mantissa : mantissa) *
                    power_of_two((i64)(exponent ? exponent : 1) - (i64)bias - (i64)mantissa_bits);
        if (magnitude > largest || (unsigned_zero && code == sign_bit))
            value = bit_cast<f64>(mantissa || unsigned_zero ? 0x7ff8ull << 48 : 0x7ff0ull << 48);
        return code & sign_bit ? -value : value;
    }
};
