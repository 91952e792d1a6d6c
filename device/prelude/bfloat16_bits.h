// What the two bfloat16 types share.
#pragma once

__device__ inline unsigned short hiptime_narrow_to_bfloat16(float value) {
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
__device__ inline float hiptime_widen_bfloat16(unsigned short bits) { return __uint_as_float((unsigned)bits << 16); }

template <class A, class B> struct hiptime_if_same {};
template <class A> struct hiptime_if_same<A, A> {
    typedef A type;
};

// Each operation is rounded. Templates take no conversions, so a bfloat16 with a float is left to float's operators.
#define HIPTIME_BFLOAT16_OPERATOR(B, op)                                                                   \
    template <class T> __device__ inline typename hiptime_if_same<T, B>::type operator op(T a, T b) {      \
        return float(a) op float(b);                                                                       \
    }                                                                                                      \
    __device__ inline B &operator op##=(B &a, float b) { return a = float(a) op b; }
#define HIPTIME_BFLOAT16_ARITHMETIC(B)                                                                     \
    HIPTIME_BFLOAT16_OPERATOR(B, +) HIPTIME_BFLOAT16_OPERATOR(B, -)                                        \
    HIPTIME_BFLOAT16_OPERATOR(B, *) HIPTIME_BFLOAT16_OPERATOR(B, /)                                        \
    template <class T> __device__ inline typename hiptime_if_same<T, B>::type operator+(T a) { return a; } \
    template <class T> __device__ inline typename hiptime_if_same<T, B>::type operator-(T a) {             \
        return -float(a);                                                                                  \
    }                                                                                                      \
    __device__ inline B &operator++(B &a) { return a += 1; }                                               \
    __device__ inline B &operator--(B &a) { return a -= 1; }                                               \
    __device__ inline B operator++(B &a, int) {                                                            \
        const B before = a;                                                                                \
        return ++a, before;                                                                                \
    }                                                                                                      \
    __device__ inline B operator--(B &a, int) {                                                            \
        const B before = a;                                                                                \
        return --a, before;                                                                                \
    }
