// The named pointwise ops, which need no compiler at run time.
#include "pointwise.h"

#define COPY(T) POINTWISE(copy, T, 1, x[0])
#define ADD_AND_SQUARE(T)                            \
    POINTWISE(add, T, 2, pointwise::add(x[0], x[1])) \
    POINTWISE(square, T, 1, pointwise::multiply(x[0], x[0]))
EACH_WIDTH(COPY)
EACH_WIDTH(ADD_AND_SQUARE)
EACH_FLOAT(ADD_AND_SQUARE)
