// The operators and functions of pointwise expressions. Integers wrap, and never trap.
#pragma once
#include "common.h"

namespace pointwise {

template <class T> INLINE T add(T a, T b) { return (T)((u64)a + (u64)b); }
template <class T> INLINE T subtract(T a, T b) { return (T)((u64)a - (u64)b); }
template <class T> INLINE T multiply(T a, T b) { return (T)((u64)a * (u64)b); }
template <class T> INLINE T negate(T a) { return (T)(0 - (u64)a); }
template <class T> INLINE T divide(T a, T b) { return b == 0 ? 0 : (T)-1 < 0 && b == (T)-1 ? negate(a) : (T)(a / b); }
template <class T> INLINE T abs(T a) { return a < 0 ? negate(a) : a; }

// A NaN comes through these, as in NumPy.
template <class T> INLINE T min(T a, T b) { return a < b || a != a ? a : b; }
template <class T> INLINE T max(T a, T b) { return a > b || a != a ? a : b; }
template <class T> INLINE T relu(T a) { return a < 0 ? 0 : a; }

#define FLOAT_ARITHMETIC(T, f)                                                            \
    INLINE T add(T a, T b) { return a + b; }                                              \
    INLINE T subtract(T a, T b) { return a - b; }                                         \
    INLINE T multiply(T a, T b) { return a * b; }                                         \
    INLINE T divide(T a, T b) { return a / b; }                                           \
    INLINE T negate(T a) { return -a; }                                                   \
    INLINE T abs(T a) { return ::fabs##f(a); }                                            \
    INLINE T exp(T a) { return ::exp##f(a); }                                             \
    INLINE T log(T a) { return ::log##f(a); }                                             \
    INLINE T sqrt(T a) { return ::sqrt##f(a); }                                           \
    INLINE T tanh(T a) { return ::tanh##f(a); }                                           \
    INLINE T sigmoid(T a) { return 1 / (1 + exp(-a)); }                                   \
    INLINE T gelu(T a) { return a / 2 * (1 + ::erf##f(a * (T)0.70710678118654752440)); }
FLOAT_ARITHMETIC(f32, f)
FLOAT_ARITHMETIC(f64, )

} // namespace pointwise
