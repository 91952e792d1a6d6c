// Kernels that run as fast as the device's memory and its vector units allow. They are compiled when they are needed,
// by the compiler that users' kernels get.
#pragma once
#include "common.h"

#ifdef WITH_SERIAL_KERNELS
#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif
constexpr int peak_threads = 1;
#define UNROLL _Pragma("GCC unroll 128")
typedef u32 Chunk __attribute__((vector_size(vector_bytes)));
INLINE void add_to(Chunk &sum, const Chunk &chunk) { sum += chunk; }
INLINE u32 fold(const Chunk &chunk) {
    u32 sum = 0;
    for (int i = 0; i < vector_bytes / 4; i++) sum += chunk[i];
    return sum;
}
#else
constexpr int peak_threads = 256;
#define UNROLL _Pragma("unroll")
typedef Pack<u32, 4> Chunk;
INLINE u32 fold(const Chunk &chunk) { return chunk.at[0] ^ chunk.at[1] ^ chunk.at[2] ^ chunk.at[3]; }
INLINE void add_to(Chunk &sum, const Chunk &chunk) { sum.at[0] += fold(chunk); }
#endif

// As in src/timing/local/peaks.rs. A block takes one tile, and the grid may go over the tiles several times.
constexpr int tile_bytes = 16384;
constexpr int tile_chunks = tile_bytes / sizeof(Chunk), chunks_per_thread = tile_chunks / peak_threads;

INLINE Chunk *own_chunks(Chunk *data, u32 tiles) { return data + (u64)(blockIdx.x % tiles) * tile_chunks + threadIdx.x; }

KERNEL(peak_read, peak_threads, Chunk *data, u32 tiles) {
    const Chunk *own = own_chunks(data, tiles);
    Chunk sum = {};
    UNROLL
    for (int i = 0; i < chunks_per_thread; i++) add_to(sum, own[i * peak_threads]);
    if (fold(sum) == (u32)golden_gamma) data[0] = sum;
}

KERNEL(peak_write, peak_threads, Chunk *data, u32 tiles) {
    Chunk *own = own_chunks(data, tiles);
    const Chunk value = {(u32)global_thread() * (u32)golden_gamma};
    for (int i = 0; i < chunks_per_thread; i++) own[i * peak_threads] = value;
}

// From one half of the buffer to the other, half a tile from each, so that it moves as many bytes as the others.
KERNEL(peak_copy, peak_threads, Chunk *data, u32 tiles) {
    const Chunk *__restrict__ from = data + (u64)(blockIdx.x % tiles) * (tile_chunks / 2) + threadIdx.x;
    Chunk *__restrict__ to = (Chunk *)from + (u64)tiles * (tile_chunks / 2);
    Chunk held[chunks_per_thread < 8 ? chunks_per_thread / 2 : 4];
    constexpr int at_once = sizeof(held) / sizeof(Chunk);
    for (int first = 0; first < chunks_per_thread / 2; first += at_once) {
        for (int i = 0; i < at_once; i++) held[i] = from[(first + i) * peak_threads];
        for (int i = 0; i < at_once; i++) to[(first + i) * peak_threads] = held[i];
    }
}

KERNEL(peak_empty, peak_threads, u32) {}

// Bits that the compiler cannot know. As pairs of 16-bit floats, or as wider ones, they are small and not subnormal.
template <class T> INLINE T operand(u32 salt) {
    u32 words[sizeof(T) / 4];
    for (u32 i = 0; i < sizeof(T) / 4; i++)
        words[i] = 0x30303030 | (((u32)global_thread() + salt * 64 + i) * (u32)golden_gamma & 0x87878787);
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
}

// Runs independent chains of `step`, and leaves in counts[0] the operations of one thread in one round.
template <class Sum, class Input, int chains, int repeats, class Step>
INLINE void run_chains(u64 *counts, u32 rounds, u32 step_operations, Step step) {
    const Input a = operand<Input>(0), b = operand<Input>(1);
    Sum sums[chains];
    UNROLL
    for (int chain = 0; chain < chains; chain++) sums[chain] = operand<Sum>(2 + chain);
    for (u32 round = 0; round < rounds; round++)
        UNROLL
        for (int i = 0; i < chains * repeats; i++) step(sums[i % chains], a, b);
    u32 used = 0;
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        u32 words[sizeof(Sum) / 4];
        memcpy(words, &sums[chain], sizeof(Sum));
        for (u32 word : words) used += word;
    }
    if (used == (u32)golden_gamma) counts[1] = used;
    if (global_thread() == 0) counts[0] = chains * repeats * step_operations;
}

#define ARITHMETIC(name, Sum, Input, chains, repeats, operations, ...)                                   \
    KERNEL(peak_##name, peak_threads, u64 *counts, u32 rounds) {                                         \
        run_chains<Sum, Input, chains, repeats>(counts, rounds, operations,                              \
                                                [](Sum &c, const Input &a, const Input &b) { __VA_ARGS__; }); \
    }
#define VECTOR(name, T, lanes, ...) ARITHMETIC(name##_vector, T, T, 12, 8, 2 * (lanes), __VA_ARGS__)

#if defined(WITH_SERIAL_KERNELS)
typedef f32 F32s __attribute__((vector_size(vector_bytes)));
typedef f64 F64s __attribute__((vector_size(vector_bytes)));
VECTOR(f64, F64s, vector_bytes / 8, c = c * a + b)
VECTOR(f32, F32s, vector_bytes / 4, c = c * a + b)
#elif defined(__CUDACC_RTC__)
VECTOR(f64, f64, 1, c = fma(c, a, b))
VECTOR(f32, f32, 1, c = fmaf(c, a, b))
VECTOR(f16, u32, 2, asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(c) : "r"(a), "r"(b)))
#if __CUDA_ARCH__ >= 800
VECTOR(bf16, u32, 2, asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(c) : "r"(a), "r"(b)))
#endif
#else
typedef f32 F32x2 __attribute__((ext_vector_type(2)));
typedef _Float16 F16x2 __attribute__((ext_vector_type(2)));
VECTOR(f64, f64, 1, c = c * a + b)
VECTOR(f16, F16x2, 2, c = c * a + b)
#if defined(__GFX11__) || defined(__GFX12__)
// RDNA 3 and 4 issue two multiply-adds at once, but only if each adds to its own destination.
VECTOR(f32, F32x2, 2, c.x = fmaf(a.x, b.x, c.x); c.y = fmaf(a.y, b.y, c.y))
#else
// From gfx90a on, pairs of f32 go through one instruction.
VECTOR(f32, F32x2, 2, c = c * a + b)
#endif
#endif
