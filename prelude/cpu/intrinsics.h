// The device functions that the C library lacks.
#pragma once

template <class T> static inline T __ldg(const T *address) { return *address; }
#ifndef __clang__
template <class T> static inline T __builtin_nontemporal_load(const T *address) { return *address; }
template <class T> static inline void __builtin_nontemporal_store(hiptime::Operand<T> value, T *address) { *address = value; }
#endif

// Counts at 100 MHz, as on most AMD GPUs.
static inline long long wall_clock64() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 100000000ll + now.tv_nsec / 10;
}
// The shader clock, at a nominal 1 GHz.
static inline long long clock64() { return wall_clock64() * 10; }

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
#define __fsqrt_rn sqrtf
#define __dsqrt_rn sqrt
#define __frsqrt_rn rsqrtf
#define __fmaf_rn fmaf
#define __fma_rn fma
#define __builtin_amdgcn_rcpf __frcp_rn
#define __builtin_amdgcn_rsqf rsqrtf
#define __builtin_amdgcn_exp2f exp2f
// Newer C libraries have functions of these names too.
#define rsqrt(x) (1 / sqrt(x))
#define rsqrtf(x) (1 / sqrtf(x))
#define sinpi(x) sin(M_PI * (x))
#define cospi(x) cos(M_PI * (x))
#define sinpif(x) float(sinpi(x))
#define cospif(x) float(cospi(x))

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
inline float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
inline float norm3df(float x, float y, float z) { return sqrtf(x * x + y * y + z * z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3df(x, y, z); }
inline float normcdff(float x) { return erfcf(-x * float(M_SQRT1_2)) / 2; }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fsub_rn(float x, float y) { return x - y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fdiv_rn(float x, float y) { return x / y; }
inline double __dadd_rn(double x, double y) { return x + y; }
inline double __dsub_rn(double x, double y) { return x - y; }
inline double __dmul_rn(double x, double y) { return x * y; }
inline double __ddiv_rn(double x, double y) { return x / y; }

inline int __float_as_int(float x) { return hiptime::reinterpret<int>(x); }
inline unsigned __float_as_uint(float x) { return hiptime::reinterpret<unsigned>(x); }
inline float __int_as_float(int x) { return hiptime::reinterpret<float>(x); }
inline float __uint_as_float(unsigned x) { return hiptime::reinterpret<float>(x); }
inline long long __double_as_longlong(double x) { return hiptime::reinterpret<long long>(x); }
inline double __longlong_as_double(long long x) { return hiptime::reinterpret<double>(x); }
inline int __float2int_rn(float x) { return lrintf(x); }
inline int __float2int_rz(float x) { return int(x); }
inline int __float2int_rd(float x) { return int(floorf(x)); }
inline int __float2int_ru(float x) { return int(ceilf(x)); }
inline unsigned __float2uint_rn(float x) { return llrintf(x); }
inline unsigned __float2uint_rz(float x) { return unsigned(x); }
inline int __double2int_rn(double x) { return lrint(x); }
inline float __double2float_rn(double x) { return x; }
inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }

inline unsigned __popc(unsigned x) { return __builtin_popcount(x); }
inline unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
    x = (x >> 1 & 0x55555555) | (x & 0x55555555) << 1;
    x = (x >> 2 & 0x33333333) | (x & 0x33333333) << 2;
    return __builtin_bswap32((x >> 4 & 0x0f0f0f0f) | (x & 0x0f0f0f0f) << 4);
}
inline unsigned long long __brevll(unsigned long long x) { return (unsigned long long)__brev(x) << 32 | __brev(x >> 32); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mul24(int x, int y) { return unsigned(int(unsigned(x) << 8) >> 8) * unsigned(int(unsigned(y) << 8) >> 8); }
inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return (unsigned __int128)x * y >> 64; }
inline unsigned __sad(int x, int y, unsigned sum) { return sum + (x > y ? unsigned(x) - y : unsigned(y) - x); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++) result |= unsigned(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}
