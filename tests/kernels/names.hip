// Kernels whose names are hard to find. Each writes a number of its own.
template <int N> __global__ void k(int *y) { *y = N; }
__global__ void remove(int *y) { *y = 5; }
__global__ void two(float *y) {}
__global__ void two(int *y) { *y = 6; }
__global__ void größe(int *y) { *y = 7; }
namespace outer {
inline namespace v1 {
__global__ void inner(int *y) { *y = 8; }
} // namespace v1
} // namespace outer
template <class T> __global__ void both(T *y) { *y = 9; }
template <class T> __global__ void both(T *y, int) {}
namespace {
__global__ void hidden(int *y) { *y = 11; }
} // namespace
