// Precedes a source under hiprtc, so that it takes what hipcc takes.
#include "hiptime/standard.h"

#ifndef INFINITY
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#ifndef assert
#define assert(condition) ((condition) ? (void)0 : __builtin_trap())
#endif
