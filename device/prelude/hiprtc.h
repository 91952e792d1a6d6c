// Precedes a source under hiprtc, so that it takes what hipcc takes.
#include "hiptime/standard.h"

#ifndef INFINITY
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#ifndef HUGE_VALF
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#endif
#ifndef offsetof
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif
#ifndef assert
#define assert(condition) ((condition) ? (void)0 : __builtin_trap())
#endif

// hiprtc has <cmath>'s functions only outside std. The inner namespace keeps clear of any that a version puts there.
#define HIPTIME_MATH(name) using ::name; using ::name##f;
namespace std {
inline namespace hiptime_math {
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::max; using ::min; using ::signbit;
HIPTIME_MATH(acos) HIPTIME_MATH(acosh) HIPTIME_MATH(asin) HIPTIME_MATH(asinh) HIPTIME_MATH(atan) HIPTIME_MATH(atan2)
HIPTIME_MATH(atanh) HIPTIME_MATH(cbrt) HIPTIME_MATH(ceil) HIPTIME_MATH(copysign) HIPTIME_MATH(cos) HIPTIME_MATH(cosh)
HIPTIME_MATH(erf) HIPTIME_MATH(erfc) HIPTIME_MATH(exp) HIPTIME_MATH(exp2) HIPTIME_MATH(expm1) HIPTIME_MATH(fabs)
HIPTIME_MATH(fdim) HIPTIME_MATH(floor) HIPTIME_MATH(fma) HIPTIME_MATH(fmax) HIPTIME_MATH(fmin) HIPTIME_MATH(fmod)
HIPTIME_MATH(frexp) HIPTIME_MATH(hypot) HIPTIME_MATH(ilogb) HIPTIME_MATH(ldexp) HIPTIME_MATH(lgamma)
HIPTIME_MATH(llrint) HIPTIME_MATH(llround) HIPTIME_MATH(log) HIPTIME_MATH(log10) HIPTIME_MATH(log1p) HIPTIME_MATH(log2)
HIPTIME_MATH(logb) HIPTIME_MATH(lrint) HIPTIME_MATH(lround) HIPTIME_MATH(modf) HIPTIME_MATH(nearbyint)
HIPTIME_MATH(nextafter) HIPTIME_MATH(pow) HIPTIME_MATH(remainder) HIPTIME_MATH(rint) HIPTIME_MATH(round)
HIPTIME_MATH(scalbn) HIPTIME_MATH(sin) HIPTIME_MATH(sinh) HIPTIME_MATH(sqrt) HIPTIME_MATH(tan) HIPTIME_MATH(tanh)
HIPTIME_MATH(tgamma) HIPTIME_MATH(trunc)
} // namespace hiptime_math
} // namespace std
#undef HIPTIME_MATH
