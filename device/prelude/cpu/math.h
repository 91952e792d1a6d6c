// The math functions that the C library lacks.
#pragma once

// A NaN loses to a number, as in fmin and fmax.
template <class A, class B, class T = std::common_type_t<A, B>> constexpr T min(A a, B b) {
    return T(b) < T(a) || a != a ? b : a;
}
template <class A, class B, class T = std::common_type_t<A, B>> constexpr T max(A a, B b) {
    return T(a) < T(b) || a != a ? b : a;
}

// The C library declares some of these names and does not export them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf
#define __powf powf
#define __frsqrt_rn rsqrtf
#define __exp2f exp2f
// Newer C libraries have functions of these names too.
#define rsqrt hiptime_rsqrt
#define rsqrtf hiptime_rsqrtf
#define sinpi hiptime_sinpi
#define cospi hiptime_cospi
#define sinpif hiptime_sinpif
#define cospif hiptime_cospif
template <class T> inline auto rsqrt(T x) -> decltype(sqrt(x)) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
// Whole turns are taken off first, which is exact.
inline double sinpi(double x) { return x == rint(x) && isfinite(x) ? copysign(0, x) : sin(M_PI * remainder(x, 2)); }
inline double cospi(double x) { return sinpi(0.5 - fabs(remainder(x, 2))); }
inline float sinpif(float x) { return sinpi(x); }
inline float cospif(float x) { return cospi(x); }

// Newton's method on log(erfc), which is concave, so it converges from anywhere.
inline double erfcinv(double y) {
    if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
    if (y > 1) return -erfcinv(2 - y);
    double x = sqrt(-log(y));
    for (int step = 0; step < 8; step++) x += log(erfc(x) / y) * erfc(x) * exp(x * x) / M_2_SQRTPI;
    return x;
}
inline double erfinv(double y) { return fabs(y) < 1e-5 ? y / M_2_SQRTPI : copysign(erfcinv(1 - fabs(y)), y); }
inline float erfcinvf(float y) { return erfcinv(y); }
inline float erfinvf(float y) { return erfinv(y); }
inline double normcdfinv(double p) { return -M_SQRT2 * erfcinv(2 * p); }
inline float normcdfinvf(float p) { return normcdfinv(p); }
inline float rcbrtf(float x) { return 1 / cbrtf(x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
inline float normcdff(float x) { return erfcf(-x * float(M_SQRT1_2)) / 2; }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

namespace hiptime {

// The modified Bessel function of order 0 or 1. Its series has no negative term, so nothing cancels.
inline double bessel_i(int order, double x) {
    double term = order ? x / 2 : 1, sum = term;
    for (int k = 1; fabs(term) > 1e-18 * fabs(sum); k++) sum += term *= x * x / (4.0 * k * (k + order));
    return x != x ? x : sum;
}

inline double scaled_erfc(double x) {
    if (!(x > 25)) return expl((long double)x * x) * erfc(x);
    double term = 1, sum = 1;
    for (int k = 1; k < 9; k++) sum += term *= (1 - 2 * k) / (2 * x * x);
    return sum * M_2_SQRTPI / (2 * x);
}

} // namespace hiptime

// These are templates, so that a source's own function of the same name wins.
#define HIPTIME_MATH(T, f)                                                                                 \
    template <int = 0> T rhypot##f(T x, T y) { return 1 / hypot##f(x, y); }                                \
    template <int = 0> T norm3d##f(T x, T y, T z) { return hypot(hypot(double(x), y), z); }                \
    template <int = 0> T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(double(x), y), hypot(double(z), w)); } \
    template <int = 0> T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }                      \
    template <int = 0> T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d##f(x, y, z, w); }              \
    template <int = 0> T norm##f(int count, const T *values) {                                             \
        T sum = 0;                                                                                         \
        for (int i = 0; i < count; i++) sum += values[i] * values[i];                                      \
        return sqrt##f(sum);                                                                               \
    }                                                                                                      \
    template <int = 0> T rnorm##f(int count, const T *values) { return 1 / norm##f(count, values); }       \
    template <int = 0> T powi##f(T x, int power) { return pow(double(x), power); }                         \
    template <int = 0> T erfcx##f(T x) { return hiptime::scaled_erfc(x); }                                 \
    template <int = 0> T cyl_bessel_i0##f(T x) { return hiptime::bessel_i(0, x); }                         \
    template <int = 0> T cyl_bessel_i1##f(T x) { return hiptime::bessel_i(1, x); }                         \
    template <int = 0> void sincospi##f(T x, T *sine, T *cosine) { *sine = sinpi(x), *cosine = cospi(x); }
HIPTIME_MATH(float, f)
HIPTIME_MATH(double, )
#undef HIPTIME_MATH
