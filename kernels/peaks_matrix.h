// Kernels that run as fast as the device's matrix instructions allow: the widest that it has for each type.
#pragma once
#include "peaks.h"

// An instruction multiplies m by k with k by n, shared among so many lanes.
#define MATRIX(name, m, n, k, lanes, Sum, Input, ...) \
    ARITHMETIC(name##_matrix, Sum, Input, 4, 2, 2 * m * n * k / lanes, __VA_ARGS__)

#if defined(__AMDGCN__)
#define SHORT_VECTOR(name, T, count) typedef T name##x##count __attribute__((ext_vector_type(count)));
SHORT_VECTOR(F16, _Float16, 4) SHORT_VECTOR(F16, _Float16, 8) SHORT_VECTOR(F16, _Float16, 16)
SHORT_VECTOR(I16, i16, 2) SHORT_VECTOR(I16, i16, 4) SHORT_VECTOR(I16, i16, 8) SHORT_VECTOR(I16, i16, 16)
SHORT_VECTOR(I32, i32, 2) SHORT_VECTOR(I32, i32, 4) SHORT_VECTOR(I32, i32, 8) SHORT_VECTOR(I32, i32, 16)
SHORT_VECTOR(F32, f32, 8) SHORT_VECTOR(F32, f32, 16) SHORT_VECTOR(F64, f64, 4)
#define MFMA(name, side, k, Sum, Input, instruction) \
    MATRIX(name, side, side, k, 64, Sum, Input, c = __builtin_amdgcn_mfma_##instruction(a, b, c, 0, 0, 0))
#define WMMA(name, Sum, Input, instruction, ...) \
    MATRIX(name, 16, 16, 16, 32, Sum, Input, c = __builtin_amdgcn_wmma_##instruction(__VA_ARGS__))

#if defined(__gfx950__)
SHORT_VECTOR(Bf16, __bf16, 8)
MFMA(f64, 16, 4, F64x4, f64, f64_16x16x4f64)
MFMA(f32, 32, 2, F32x16, f32, f32_32x32x2f32)
MFMA(f16, 32, 16, F32x16, F16x8, f32_32x32x16_f16)
MFMA(bf16, 32, 16, F32x16, Bf16x8, f32_32x32x16_bf16)
MFMA(i8, 32, 32, I32x16, I32x4, i32_32x32x32_i8)
MATRIX(f8, 32, 32, 64, 64, F32x16, I32x8, c = __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(a, b, c, 0, 0, 0, 0, 0, 0))
#elif defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__)
MFMA(f64, 16, 4, F64x4, f64, f64_16x16x4f64)
MFMA(f32, 32, 2, F32x16, f32, f32_32x32x2f32)
MFMA(tf32, 32, 4, F32x16, F32x2, f32_32x32x4_xf32)
MFMA(f16, 32, 8, F32x16, F16x4, f32_32x32x8f16)
MFMA(bf16, 32, 8, F32x16, I16x4, f32_32x32x8bf16_1k)
MFMA(i8, 32, 16, I32x16, i64, i32_32x32x16_i8)
MFMA(f8, 32, 16, F32x16, i64, f32_32x32x16_fp8_fp8)
#elif defined(__gfx90a__) || defined(__gfx908__)
MFMA(f32, 32, 2, F32x16, f32, f32_32x32x2f32)
MFMA(f16, 32, 8, F32x16, F16x4, f32_32x32x8f16)
MFMA(i8, 32, 8, I32x16, i32, i32_32x32x8i8)
#ifdef __gfx90a__
MFMA(f64, 16, 4, F64x4, f64, f64_16x16x4f64)
MFMA(bf16, 32, 8, F32x16, I16x4, f32_32x32x8bf16_1k)
#else
MFMA(bf16, 32, 4, F32x16, I16x2, f32_32x32x4bf16)
#endif
#elif defined(__gfx1200__) || defined(__gfx1201__)
WMMA(f16, F32x8, F16x8, f32_16x16x16_f16_w32_gfx12, a, b, c)
WMMA(bf16, F32x8, I16x8, f32_16x16x16_bf16_w32_gfx12, a, b, c)
WMMA(i8, I32x8, I32x2, i32_16x16x16_iu8_w32_gfx12, true, a, true, b, c, false)
WMMA(f8, F32x8, I32x2, f32_16x16x16_fp8_fp8_w32_gfx12, a, b, c)
#elif defined(__GFX11__) || defined(__gfx1100__) || defined(__gfx1101__) || defined(__gfx1102__) || defined(__gfx1103__)
WMMA(f16, F32x8, F16x16, f32_16x16x16_f16_w32, a, b, c)
WMMA(bf16, F32x8, I16x16, f32_16x16x16_bf16_w32, a, b, c)
WMMA(i8, I32x8, I32x4, i32_16x16x16_iu8_w32, true, a, true, b, c, false)
#endif

#elif defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
typedef Pack<u32, 4> U32x4;
typedef Pack<f64, 4> F64x4;
#define FOUR(constraint, pack, from) \
    constraint(pack.at[from]), constraint(pack.at[from + 1]), constraint(pack.at[from + 2]), constraint(pack.at[from + 3])

#if __CUDA_ARCH__ >= 900
MATRIX(f64, 16, 8, 8, 32, F64x4, F64x4,
       asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
           : FOUR("+d", c, 0) : FOUR("d", a, 0), "d"(b.at[0]), "d"(b.at[1])))
#else
MATRIX(f64, 8, 8, 4, 32, F64x4, f64,
       asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
           : "+d"(c.at[0]), "+d"(c.at[1]) : "d"(a), "d"(b)))
#endif

#ifndef __CUDA_ARCH_FEAT_SM90_ALL
#define MMA(name, k, types)                                                                                       \
    MATRIX(name, 16, 8, k, 32, U32x4, U32x4,                                                                      \
           asm("mma.sync.aligned.m16n8k" #k ".row.col." types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : FOUR("+r", c, 0) : FOUR("r", a, 0), "r"(b.at[0]), "r"(b.at[1])))
MMA(tf32, 8, "f32.tf32.tf32.f32")
MMA(f16, 16, "f32.f16.f16.f32")
MMA(bf16, 16, "f32.bf16.bf16.f32")
MMA(i8, 32, "s32.s8.s8.s32")
#if __CUDA_ARCH__ >= 890 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
MMA(f8, 32, "f32.e4m3.e4m3.f32")
#endif
#else
// Hopper reaches its peak only when four warps multiply together, with one operand in shared memory.
#define SIXTEEN(from) FOUR("+r", c, from), FOUR("+r", c, from + 4), FOUR("+r", c, from + 8), FOUR("+r", c, from + 12)
#define TEN(tens) "%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9,"
#define WGMMA(name, k, types, options)                                                                            \
    KERNEL(peak_##name##_matrix, peak_threads, u64 *counts, u32 rounds) {                                         \
        __shared__ __align__(128) u32 b[1024];                                                                    \
        for (u32 i = threadIdx.x; i < 1024; i += peak_threads) b[i] = operand<u32>(i);                            \
        asm volatile("fence.proxy.async;" ::: "memory");                                                          \
        __syncthreads();                                                                                          \
        /* Its address, and the steps between its blocks of 8 by 16 bytes, all in units of 16 bytes. */           \
        const u64 layout = (u64)__cvta_generic_to_shared(b) >> 4 | 8ull << 16 | 16ull << 32;                      \
        const U32x4 a = operand<U32x4>(0);                                                                        \
        struct { u32 at[64]; } c = {};                                                                            \
        for (u32 round = 0; round < rounds; round++) {                                                            \
            asm volatile("wgmma.fence.sync.aligned;" ::: "memory");                                               \
            UNROLL for (int i = 0; i < 16; i++) asm volatile(                                          \
                "wgmma.mma_async.sync.aligned.m64n128k" #k "." types " {" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) \
                "%60,%61,%62,%63}, {%64,%65,%66,%67}, %68, " options ";"                                          \
                : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48) : FOUR("r", a, 0), "l"(layout));              \
            asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");       \
        }                                                                                                         \
        u32 used = 0;                                                                                             \
        UNROLL for (u32 word : c.at) used += word;                                                     \
        if (used == (u32)golden_gamma) counts[1] = used;                                                          \
        if (global_thread() == 0) counts[0] = 16 * (2 * 64 * 128 * k / 128);                                      \
    }
WGMMA(tf32, 8, "f32.tf32.tf32", "1, 1, 1")
WGMMA(f16, 16, "f32.f16.f16", "1, 1, 1, 0")
WGMMA(bf16, 16, "f32.bf16.bf16", "1, 1, 1, 0")
WGMMA(f8, 32, "f32.e4m3.e4m3", "1, 1, 1")
WGMMA(i8, 32, "s32.s8.s8", "1")
#endif
#endif
