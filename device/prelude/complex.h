// hip/hip_complex.h, for the cpu back end and for NVRTC.
#pragma once

#define HIPTIME_COMPLEX(C, pair, T, f)                                                              \
    typedef pair C;                                                                                 \
    inline C make_##C(T real, T imaginary) { return {real, imaginary}; }                            \
    inline T hipCreal##f(C z) { return z.x; }                                                       \
    inline T hipCimag##f(C z) { return z.y; }                                                       \
    inline C hipConj##f(C z) { return {z.x, -z.y}; }                                                \
    inline T hipCsqabs##f(C z) { return z.x * z.x + z.y * z.y; }                                    \
    inline T hipCabs##f(C z) { return sqrt##f(hipCsqabs##f(z)); }                                   \
    inline C hipCadd##f(C a, C b) { return a + b; }                                                 \
    inline C hipCsub##f(C a, C b) { return a - b; }                                                 \
    inline C hipCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }        \
    inline C hipCdiv##f(C a, C b) { return hipCmul##f(a, hipConj##f(b)) / hipCsqabs##f(b); }        \
    inline C hipCfma##f(C a, C b, C c) { return hipCmul##f(a, b) + c; }
HIPTIME_COMPLEX(hipFloatComplex, float2, float, f)
HIPTIME_COMPLEX(hipDoubleComplex, double2, double, )

typedef hipFloatComplex hipComplex;
inline hipComplex make_hipComplex(float real, float imaginary) { return {real, imaginary}; }
inline hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex z) { return {(float)z.x, (float)z.y}; }
inline hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex z) { return {z.x, z.y}; }
