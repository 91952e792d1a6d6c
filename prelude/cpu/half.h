// __half and __half2. Each operation is done in float and rounded back.
#pragma once

namespace hiptime {

template <class To, class From> static inline To reinterpret(From from) {
    static_assert(sizeof(To) == sizeof(From), "sizes differ");
    To to;
    memcpy(static_cast<void *>(&to), &from, sizeof(To));
    return to;
}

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

} // namespace hiptime

struct __half {
    uint16_t bits;

    __half() = default;
    template <class T, class = std::enable_if_t<std::is_convertible<T, float>::value>>
    __half(const T &value) : bits(hiptime::float_to_half(static_cast<float>(value))) {}
    operator float() const { return hiptime::half_to_float(bits); }
};
struct alignas(4) __half2 {
    __half x, y;

    __half2() = default;
    __half2(__half x, __half y) : x(x), y(y) {}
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
    inline __half2 __h##name##2(__half2 a, __half2 b) { return a op b; }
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
inline bool __heq(float a, float b) { return a == b; }
inline bool __hne(float a, float b) { return a < b || a > b; }
inline bool __hlt(float a, float b) { return a < b; }
inline bool __hle(float a, float b) { return a <= b; }
inline bool __hgt(float a, float b) { return a > b; }
inline bool __hge(float a, float b) { return a >= b; }
inline bool __hisnan(float a) { return a != a; }
inline bool __hisinf(float a) { return isinf(a); }

#define HIPTIME_HALF_FUNCTION(name, value)                           \
    template <class T> inline T h##name(T argument) {                \
        const float a = argument;                                    \
        return value;                                                \
    }                                                                \
    inline __half2 h2##name(__half2 a) { return {h##name(a.x), h##name(a.y)}; }
HIPTIME_HALF_FUNCTION(exp, expf(a))
HIPTIME_HALF_FUNCTION(exp2, exp2f(a))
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
inline __half __int2half_rn(int a) { return a; }
inline int __half2int_rn(__half a) { return lrintf(a); }
inline int __half2int_rz(__half a) { return int(float(a)); }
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

#define HIPTIME_HALF2_COMPARISON(name)                                                                         \
    inline __half2 __h##name##2(__half2 a, __half2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
    inline bool __hb##name##2(__half2 a, __half2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
HIPTIME_HALF2_COMPARISON(eq)
HIPTIME_HALF2_COMPARISON(ne)
HIPTIME_HALF2_COMPARISON(lt)
HIPTIME_HALF2_COMPARISON(le)
HIPTIME_HALF2_COMPARISON(gt)
HIPTIME_HALF2_COMPARISON(ge)
