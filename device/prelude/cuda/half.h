// The 16-bit floats: CUDA's own where its headers are installed, else just enough __half for the built-in kernels.
#include "hiptime/bfloat16_bits.h"

#include "hiptime/bfloat16.h"

#ifdef HIPTIME_CUDA_HEADERS
// HIP's newer bfloat16 type is CUDA's under another name. The older one, hip_bfloat16, stays hiptime's.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
typedef __nv_bfloat16 __hip_bfloat16;
typedef __nv_bfloat162 __hip_bfloat162;
#else
#include "hiptime/bf16.h"

struct __half {
    unsigned short bits;

    __half() = default;
    __device__ __half(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
    __device__ operator float() const {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};
typedef __half half;
__device__ __forceinline__ float __half2float(__half value) { return value; }
__device__ __forceinline__ __half __float2half(float value) { return value; }
#endif
