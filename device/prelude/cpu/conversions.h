// Bits taken as another type, and conversions and arithmetic in each rounding mode.
#pragma once

namespace hiptime {

template <class To, class From> static inline To reinterpret(From from) {
    static_assert(sizeof(To) == sizeof(From), "sizes differ");
    To to;
    memcpy(static_cast<void *>(&to), &from, sizeof(To));
    return to;
}

// A GPU gives the nearest integer that fits, and 0 for a NaN.
template <class To, class From> inline To saturate(From value) {
    constexpr To most = std::is_signed<To>::value ? To(~0ull >> (65 - 8 * sizeof(To))) : To(~0ull);
    return value != value ? 0 : value >= From(most) ? most : value <= From(To(~most)) ? To(~most) : To(value);
}

// The volatile accesses keep the work between the changes of mode.
template <int mode, class To, class Work, class... From> inline To rounded(Work work, From... operands) {
    if constexpr (mode == FE_TONEAREST) return work(operands...);
    fesetround(mode);
    const volatile To result = work(const_cast<const volatile From &>(operands)...);
    fesetround(FE_TONEAREST);
    return result;
}

} // namespace hiptime

inline int __float_as_int(float x) { return hiptime::reinterpret<int>(x); }
inline unsigned __float_as_uint(float x) { return hiptime::reinterpret<unsigned>(x); }
inline float __int_as_float(int x) { return hiptime::reinterpret<float>(x); }
inline float __uint_as_float(unsigned x) { return hiptime::reinterpret<float>(x); }
inline long long __double_as_longlong(double x) { return hiptime::reinterpret<long long>(x); }
inline double __longlong_as_double(long long x) { return hiptime::reinterpret<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double(uint64_t(high) << 32 | unsigned(low)); }
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }

// Templates cost a source nothing unless it calls them.
#define HIPTIME_EACH_MODE(X, ...)                                                    \
    X(rn, FE_TONEAREST, rint, __VA_ARGS__) X(rz, FE_TOWARDZERO, trunc, __VA_ARGS__) \
    X(rd, FE_DOWNWARD, floor, __VA_ARGS__) X(ru, FE_UPWARD, ceil, __VA_ARGS__)
#define HIPTIME_TO_INTEGER(suffix, mode, whole, name, To)                                                 \
    template <class R = To> R __float2##name##_##suffix(float x) { return hiptime::saturate<R>(whole(x)); } \
    template <class R = To> R __double2##name##_##suffix(double x) { return hiptime::saturate<R>(whole(x)); }
#define HIPTIME_ROUNDED(suffix, mode, whole, name, To, parameters, value, ...) \
    template <class R = To> R __##name##_##suffix parameters { return hiptime::rounded<mode, R>([] parameters -> R { return value; }, __VA_ARGS__); }
#define HIPTIME_TO_REAL(name, To, From) HIPTIME_EACH_MODE(HIPTIME_ROUNDED, name, To, (From x), x, x)
#define HIPTIME_ARITHMETIC(letter, T, fused)                                \
    HIPTIME_EACH_MODE(HIPTIME_ROUNDED, letter##add, T, (T x, T y), x + y, x, y) \
    HIPTIME_EACH_MODE(HIPTIME_ROUNDED, letter##sub, T, (T x, T y), x - y, x, y) \
    HIPTIME_EACH_MODE(HIPTIME_ROUNDED, letter##mul, T, (T x, T y), x * y, x, y) \
    HIPTIME_EACH_MODE(HIPTIME_ROUNDED, letter##div, T, (T x, T y), x / y, x, y) \
    HIPTIME_EACH_MODE(HIPTIME_ROUNDED, letter##rcp, T, (T x), 1 / x, x)         \
    HIPTIME_EACH_MODE(HIPTIME_ROUNDED, letter##sqrt, T, (T x), sqrt(x), x)      \
    HIPTIME_EACH_MODE(HIPTIME_ROUNDED, fused, T, (T x, T y, T z), fused(x, y, z), x, y, z)

HIPTIME_EACH_MODE(HIPTIME_TO_INTEGER, int, int)
HIPTIME_EACH_MODE(HIPTIME_TO_INTEGER, uint, unsigned)
HIPTIME_EACH_MODE(HIPTIME_TO_INTEGER, ll, long long)
HIPTIME_EACH_MODE(HIPTIME_TO_INTEGER, ull, unsigned long long)
HIPTIME_TO_REAL(double2float, float, double)
HIPTIME_TO_REAL(int2float, float, int)
HIPTIME_TO_REAL(uint2float, float, unsigned)
HIPTIME_TO_REAL(ll2float, float, long long)
HIPTIME_TO_REAL(ull2float, float, unsigned long long)
HIPTIME_TO_REAL(ll2double, double, long long)
HIPTIME_TO_REAL(ull2double, double, unsigned long long)
HIPTIME_ARITHMETIC(f, float, fmaf)
HIPTIME_ARITHMETIC(d, double, fma)
