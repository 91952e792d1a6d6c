// Transposes a square matrix whose side is a multiple of 32, with blocks of 32x8 threads.

__global__ void direct(const float *in, float *out, int n) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int row = 0; row < 32; row += 8)
        out[x * n + y + row] = in[(y + row) * n + x];
}

__global__ void tiled(const float *in, float *out, int n) {
    __shared__ float tile[32][32 + PAD];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[(left + y) * n + top + x] = tile[x][y];
}
