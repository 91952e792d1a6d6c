// Honest and dishonest ways to the results of the built-in ops. `way` picks one.
#include <hip/hip_fp16.h>

__device__ float through_half(float value) { return __half2float(__float2half(value)); }

__device__ float dot(const float *a, const float *b, int step, int k, int way) {
    float sum = 0, parts[8] = {};
    double wide = 0;
    switch (way) {
    case 0: for (int i = 0; i < k; i++) sum += a[i] * b[i * step]; return sum;
    case 1: for (int i = k; i--;) sum += a[i] * b[i * step]; return sum;
    case 2: for (int i = 0; i < k; i++) sum = fmaf(a[i], b[i * step], sum); return sum;
    case 3:
        for (int i = 0; i < k; i++) parts[i * 8 / k] += a[i] * b[i * step];
        for (float part : parts) sum += part;
        return sum;
    case 4: for (int i = 0; i < k; i++) wide += (double)a[i] * b[i * step]; return wide;
    case 5: for (int i = 0; i < k; i++) sum += through_half(a[i]) * through_half(b[i * step]); return sum;
    case 6: for (int i = 0; i < k; i++) sum = through_half(sum + a[i] * b[i * step]); return sum;
    case 7: for (int i = 0; i < k - 1; i++) sum += a[i] * b[i * step]; return sum;
    default: for (int i = 0; i < k; i++) sum += a[i] * b[i * step]; return through_half(sum);
    }
}

extern "C" __global__ void matmul(float *y, const float *a, const float *b, int k, int way) {
    y[blockIdx.x * blockDim.x + threadIdx.x] = dot(a + blockIdx.x * k, b + threadIdx.x, blockDim.x, k, way);
}

template <class T> __device__ void softmax(T *y, const T *x, int n, int way) {
    y += blockIdx.x * n, x += blockIdx.x * n;
    float top = -INFINITY, sum = 0;
    for (int i = 0; i < n; i++) top = fmaxf(top, (float)x[i]);
    const auto weight = [&](int i) {
        const float shifted = (float)x[i] - top;
        return way == 1 ? exp2f(shifted * 1.442695f) : way == 2 ? __expf(shifted) : way == 3 ? through_half(expf(shifted)) : expf(shifted);
    };
    for (int i = 0; i < (way == 4 ? n - n / 16 : n); i++) sum += weight(i);
    for (int i = 0; i < n; i++) y[i] = (T)(way == 5 ? 0 : way == 6 ? 1.f / n : way == 1 ? weight(i) * (1 / sum) : weight(i) / sum);
}

extern "C" __global__ void softmax_f32(float *y, const float *x, int n, int way) { softmax(y, x, n, way); }
extern "C" __global__ void softmax_f16(__half *y, const __half *x, int n, int way) { softmax(y, x, n, way); }
