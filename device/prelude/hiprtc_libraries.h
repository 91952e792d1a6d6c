// Precedes a source under hiprtc when it reads the system's C and C++ libraries, so that it takes what hipcc takes.
#undef std
#undef int64_t
#undef uint64_t
#undef ptrdiff_t
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <algorithm>
#include <limits>
#include <type_traits>

#include "hiptime/older_names.h"
#include "hiptime/runtime_types.h"
