// The HIP language for a host C++ compiler. Precedes every source on the cpu back end.
#pragma once
#include <assert.h>
#include <fenv.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>
#include <utility>

#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1
#define __HIPCC__ 1
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define __AMDGCN_WAVEFRONT_SIZE HIPTIME_WAVE_SIZE
#define __AMDGCN_WAVEFRONT_SIZE__ HIPTIME_WAVE_SIZE

// To list a file's kernels, it is compiled once with marks that survive into the symbol table. The section covers
// static functions, and the visibility templates.
#ifdef HIPTIME_LIST_KERNELS
#define HIPTIME_KERNEL_MARKS __used__, __section__("hiptime_kernels"), __visibility__("protected")
#else
#define HIPTIME_KERNEL_MARKS
#endif
#define __global__ __attribute__((HIPTIME_KERNEL_MARKS))
#define __device__
#define __host__
#define __constant__
#define __managed__
// A host thread runs one block at a time.
#define __shared__ HIPTIME_THREAD_LOCAL
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((__aligned__(bytes)))
#define amdgpu_flat_work_group_size(...)
#define amdgpu_waves_per_eu(...)
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#ifndef __clang__
// GCC would ignore the attribute and compute with scalars.
#define ext_vector_type(count) aligned(ext_vector_type_needs_clang)
#endif

#include "../runtime_types.h"
#include "observed.h"
#include "stack.h"

// Each needs some of those before it.
#include "vectors.h"
#include "conversions.h"
#include "math.h"
#include "integers.h"
#include "threads.h"
#include "waves.h"
#include "atomics.h"
#include "half.h"
#include "intrinsics.h"
#include "../bfloat16.h"
#include "launch.h"
