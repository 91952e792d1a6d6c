// A batched, strided matrix product: 64 x 64 tiles through shared memory, 4 x 4 results in each thread's registers.
#include "indexer.h"

constexpr int matmul_threads = 256;
constexpr int tile = 64, depth = 16, patch = 4;
constexpr int loads_per_thread = tile * depth / matmul_threads;

// Built by src/workload/ops/matmul.rs.
struct Product {
    u64 rows, columns, inner;
    u64 a_row, a_inner, b_column, b_inner, out_row, out_column;
    Indexer<3> batch;
};

INLINE void locate_tile(const Product &product, u64 &top, u64 &left, u64 (&batch)[3]) {
    const u32 tiles_across = (product.columns + tile - 1) / tile, tiles_down = (product.rows + tile - 1) / tile;
    top = (u64)(blockIdx.x / tiles_across % tiles_down) * tile;
    left = (u64)(blockIdx.x % tiles_across) * tile;
    product.batch.locate(blockIdx.x / tiles_across / tiles_down, batch);
}

// Brings a tile x depth slab of one operand to shared memory. Neighbouring threads follow whichever stride is smaller.
template <class T> struct Slab {
    typedef typename Accumulator<T>::Wide Wide;
    // The padding spreads a transposing store over the banks and keeps rows aligned for packed reads.
    typedef Pack<Wide, patch> Shared[depth][tile / patch + 1];
    const T *origin;
    u64 extent, outer_stride, inner_stride;
    Wide held[loads_per_thread];

    INLINE void place(int load, u32 &outer, u32 &inner) const {
        const u32 index = threadIdx.x + load * matmul_threads;
        outer = inner_stride < outer_stride ? index / depth : index % tile;
        inner = inner_stride < outer_stride ? index % depth : index / tile;
    }
    INLINE void fetch(u64 start, u64 end) {
#pragma unroll
        for (int load = 0; load < loads_per_thread; load++) {
            u32 outer, inner;
            place(load, outer, inner);
            const bool inside = outer < extent && start + inner < end;
            held[load] = inside ? Accumulator<T>::widen(origin[outer * outer_stride + (start + inner) * inner_stride]) : 0;
        }
    }
    INLINE void publish(Shared &shared) const {
#pragma unroll
        for (int load = 0; load < loads_per_thread; load++) {
            u32 outer, inner;
            place(load, outer, inner);
            shared[inner][outer / patch].at[outer % patch] = held[load];
        }
    }
};

template <class T> INLINE void matmul(const T *a, const T *b, T *out, const Product &product) {
    typedef typename Accumulator<T>::Wide Wide;
    SHARED(shared, typename Slab<T>::Shared[2]);
    auto &a_shared = shared[0], &b_shared = shared[1];
    u64 top, left, batch[3];
    locate_tile(product, top, left, batch);
    Slab<T> a_slab = {a + batch[0] + top * product.a_row, product.rows - top, product.a_row, product.a_inner, {}};
    Slab<T> b_slab = {b + batch[1] + left * product.b_column, product.columns - left, product.b_column, product.b_inner, {}};
    const u32 patch_row = threadIdx.x / (tile / patch), patch_column = threadIdx.x % (tile / patch);

    Wide sums[patch][patch] = {};
    a_slab.fetch(0, product.inner);
    b_slab.fetch(0, product.inner);
    for (u64 start = 0; start < product.inner; start += depth) {
        __syncthreads();
        a_slab.publish(a_shared);
        b_slab.publish(b_shared);
        __syncthreads();
        // The next slab's loads are in flight while this one is multiplied.
        a_slab.fetch(start + depth, product.inner);
        b_slab.fetch(start + depth, product.inner);
#pragma unroll 4
        for (int k = 0; k < depth; k++) {
            const Pack<Wide, patch> a_values = a_shared[k][patch_row], b_values = b_shared[k][patch_column];
#pragma unroll
            for (int i = 0; i < patch; i++)
#pragma unroll
                for (int j = 0; j < patch; j++) sums[i][j] += a_values.at[i] * b_values.at[j];
        }
    }

#pragma unroll
    for (int i = 0; i < patch; i++)
#pragma unroll
        for (int j = 0; j < patch; j++) {
            const u64 row = top + patch_row * patch + i, column = left + patch_column * patch + j;
            if (row < product.rows && column < product.columns)
                out[batch[2] + row * product.out_row + column * product.out_column] = Accumulator<T>::narrow(sums[i][j]);
        }
}

#define MATMUL(T) \
    KERNEL(matmul_##T, matmul_threads, const T *a, const T *b, T *out, Product product) { matmul(a, b, out, product); }
EACH_FLOAT(MATMUL)
EACH_WIDTH(MATMUL)

#ifdef WITH_SERIAL_KERNELS
// Copies `rows` x `columns` of an operand to the corner of a dense tile.
template <class T, class Wide> INLINE void copy_tile(Wide (&to)[tile][tile], const T *from, u32 rows, u32 columns, u64 row_stride, u64 column_stride) {
    for (u32 row = 0; row < rows; row++, from += row_stride)
        if (column_stride == 1)
            for (u32 column = 0; column < columns; column++) to[row][column] = Accumulator<T>::widen(from[column]);
        else
            for (u32 column = 0; column < columns; column++) to[row][column] = Accumulator<T>::widen(from[column * column_stride]);
}

// One thread computes a whole tile, in patches that are two vectors wide.
template <class T> INLINE void matmul_serial(const T *a, const T *b, T *out, const Product &product) {
    typedef typename Accumulator<T>::Wide Wide;
    constexpr u32 lanes = 32 / sizeof(Wide);
    typedef Wide Vector __attribute__((vector_size(32)));
    u64 top, left, batch[3];
    locate_tile(product, top, left, batch);
    const auto within_tile = [](u64 count) { return count < tile ? (u32)count : (u32)tile; };
    const u32 rows = within_tile(product.rows - top), columns = within_tile(product.columns - left);
    a += batch[0] + top * product.a_row;
    b += batch[1] + left * product.b_column;

    // A patch may reach past the matrix, where it reads zeros and writes sums that nobody takes.
    alignas(64) Wide a_tile[tile][tile], b_tile[tile][tile], sums[tile][tile];
    const u32 high = (rows + patch - 1) / patch * patch, wide = (columns + 2 * lanes - 1) / (2 * lanes) * (2 * lanes);
    memset(sums, 0, high * sizeof(sums[0]));
    memset(a_tile + rows, 0, (high - rows) * sizeof(a_tile[0]));
    if (wide > columns) memset(b_tile, 0, within_tile(product.inner) * sizeof(b_tile[0]));
    for (u64 start = 0; start < product.inner; start += tile) {
        const u32 inner = within_tile(product.inner - start);
        copy_tile(a_tile, a + start * product.a_inner, rows, inner, product.a_row, product.a_inner);
        copy_tile(b_tile, b + start * product.b_inner, inner, columns, product.b_inner, product.b_column);
        for (u32 column = 0; column < wide; column += 2 * lanes)
            for (u32 row = 0; row < high; row += patch) {
                Vector held[patch][2] = {};
                for (u32 k = 0; k < inner; k++)
                    for (u32 i = 0; i < patch; i++)
                        for (u32 j = 0; j < 2; j++) held[i][j] += a_tile[row + i][k] * ((const Vector *)&b_tile[k][column])[j];
                for (u32 i = 0; i < patch; i++)
                    for (u32 j = 0; j < 2; j++) ((Vector *)&sums[row + i][column])[j] += held[i][j];
            }
    }
    out += batch[2] + top * product.out_row + left * product.out_column;
    for (u32 row = 0; row < rows; row++)
        for (u32 column = 0; column < columns; column++)
            out[row * product.out_row + column * product.out_column] = Accumulator<T>::narrow(sums[row][column]);
}

#define MATMUL_SERIAL(T) \
    WIDE_KERNEL(matmul_serial_##T, matmul_serial(a, b, out, product), const T *a, const T *b, T *out, Product product)
EACH_FLOAT(MATMUL_SERIAL)
EACH_WIDTH(MATMUL_SERIAL)
#endif
