// __half and __half2. Each operation is done in float and rounded back.
#pragma once

namespace hiptime {

inline float half_to_float(uint16_t half) {
    const uint32_t magnitude = half & 0x7fff, shifted = magnitude << 13;
    // Subnormals go through an integer, as the host is slow on them.
    const float value = magnitude < 0x400    ? magnitude * 0x1p-24f
                        : magnitude < 0x7c00 ? reinterpret<float>(shifted + (112u << 23))
                                             : reinterpret<float>(shifted | 0x7f800000);
    return reinterpret<float>(reinterpret<uint32_t>(value) | uint32_t(half & 0x8000) << 16);
}

inline uint16_t float_to_half(float value) {
    const uint32_t bits = reinterpret<uint32_t>(value), magnitude = bits & 0x7fffffff;
    // Adding a half leaves the subnormal's digits, rounded, at the bottom of the mantissa.
    const uint32_t subnormal = reinterpret<uint32_t>(fabsf(value) + 0.5f) & 0x7ff;
    const uint32_t normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const uint32_t code = magnitude > 0x7f800000    ? 0x7e00
                          : magnitude >= 0x47800000 ? 0x7c00
                          : magnitude < 0x38800000  ? subnormal
                                                    : normal;
    return code | (bits >> 16 & 0x8000);
}

// A NaN comes through, as in HIP.
inline float clamp_to_unit(float value) { return value < 0 ? 0 : value > 1 ? 1 : value; }

} // namespace hiptime

struct __half_raw {
    unsigned short x;
};
struct alignas(4) __half2_raw {
    unsigned short x, y;
};

struct __half {
    uint16_t bits;

    __half() = default;
    constexpr __half(const __half_raw &raw) : bits(raw.x) {}
    operator __half_raw() const { return {bits}; }
    template <class T, class = std::enable_if_t<std::is_convertible<T, float>::value>>
    __half(const T &value) : bits(hiptime::float_to_half(static_cast<float>(value))) {}
    operator float() const { return hiptime::half_to_float(bits); }
};
struct alignas(4) __half2 {
    __half x, y;

    __half2() = default;
    __half2(__half x, __half y) : x(x), y(y) {}
    // ROCm's takes a vector of two, which clang makes of any number.
    template <class T, class = std::enable_if_t<std::is_arithmetic<T>::value>> explicit __half2(T both) : x(both), y(both) {}
    __half2(const __half2_raw &raw) : x(__half_raw{raw.x}), y(__half_raw{raw.y}) {}
    operator __half2_raw() const { return {x.bits, y.bits}; }
};
typedef __half half;
typedef __half2 half2;

// Templates take no conversions, so a half with a float is left to the built-in operators.
#define HIPTIME_HALF_OPERATOR(op, name)                                                                       \
    template <class T> inline std::enable_if_t<std::is_same<T, __half>::value, T> operator op(T a, T b) {     \
        return float(a) op float(b);                                                                          \
    }                                                                                                         \
    inline __half &operator op##=(__half &a, __half b) { return a = a op b; }                                 \
    inline __half2 operator op(__half2 a, __half2 b) { return {a.x op b.x, a.y op b.y}; }                     \
    inline __half2 &operator op##=(__half2 &a, __half2 b) { return a = a op b; }                              \
    template <class T> inline T __h##name(T a, T b) { return a op b; }                                        \
    template <class T> inline T __h##name##_rn(T a, T b) { return a op b; }                                   \
    inline __half __h##name##_sat(__half a, __half b) { return hiptime::clamp_to_unit(a op b); }              \
    inline __half2 __h##name##2(__half2 a, __half2 b) { return a op b; }                                      \
    inline __half2 __h##name##2_rn(__half2 a, __half2 b) { return a op b; }                                   \
    inline __half2 __h##name##2_sat(__half2 a, __half2 b) { return {__h##name##_sat(a.x, b.x), __h##name##_sat(a.y, b.y)}; }
HIPTIME_HALF_OPERATOR(+, add)
HIPTIME_HALF_OPERATOR(-, sub)
HIPTIME_HALF_OPERATOR(*, mul)
HIPTIME_HALF_OPERATOR(/, div)
#define __h2div __hdiv2

template <class T> inline T __hfma(T a, T b, T c) { return fmaf(a, b, c); }
inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
template <class T> inline T __hneg(T a) { return -float(a); }
template <class T> inline T __habs(T a) { return fabsf(a); }
template <class T> inline T __hmax(T a, T b) { return fmaxf(a, b); }
template <class T> inline T __hmin(T a, T b) { return fminf(a, b); }
inline __half __hfma_sat(__half a, __half b, __half c) { return hiptime::clamp_to_unit(__hfma(a, b, c)); }
inline __half2 __hfma2_sat(__half2 a, __half2 b, __half2 c) { return {__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)}; }
inline bool __hisnan(float a) { return a != a; }
inline bool __hisinf(float a) { return isinf(a); }
inline __half2 __hisnan2(__half2 a) { return {__hisnan(a.x), __hisnan(a.y)}; }
inline __half2 __hisinf2(__half2 a) { return {__hisinf(a.x), __hisinf(a.y)}; }
inline __half __hmax_nan(__half a, __half b) { return __hisnan(a) ? a : __hisnan(b) ? b : __hmax(a, b); }
inline __half __hmin_nan(__half a, __half b) { return __hisnan(a) ? a : __hisnan(b) ? b : __hmin(a, b); }
inline float amd_mixed_dot(__half2 a, __half2 b, float sum, bool saturates) {
    sum += float(a.x) * float(b.x) + float(a.y) * float(b.y);
    return saturates ? hiptime::clamp_to_unit(sum) : sum;
}

#define HIPTIME_HALF_FUNCTION(name, value)                           \
    template <class T> inline T h##name(T argument) {                \
        const float a = argument;                                    \
        return value;                                                \
    }                                                                \
    inline __half2 h2##name(__half2 a) { return {h##name(a.x), h##name(a.y)}; }
HIPTIME_HALF_FUNCTION(exp, expf(a))
HIPTIME_HALF_FUNCTION(exp2, exp2f(a))
HIPTIME_HALF_FUNCTION(exp10, exp10f(a))
HIPTIME_HALF_FUNCTION(log10, log10f(a))
HIPTIME_HALF_FUNCTION(log, logf(a))
HIPTIME_HALF_FUNCTION(log2, log2f(a))
HIPTIME_HALF_FUNCTION(sqrt, sqrtf(a))
HIPTIME_HALF_FUNCTION(rsqrt, 1 / sqrtf(a))
HIPTIME_HALF_FUNCTION(rcp, 1 / a)
HIPTIME_HALF_FUNCTION(sin, sinf(a))
HIPTIME_HALF_FUNCTION(cos, cosf(a))
HIPTIME_HALF_FUNCTION(floor, floorf(a))
HIPTIME_HALF_FUNCTION(ceil, ceilf(a))
HIPTIME_HALF_FUNCTION(rint, rintf(a))
HIPTIME_HALF_FUNCTION(trunc, truncf(a))

inline float __half2float(__half a) { return a; }
inline __half __float2half(float a) { return a; }
inline __half __float2half_rn(float a) { return a; }
inline short __half_as_short(__half a) { return a.bits; }
inline __half __short_as_half(short bits) { return hiptime::reinterpret<__half>(bits); }
inline unsigned short __half_as_ushort(__half a) { return a.bits; }
inline __half __ushort_as_half(unsigned short bits) { return hiptime::reinterpret<__half>(bits); }
inline __half2 make_half2(__half x, __half y) { return {x, y}; }
inline __half2 __halves2half2(__half x, __half y) { return {x, y}; }
inline __half2 __half2half2(__half a) { return {a, a}; }
inline __half2 __float2half2_rn(float a) { return {a, a}; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline __half2 __float22half2_rn(float2 a) { return {a.x, a.y}; }
inline float2 __half22float2(__half2 a) { return {a.x, a.y}; }
inline __half __low2half(__half2 a) { return a.x; }
inline __half __high2half(__half2 a) { return a.y; }
inline float __low2float(__half2 a) { return a.x; }
inline float __high2float(__half2 a) { return a.y; }
inline __half2 __low2half2(__half2 a) { return {a.x, a.x}; }
inline __half2 __high2half2(__half2 a) { return {a.y, a.y}; }
inline __half2 __lowhigh2highlow(__half2 a) { return {a.y, a.x}; }
inline __half2 __hneg2(__half2 a) { return {__hneg(a.x), __hneg(a.y)}; }
inline __half2 __habs2(__half2 a) { return {__habs(a.x), __habs(a.y)}; }
inline __half __float2half_rz(float a) {
    __half nearest = a;
    nearest.bits -= fabsf(nearest) > fabsf(a);
    return nearest;
}

inline __half __float2half_rd(float a) {
    __half inner = __float2half_rz(a);
    inner.bits += a < float(inner);
    return inner;
}
inline __half __float2half_ru(float a) { return __hneg(__float2half_rd(-a)); }
inline __half2 __lows2half2(__half2 a, __half2 b) { return {a.x, b.x}; }
inline __half2 __highs2half2(__half2 a, __half2 b) { return {a.y, b.y}; }
inline __half2 operator+(__half2 a) { return a; }
inline __half2 operator-(__half2 a) { return __hneg2(a); }

// Whatever mode their names give, HIP's truncate to an integer and round to the nearest half.
#define HIPTIME_HALF_AND_INTEGER(suffix, mode, whole, name, T)                                                       \
    template <class R = T> R __half2##name##_##suffix(__half a) { return hiptime::saturate<R>(float(a)); } \
    template <class R = __half> R __##name##2half_##suffix(T a) { return a; }
HIPTIME_EACH_MODE(HIPTIME_HALF_AND_INTEGER, short, short)
HIPTIME_EACH_MODE(HIPTIME_HALF_AND_INTEGER, ushort, unsigned short)
HIPTIME_EACH_MODE(HIPTIME_HALF_AND_INTEGER, int, int)
HIPTIME_EACH_MODE(HIPTIME_HALF_AND_INTEGER, uint, unsigned)
HIPTIME_EACH_MODE(HIPTIME_HALF_AND_INTEGER, ll, long long)
HIPTIME_EACH_MODE(HIPTIME_HALF_AND_INTEGER, ull, unsigned long long)

// Those that end in u also hold for a NaN, except HIP's that give one bool for a pair.
#define HIPTIME_HALF_COMPARISON(name, op)                                                                        \
    inline bool __h##name(float a, float b) { return a op b; }                                                   \
    inline bool __h##name##u(float a, float b) { return a op b || a != a || b != b; }                            \
    inline __half2 __h##name##2(__half2 a, __half2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }     \
    inline __half2 __h##name##u2(__half2 a, __half2 b) { return {__h##name##u(a.x, b.x), __h##name##u(a.y, b.y)}; } \
    inline bool __hb##name##2(__half2 a, __half2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }       \
    inline bool __hb##name##u2(__half2 a, __half2 b) { return __hb##name##2(a, b); }
HIPTIME_HALF_COMPARISON(eq, ==) HIPTIME_HALF_COMPARISON(ne, !=) HIPTIME_HALF_COMPARISON(lt, <)
HIPTIME_HALF_COMPARISON(le, <=) HIPTIME_HALF_COMPARISON(gt, >) HIPTIME_HALF_COMPARISON(ge, >=)
inline bool operator==(__half2 a, __half2 b) { return __hbeq2(a, b); }
inline bool operator!=(__half2 a, __half2 b) { return !(a == b); }
