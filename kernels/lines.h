// Shares out the lines along one axis among groups of threads, and reduces within a group.
#pragma once
#include "indexer.h"

// Built by src/workload/ops/lines.rs. Lengths count packs; strides and offsets count elements.
struct Lines {
    u64 count;
    u64 length;
    u64 in_stride;
    u64 out_stride;
    // Threads to a line: a power of two that divides the block.
    u64 group;
    // Whether neighbouring lines are closer in memory than a line's own elements. Neighbouring threads follow suit.
    u64 across;
    // Long lines are cut into `splits` pieces of this length, one for each blockIdx.y.
    u64 piece;
    u64 splits;
    Indexer<2> index;
};

// Where a split op is: it writes a partial result for each piece, then combines them in a second launch.
enum Phase : u32 { whole_line, write_partials, combine_partials };

// One thread's place among the lines. Threads past the last line stay, with nothing to read, for the barriers.
struct Seat {
    u64 line, in, out, begin, end;
    u32 slot, rank, group;
    // A group's members differ in the bits of threadIdx.x from `spacing` up to, not including, `span`.
    u32 spacing, span;
    bool present;

    INLINE Seat(const Lines &lines) {
        group = (u32)lines.group;
        const u32 group_bits = __popc(group - 1), per_block = blockDim.x >> group_bits;
        slot = lines.across ? threadIdx.x & (per_block - 1) : threadIdx.x >> group_bits;
        rank = lines.across ? threadIdx.x >> __popc(per_block - 1) : threadIdx.x & (group - 1);
        spacing = lines.across ? per_block : 1;
        span = spacing * group;
        line = (u64)blockIdx.x * per_block + slot;
        present = line < lines.count;
        u64 offsets[2];
        lines.index.locate(present ? line : 0, offsets);
        in = offsets[0];
        out = offsets[1];
        const u64 start = blockIdx.y * lines.piece, stop = start + lines.piece;
        begin = start + rank;
        end = !present ? 0 : stop < lines.length ? stop : lines.length;
    }

    // Gives every member the group's result: shuffles within a wave, then `exchange`, a word per thread, between waves.
    template <class T, class Combine> INLINE T reduce(T value, T *exchange, Combine combine) const {
        const u32 wave = warpSize;
        for (u32 distance = spacing; distance < span && distance < wave; distance *= 2)
            value = combine(value, __shfl_xor(value, distance));
        const u32 step = spacing > wave ? spacing : wave;
        if (span <= step) return value;
        __syncthreads();
        exchange[threadIdx.x] = value;
        __syncthreads();
        const u32 first = (threadIdx.x & ~(span - 1)) | (threadIdx.x & (step - 1));
        value = exchange[first];
        for (u32 other = step; other < span; other += step) value = combine(value, exchange[first + other]);
        return value;
    }
};

struct Plus {
    template <class T> INLINE T operator()(T a, T b) const { return a + b; }
};
struct Larger {
    template <class T> INLINE T operator()(T a, T b) const { return a > b ? a : b; }
};
