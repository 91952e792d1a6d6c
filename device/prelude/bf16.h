// hip/hip_bf16.h, for compilers that lack it. Each function needs an overload of its own: left out, `__hadd` would
// convert its operands and take the one for integers. Pairs have no order here, since HIP's versions disagree on it.
#pragma once
#ifdef __CUDACC_RTC__ // NVRTC does not look beside a header that it has in memory.
#include "hiptime/bfloat16_bits.h"
#else
#include "bfloat16_bits.h"
#endif

struct alignas(2) __hip_bfloat16_raw {
    unsigned short x;
};
struct alignas(4) __hip_bfloat162_raw {
    unsigned short x, y;
};

struct __hip_bfloat16 {
    __hip_bfloat16() = default;
    __device__ constexpr __hip_bfloat16(const __hip_bfloat16_raw &raw) : __x(raw.x) {}
    __device__ __hip_bfloat16(float value) : __x(hiptime_narrow_to_bfloat16(value)) {}
    // An inexact float gets an odd mantissa, so that rounding it again cannot go the wrong way.
    __device__ __hip_bfloat16(double value) {
        const float near = value;
        const unsigned toward_zero = __float_as_uint(near) - (fabs((double)near) > fabs(value));
        __x = hiptime_narrow_to_bfloat16(__uint_as_float(toward_zero | (near != value)));
    }
    __device__ __hip_bfloat16(int value) : __hip_bfloat16((double)value) {}
    __device__ __hip_bfloat16(unsigned value) : __hip_bfloat16((double)value) {}
    __device__ __hip_bfloat16(long value) : __hip_bfloat16((double)value) {}
    __device__ __hip_bfloat16(unsigned long value) : __hip_bfloat16((double)value) {}
    __device__ operator float() const { return hiptime_widen_bfloat16(__x); }
    __device__ operator __hip_bfloat16_raw() const { return {__x}; }

  protected:
    unsigned short __x;
};

struct alignas(4) __hip_bfloat162 {
    __hip_bfloat16 x, y;

    __hip_bfloat162() = default;
    __device__ constexpr __hip_bfloat162(const __hip_bfloat16 &x, const __hip_bfloat16 &y) : x(x), y(y) {}
    __device__ __hip_bfloat162(const __hip_bfloat162_raw &raw) : x(__hip_bfloat16_raw{raw.x}), y(__hip_bfloat16_raw{raw.y}) {}
    __device__ operator __hip_bfloat162_raw() const {
        const __hip_bfloat16_raw low = x, high = y;
        return {low.x, high.x};
    }
    __device__ operator float2() const { return make_float2(x, y); }
};

typedef __hip_bfloat16 __bf;
typedef __hip_bfloat162 __bf2;
#define HIPTIME_INLINE __device__ inline

// Conversions.
HIPTIME_INLINE float __bfloat162float(__bf a) { return a; }
HIPTIME_INLINE __bf __float2bfloat16(float a) { return a; }
HIPTIME_INLINE __bf __double2bfloat16(double a) { return a; }
HIPTIME_INLINE __bf __int2bfloat16_rn(int a) { return a; }
HIPTIME_INLINE unsigned short __bfloat16_as_ushort(__bf a) { return a.operator __hip_bfloat16_raw().x; }
HIPTIME_INLINE short __bfloat16_as_short(__bf a) { return __bfloat16_as_ushort(a); }
HIPTIME_INLINE __bf __ushort_as_bfloat16(unsigned short bits) { return __hip_bfloat16_raw{bits}; }
HIPTIME_INLINE __bf __short_as_bfloat16(short bits) { return __ushort_as_bfloat16(bits); }
HIPTIME_INLINE float2 __bfloat1622float2(__bf2 a) { return make_float2(a.x, a.y); }
HIPTIME_INLINE __bf2 __float22bfloat162_rn(float2 a) { return __bf2(float(a.x), float(a.y)); }
HIPTIME_INLINE __bf2 __bfloat162bfloat162(__bf a) { return __bf2(a, a); }
HIPTIME_INLINE __bf2 __halves2bfloat162(__bf a, __bf b) { return __bf2(a, b); }
HIPTIME_INLINE __bf __low2bfloat16(__bf2 a) { return a.x; }
HIPTIME_INLINE __bf __high2bfloat16(__bf2 a) { return a.y; }
HIPTIME_INLINE float __low2float(__bf2 a) { return a.x; }
HIPTIME_INLINE float __high2float(__bf2 a) { return a.y; }
HIPTIME_INLINE __bf2 __low2bfloat162(__bf2 a) { return __bf2(a.x, a.x); }
HIPTIME_INLINE __bf2 __high2bfloat162(__bf2 a) { return __bf2(a.y, a.y); }
HIPTIME_INLINE __bf2 __lowhigh2highlow(__bf2 a) { return __bf2(a.y, a.x); }
HIPTIME_INLINE __bf2 __lows2bfloat162(__bf2 a, __bf2 b) { return __bf2(a.x, b.x); }
HIPTIME_INLINE __bf2 __highs2bfloat162(__bf2 a, __bf2 b) { return __bf2(a.y, b.y); }

#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define HIPRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define HIPRT_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7fff)

// Arithmetic, in float and rounded back.
#define HIPTIME_UNARY(one, pair, value)     \
    HIPTIME_INLINE __bf one(__bf operand) { \
        const float a = operand;            \
        return float(value);                \
    }                                       \
    HIPTIME_INLINE __bf2 pair(__bf2 a) { return __bf2(one(a.x), one(a.y)); }
#define HIPTIME_BINARY(one, pair, value)             \
    HIPTIME_INLINE __bf one(__bf left, __bf right) { \
        const float a = left, b = right;             \
        return float(value);                         \
    }                                                \
    HIPTIME_INLINE __bf2 pair(__bf2 a, __bf2 b) { return __bf2(one(a.x, b.x), one(a.y, b.y)); }
HIPTIME_BINARY(__hadd, __hadd2, a + b) HIPTIME_BINARY(__hadd_rn, __hadd2_rn, a + b)
HIPTIME_BINARY(__hsub, __hsub2, a - b) HIPTIME_BINARY(__hsub_rn, __hsub2_rn, a - b)
HIPTIME_BINARY(__hmul, __hmul2, a * b) HIPTIME_BINARY(__hmul_rn, __hmul2_rn, a * b)
HIPTIME_BINARY(__hdiv, __h2div, a / b)
HIPTIME_BINARY(__hmax, __hmax2, fmaxf(a, b)) HIPTIME_BINARY(__hmin, __hmin2, fminf(a, b))
HIPTIME_UNARY(__hneg, __hneg2, -a) HIPTIME_UNARY(__habs, __habs2, fabsf(a))
HIPTIME_UNARY(hrcp, h2rcp, 1 / a) HIPTIME_UNARY(hrsqrt, h2rsqrt, rsqrtf(a))
#define HIPTIME_AS_FLOAT(name) HIPTIME_UNARY(h##name, h2##name, name##f(a))
HIPTIME_AS_FLOAT(ceil) HIPTIME_AS_FLOAT(floor) HIPTIME_AS_FLOAT(rint) HIPTIME_AS_FLOAT(trunc) HIPTIME_AS_FLOAT(sqrt)
HIPTIME_AS_FLOAT(exp) HIPTIME_AS_FLOAT(exp2) HIPTIME_AS_FLOAT(exp10) HIPTIME_AS_FLOAT(sin) HIPTIME_AS_FLOAT(cos)
HIPTIME_AS_FLOAT(log) HIPTIME_AS_FLOAT(log2) HIPTIME_AS_FLOAT(log10)
HIPTIME_INLINE __bf __hfma(__bf a, __bf b, __bf c) { return fmaf(a, b, c); }
HIPTIME_INLINE __bf2 __hfma2(__bf2 a, __bf2 b, __bf2 c) { return __bf2(__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)); }

HIPTIME_BFLOAT16_ARITHMETIC(__bf)
#define HIPTIME_PAIR_OPERATOR(op)                                                                \
    HIPTIME_INLINE __bf2 operator op(__bf2 a, __bf2 b) { return __bf2(a.x op b.x, a.y op b.y); } \
    HIPTIME_INLINE __bf2 &operator op##=(__bf2 &a, __bf2 b) { return a = a op b; }
HIPTIME_PAIR_OPERATOR(+) HIPTIME_PAIR_OPERATOR(-) HIPTIME_PAIR_OPERATOR(*) HIPTIME_PAIR_OPERATOR(/)
HIPTIME_INLINE __bf2 operator+(__bf2 a) { return a; }
HIPTIME_INLINE __bf2 operator-(__bf2 a) { return __hneg2(a); }

// Comparisons. Those that end in u also hold for a NaN.
#define HIPTIME_COMPARISON(name, op)                                                                                          \
    HIPTIME_INLINE bool __h##name(__bf a, __bf b) { return float(a) op float(b); }                                            \
    HIPTIME_INLINE bool __h##name##u(__bf a, __bf b) { return __h##name(a, b) || __hisnan(a) || __hisnan(b); }                \
    HIPTIME_INLINE __bf2 __h##name##2(__bf2 a, __bf2 b) { return __bf2(int(__h##name(a.x, b.x)), int(__h##name(a.y, b.y))); } \
    HIPTIME_INLINE bool __hb##name##2(__bf2 a, __bf2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }                \
    HIPTIME_INLINE bool __hb##name##u2(__bf2 a, __bf2 b) { return __h##name##u(a.x, b.x) && __h##name##u(a.y, b.y); }
HIPTIME_INLINE bool __hisnan(__bf a) { return (__bfloat16_as_ushort(a) & 0x7fff) > 0x7f80; }
HIPTIME_INLINE int __hisinf(__bf a) { return (__bfloat16_as_ushort(a) & 0x7fff) == 0x7f80; }
HIPTIME_INLINE __bf2 __hisnan2(__bf2 a) { return __bf2(int(__hisnan(a.x)), int(__hisnan(a.y))); }
HIPTIME_COMPARISON(eq, ==) HIPTIME_COMPARISON(ne, !=) HIPTIME_COMPARISON(lt, <) HIPTIME_COMPARISON(le, <=)
HIPTIME_COMPARISON(gt, >) HIPTIME_COMPARISON(ge, >=)
HIPTIME_INLINE bool operator==(__bf2 a, __bf2 b) { return __hbeq2(a, b); }
HIPTIME_INLINE bool operator!=(__bf2 a, __bf2 b) { return !__hbeq2(a, b); }

// Shuffles and atomics move whole words.
HIPTIME_INLINE unsigned hiptime_word_of(__bf2 a) { return __bfloat16_as_ushort(a.x) | (unsigned)__bfloat16_as_ushort(a.y) << 16; }
HIPTIME_INLINE __bf2 hiptime_pair_of(unsigned word) { return __bf2(__ushort_as_bfloat16(word), __ushort_as_bfloat16(word >> 16)); }

// The other back ends' shuffles are templates, which take any type.
#ifdef __AMDGCN__
#define HIPTIME_PAIR_SHUFFLE(name, Lane)                                  \
    HIPTIME_INLINE __bf2 name(__bf2 a, Lane lane, int width = warpSize) { \
        return hiptime_pair_of(name(hiptime_word_of(a), lane, width));    \
    }                                                                     \
    HIPTIME_INLINE __bf name(__bf a, Lane lane, int width = warpSize) { return name(__bf2(a, a), lane, width).x; }
HIPTIME_PAIR_SHUFFLE(__shfl, int) HIPTIME_PAIR_SHUFFLE(__shfl_xor, int)
HIPTIME_PAIR_SHUFFLE(__shfl_up, unsigned) HIPTIME_PAIR_SHUFFLE(__shfl_down, unsigned)
#endif

// `halves` has the bits of the word that are added to.
HIPTIME_INLINE __bf2 hiptime_add_to_word(unsigned *word, __bf2 value, unsigned halves) {
    for (unsigned seen = *(volatile unsigned *)word;;) {
        const unsigned sum = hiptime_word_of(hiptime_pair_of(seen) + value);
        const unsigned found = atomicCAS(word, seen, (sum & halves) | (seen & ~halves));
        if (found == seen) return hiptime_pair_of(seen);
        seen = found;
    }
}
HIPTIME_INLINE __bf2 atomicAdd(__bf2 *address, __bf2 value) { return hiptime_add_to_word((unsigned *)address, value, ~0u); }
HIPTIME_INLINE __bf atomicAdd(__bf *address, __bf value) {
    const bool is_high = (size_t)address & 2;
    const __bf2 before = hiptime_add_to_word((unsigned *)(address - is_high), __bf2(value, value), is_high ? 0xffff0000 : 0xffff);
    return is_high ? before.y : before.x;
}
#ifndef unsafeAtomicAdd
HIPTIME_INLINE __bf2 unsafeAtomicAdd(__bf2 *address, __bf2 value) { return atomicAdd(address, value); }
HIPTIME_INLINE __bf unsafeAtomicAdd(__bf *address, __bf value) { return atomicAdd(address, value); }
#endif
