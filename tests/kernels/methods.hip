// Kernels that show how often they ran, and on which buffers. A variable with hiptime's name is not put back.
__device__ int hiptime_runs;
extern "C" __global__ void count(int *total, int *in_place, int *most) {
    *total = ++hiptime_runs;
    *most = max(*most, ++*in_place);
}
__device__ const int *hiptime_last_input;
__device__ int hiptime_moves;
extern "C" __global__ void count_moves(const int *input, int *total) {
    if (hiptime_last_input && hiptime_last_input != input) hiptime_moves += *input;
    hiptime_last_input = input;
    *total = hiptime_moves;
}
extern "C" __global__ void slow_increment(int *to, const int *from, int ticks) {
    for (const long long start = wall_clock64(); wall_clock64() - start < ticks;) {}
    *to = *from + 1;
}
extern "C" __global__ void write(float *real, unsigned char *bytes, unsigned n, float value) {
    if (threadIdx.x < n) real[threadIdx.x] = value;
    bytes[threadIdx.x] = threadIdx.x;
}
