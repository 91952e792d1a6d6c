// hip/hip_fp8.h: floats of 8 bits, which convert and have no arithmetic.
#pragma once
#include "../bf16.h"

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };
typedef unsigned char __hip_fp8_storage_t;
typedef unsigned short __hip_fp8x2_storage_t;
typedef unsigned __hip_fp8x4_storage_t;

namespace hiptime {

struct Fp8Format {
    int mantissa_bits, bias, largest;
    // The fnuz formats spend negative zero on their NaN.
    bool has_one_zero, has_infinity;

    explicit Fp8Format(__hip_fp8_interpretation_t kind)
        : mantissa_bits(kind % 2 ? 2 : 3), bias((kind % 2 ? 15 : 7) + kind / 2),
          largest(kind == __HIP_E4M3 ? 0x7e : kind == __HIP_E5M2 ? 0x7b : 0x7f), has_one_zero(kind >= __HIP_E4M3_FNUZ),
          has_infinity(kind == __HIP_E5M2) {}

    unsigned char encode(double value, __hip_saturation_t saturation) const {
        const int sign = signbit(value) ? 0x80 : 0, nan = has_one_zero ? 0x80 : sign | 0x7f;
        const int beyond = has_infinity ? sign | 0x7c : nan;
        if (!isfinite(value)) return isnan(value) ? nan : beyond;
        const int own = value == 0 ? -bias : ilogb(value), exponent = own < 1 - bias ? 1 - bias : own;
        const int code = (int)rint(ldexp(fabs(value), mantissa_bits - exponent)) + ((exponent + bias - 1) << mantissa_bits);
        if (code > largest) return saturation == __HIP_SATFINITE ? sign | largest : beyond;
        return code == 0 && has_one_zero ? 0 : sign | code;
    }

    float decode(unsigned char code) const {
        const int magnitude = code & 0x7f, exponent = magnitude >> mantissa_bits, one = 1 << mantissa_bits;
        const bool is_finite = magnitude <= largest && !(has_one_zero && code == 0x80);
        const float value = !is_finite ? (has_infinity && magnitude == 0x7c ? INFINITY : NAN)
                                       : ldexpf(magnitude % one + (exponent ? one : 0), (exponent ? exponent : 1) - bias - mantissa_bits);
        return code & 0x80 ? -value : value;
    }
};

template <class... Values> inline unsigned to_fp8s(__hip_saturation_t saturation, __hip_fp8_interpretation_t kind, Values... values) {
    unsigned bits = 0, shift = 0;
    ((bits |= unsigned(Fp8Format(kind).encode(values, saturation)) << shift, shift += 8), ...);
    return bits;
}

template <__hip_fp8_interpretation_t kind> struct Fp8 {
    static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
    static constexpr __hip_fp8_interpretation_t __default_interpret = kind;
    __hip_fp8_storage_t __x;

    Fp8() = default;
    template <class T, class = std::enable_if_t<std::is_convertible<T, float>::value>>
    Fp8(const T &value) : __x(to_fp8s(__HIP_SATFINITE, kind, std::conditional_t<std::is_arithmetic<T>::value, double, float>(value))) {}
    operator float() const { return Fp8Format(kind).decode(__x); }
};

template <__hip_fp8_interpretation_t kind> struct Fp8x2 {
    static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
    static constexpr __hip_fp8_interpretation_t __default_interpret = kind;
    __hip_fp8x2_storage_t __x;

    Fp8x2() = default;
    template <class Pair, class = decltype(Pair::y)> Fp8x2(const Pair &pair) : __x(Fp8<kind>(pair.x).__x | Fp8<kind>(pair.y).__x << 8) {}
    operator float2() const { return make_float2(Fp8Format(kind).decode(__x), Fp8Format(kind).decode(__x >> 8)); }
    operator __half2() const { return __float22half2_rn(operator float2()); }
};

template <__hip_fp8_interpretation_t kind> struct Fp8x4 {
    static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
    static constexpr __hip_fp8_interpretation_t __default_interpret = kind;
    __hip_fp8x4_storage_t __x;

    Fp8x4() = default;
    template <class Four, class = decltype(Four::w)> Fp8x4(const Four &four) : __x(to_fp8s(__HIP_SATFINITE, kind, four.x, four.y, four.z, four.w)) {}
    template <class Pair> Fp8x4(const Pair &low, const Pair &high) : __x(Fp8x2<kind>(low).__x | unsigned(Fp8x2<kind>(high).__x) << 16) {}
    operator float4() const {
        const Fp8Format format(kind);
        return make_float4(format.decode(__x), format.decode(__x >> 8), format.decode(__x >> 16), format.decode(__x >> 24));
    }
};

} // namespace hiptime

#define HIPTIME_FP8(name, kind)                       \
    typedef hiptime::Fp8<kind> __hip_fp8_##name;      \
    typedef hiptime::Fp8x2<kind> __hip_fp8x2_##name;  \
    typedef hiptime::Fp8x4<kind> __hip_fp8x4_##name;
HIPTIME_FP8(e4m3, __HIP_E4M3)
HIPTIME_FP8(e5m2, __HIP_E5M2)
HIPTIME_FP8(e4m3_fnuz, __HIP_E4M3_FNUZ)
HIPTIME_FP8(e5m2_fnuz, __HIP_E5M2_FNUZ)
#undef HIPTIME_FP8

#define HIPTIME_TO_FP8(name, From, to, ...)                                                                                      \
    inline __hip_##to##_storage_t __hip_cvt_##name##_to_##to(From a, __hip_saturation_t saturation, __hip_fp8_interpretation_t kind) { \
        return hiptime::to_fp8s(saturation, kind, __VA_ARGS__);                                                                  \
    }
HIPTIME_TO_FP8(float, float, fp8, a)
HIPTIME_TO_FP8(double, double, fp8, a)
HIPTIME_TO_FP8(halfraw, __half_raw, fp8, hiptime::half_to_float(a.x))
HIPTIME_TO_FP8(bfloat16raw, __hip_bfloat16_raw, fp8, hiptime_widen_bfloat16(a.x))
HIPTIME_TO_FP8(float2, float2, fp8x2, a.x, a.y)
HIPTIME_TO_FP8(double2, double2, fp8x2, a.x, a.y)
HIPTIME_TO_FP8(halfraw2, __half2_raw, fp8x2, hiptime::half_to_float(a.x), hiptime::half_to_float(a.y))
HIPTIME_TO_FP8(bfloat16raw2, __hip_bfloat162_raw, fp8x2, hiptime_widen_bfloat16(a.x), hiptime_widen_bfloat16(a.y))
#undef HIPTIME_TO_FP8

inline __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t a, __hip_fp8_interpretation_t kind) {
    return {hiptime::float_to_half(hiptime::Fp8Format(kind).decode(a))};
}
inline __half2_raw __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t a, __hip_fp8_interpretation_t kind) {
    return {__hip_cvt_fp8_to_halfraw(a, kind).x, __hip_cvt_fp8_to_halfraw(a >> 8, kind).x};
}
