// hiptime kernel saxpy.hip --grid 4096 --block 256 f32=2.0 f32:1048576 f32:1048576 u32=1048576
#include <hip/hip_runtime.h>

__global__ void saxpy(float a, const float *x, float *y, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
