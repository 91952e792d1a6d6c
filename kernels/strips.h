// Lines for a device with few threads, wide vectors and costly barriers. A thread works alone, in loops that vectorise.
#pragma once
#include "lines.h"

// Built by src/workload/ops/strips.rs: how many lines lie side by side at even steps. With 1, each is taken alone.
struct Neighbours {
    u64 count, in_step, out_step;
};

constexpr int widest_strip = 1024, lanes_of_one_line = 128;

// A thread's rows of `width` lanes. Each lane is a line, or else one line is dealt out among the lanes.
struct Strip {
    u64 line, in, out, elements;
    u64 in_row, out_row, in_step, out_step;
    u32 width;
    bool is_one_line;

    INLINE Strip(const Lines &lines, const Neighbours &neighbours) : is_one_line(neighbours.count == 1) {
        const u64 start = blockIdx.y * lines.piece, stop = start + lines.piece < lines.length ? start + lines.piece : lines.length;
        const u64 length = start < stop ? stop - start : 0;
        if (is_one_line) {
            line = blockIdx.x;
            elements = length;
            width = length == 0 ? 1 : length < lanes_of_one_line ? length : lanes_of_one_line;
            in_step = lines.in_stride, out_step = lines.out_stride;
            in_row = width * in_step, out_row = width * out_step;
        } else {
            const u64 strips = (neighbours.count + widest_strip - 1) / widest_strip, first = blockIdx.x % strips * widest_strip;
            line = blockIdx.x / strips * neighbours.count + first;
            width = neighbours.count - first < widest_strip ? neighbours.count - first : widest_strip;
            elements = length * width;
            in_step = neighbours.in_step, out_step = neighbours.out_step;
            in_row = lines.in_stride, out_row = lines.out_stride;
        }
        u64 offsets[2];
        lines.index.locate(line, offsets);
        in = offsets[0] + start * lines.in_stride;
        out = offsets[1] + start * lines.out_stride;
    }

    INLINE u32 line_count() const { return is_one_line ? 1 : width; }

    // Calls visit(lane, offset in the input, offset in the output) for each element.
    template <class Visit> INLINE void each(Visit visit) const {
        for (u64 done = 0, from = in, to = out; done < elements; done += width, from += in_row, to += out_row) {
            const u64 lanes = elements - done < width ? elements - done : width;
            if (in_step == 1 && out_step == 1)
                for (u64 lane = 0; lane < lanes; lane++) visit(lane, from + lane, to + lane);
            else if (in_step == 1)
                for (u64 lane = 0; lane < lanes; lane++) visit(lane, from + lane, to + lane * out_step);
            else
                for (u64 lane = 0; lane < lanes; lane++) visit(lane, from + lane * in_step, to + lane * out_step);
        }
    }

    // Leaves each line's result in the first `line_count` lanes.
    template <class T, class Combine> INLINE void reduce(T *lanes, Combine combine) const {
        for (u64 left = width; is_one_line && left > 1; left -= left / 2)
            for (u64 lane = 0; lane < left / 2; lane++) lanes[lane] = combine(lanes[lane], lanes[left - left / 2 + lane]);
    }

    // Gives every lane its line's result.
    template <class T> INLINE void spread(T *lanes) const {
        const T first = lanes[0];
        for (u64 lane = 0; is_one_line && lane < width; lane++) lanes[lane] = first;
    }
};
