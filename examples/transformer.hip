// Layer normalisation for transformer.toml, with a block for each row.
#include <hip/hip_runtime.h>

constexpr int THREADS = 64;

struct Affine {
    const float *gain;
    const float *bias;
    float epsilon;
};

__device__ float block_sum(float own) {
    __shared__ float sums[THREADS];
    __syncthreads();
    sums[threadIdx.x] = own;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    __syncthreads();
    return sums[0];
}

__global__ void layer_norm(const float *x, float *y, Affine affine, int width) {
    x += blockIdx.x * width;
    y += blockIdx.x * width;
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < width; i += THREADS) sum += x[i];
    const float mean = block_sum(sum) / width;
    for (int i = threadIdx.x; i < width; i += THREADS) squares += (x[i] - mean) * (x[i] - mean);
    const float scale = rsqrtf(block_sum(squares) / width + affine.epsilon);
    for (int i = threadIdx.x; i < width; i += THREADS) y[i] = (x[i] - mean) * scale * affine.gain[i] + affine.bias[i];
}
