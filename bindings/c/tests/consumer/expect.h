#pragma once
#include <hiptime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                                              \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #condition, hiptime_last_error());      \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)
#define OK(call) EXPECT((call) == HIPTIME_OK)
#define FAILS(call, status, words) EXPECT((call) == HIPTIME_ERROR_##status && strstr(hiptime_last_error(), words))

#define SCALE_SOURCE "__global__ void scale(const float *x, float *y, float a) { y[threadIdx.x] = a * x[threadIdx.x]; }"
