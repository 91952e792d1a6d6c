// Turns a flat index into an offset for each of N strided operands.
#pragma once
#include "common.h"

// Built by src/workload/ops/indexer.rs. Dense operands merge into one dimension and never read the table.
template <int N> struct Indexer {
    // For each dimension but the slowest, fastest first: size, multiplier and shift to divide by it, N strides.
    const u64 *table;
    u64 table_rows;
    u64 slowest_stride[N];

    INLINE void locate(u64 index, u64 (&offsets)[N]) const {
#pragma unroll
        for (int k = 0; k < N; k++) offsets[k] = 0;
        const u64 *row = table;
        for (u32 d = 0; d < (u32)table_rows; d++, row += 3 + N) {
            const u64 quotient = (__umul64hi(index, row[1]) + index) >> row[2];
            const u64 position = index - quotient * row[0];
#pragma unroll
            for (int k = 0; k < N; k++) offsets[k] += position * row[3 + k];
            index = quotient;
        }
#pragma unroll
        for (int k = 0; k < N; k++) offsets[k] += index * slowest_stride[k];
    }
};
