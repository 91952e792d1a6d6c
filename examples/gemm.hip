// c = a b for row-major matrices. A block computes a TILE x TILE part of c, and each thread ITEMS x ITEMS of that.
#include <hip/hip_runtime.h>

constexpr int side = TILE / ITEMS;

__global__ void __launch_bounds__(side *side) gemm(const float *a, const float *b, float *c, int m, int n, int k) {
    __shared__ float a_tile[DEPTH][TILE + 1], b_tile[DEPTH][TILE];
    const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    float sums[ITEMS][ITEMS] = {};

    for (int start = 0; start < k; start += DEPTH) {
        for (int i = threadIdx.y * side + threadIdx.x; i < TILE * DEPTH; i += side * side) {
            const int row = top + i / DEPTH, a_inner = start + i % DEPTH;
            const int column = left + i % TILE, b_inner = start + i / TILE;
            a_tile[i % DEPTH][i / DEPTH] = row < m && a_inner < k ? a[row * k + a_inner] : 0;
            b_tile[i / TILE][i % TILE] = column < n && b_inner < k ? b[b_inner * n + column] : 0;
        }
        __syncthreads();
        for (int inner = 0; inner < DEPTH; inner++)
            for (int y = 0; y < ITEMS; y++)
                for (int x = 0; x < ITEMS; x++)
                    sums[y][x] += a_tile[inner][threadIdx.y * ITEMS + y] * b_tile[inner][threadIdx.x * ITEMS + x];
        __syncthreads();
    }

    for (int y = 0; y < ITEMS; y++)
        for (int x = 0; x < ITEMS; x++) {
            const int row = top + threadIdx.y * ITEMS + y, column = left + threadIdx.x * ITEMS + x;
            if (row < m && column < n) c[row * n + column] = sums[y][x];
        }
}
