// Kernels that show how often they ran, and on which buffers.
__device__ int runs;
extern "C" __global__ void count(int *total, int *in_place, int *most) {
    *total = ++runs;
    *most = max(*most, ++*in_place);
}
__device__ const int *last_input;
__device__ int moves;
extern "C" __global__ void count_moves(const int *input, int *total) {
    if (last_input && last_input != input) moves += *input;
    last_input = input;
    *total = moves;
}
extern "C" __global__ void slow_increment(int *to, const int *from, int ticks) {
    for (const long long start = wall_clock64(); wall_clock64() - start < ticks;) {}
    *to = *from + 1;
}
extern "C" __global__ void write(float *real, unsigned char *bytes, unsigned n, float value) {
    if (threadIdx.x < n) real[threadIdx.x] = value;
    bytes[threadIdx.x] = threadIdx.x;
}
