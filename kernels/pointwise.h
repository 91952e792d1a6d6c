// The two kernels around a pointwise function of N inputs. Fused expressions are generated against this file.
#pragma once
#include "arithmetic.h"
#include "indexer.h"

constexpr int pointwise_threads = 256;
constexpr int strided_per_thread = 4;

// Built by src/workload/ops/pointwise.rs. The output comes last in the indexer.
template <class T, int N> struct Operands {
    const T *in[N];
    T *out;
    u64 count;
    // Packed kernel only: the elements left after the last pack, and a bit for each input that repeats along a pack.
    u64 tail, repeated;
    Indexer<N + 1> index;
};

template <class Function, class T, int N> INLINE T evaluate(const T (&inputs)[N]) {
    typename Element<T>::Wide wide[N];
#pragma unroll
    for (int k = 0; k < N; k++) wide[k] = Element<T>::widen(inputs[k]);
    return Element<T>::narrow(Function::apply(wide));
}

// A thread takes 16 bytes of each operand. `count` counts packs.
template <class Function, class T, int N> INLINE void pointwise_packed(const Operands<T, N> &operands) {
    constexpr int V = full_pack<T>;
    const u64 index = global_thread();
    if (index > operands.count) return;
    u64 offsets[N + 1];
    operands.index.locate(index, offsets);
    T inputs[N];
    if (index == operands.count) {
        for (u32 v = 0; v < operands.tail; v++) {
#pragma unroll
            for (int k = 0; k < N; k++) inputs[k] = operands.in[k][offsets[k] + (operands.repeated >> k & 1 ? 0 : v)];
            operands.out[offsets[N] + v] = evaluate<Function>(inputs);
        }
        return;
    }
    Pack<T, V> packs[N], result;
#pragma unroll
    for (int k = 0; k < N; k++) {
        if (operands.repeated >> k & 1) {
            const T value = operands.in[k][offsets[k]];
#pragma unroll
            for (int v = 0; v < V; v++) packs[k].at[v] = value;
        } else {
            packs[k] = load_pack<V>(operands.in[k] + offsets[k]);
        }
    }
#pragma unroll
    for (int v = 0; v < V; v++) {
#pragma unroll
        for (int k = 0; k < N; k++) inputs[k] = packs[k].at[v];
        result.at[v] = evaluate<Function>(inputs);
    }
    store_pack(operands.out + offsets[N], result);
}

// Any strides. Neighbouring threads take neighbouring elements, and all of a thread's loads precede its stores.
template <class Function, class T, int N> INLINE void pointwise_strided(const Operands<T, N> &operands) {
    const u64 first = (u64)blockIdx.x * pointwise_threads * strided_per_thread + threadIdx.x;
    T inputs[strided_per_thread][N];
    u64 offsets[strided_per_thread][N + 1];
#pragma unroll
    for (int i = 0; i < strided_per_thread; i++) {
        const u64 index = first + i * pointwise_threads;
        operands.index.locate(index < operands.count ? index : 0, offsets[i]);
    }
#pragma unroll
    for (int i = 0; i < strided_per_thread; i++)
#pragma unroll
        for (int k = 0; k < N; k++) inputs[i][k] = operands.in[k][offsets[i][k]];
#pragma unroll
    for (int i = 0; i < strided_per_thread; i++)
        if (first + i * pointwise_threads < operands.count) operands.out[offsets[i][N]] = evaluate<Function>(inputs[i]);
}

// Defines the kernels NAME_packed_T and NAME_strided_T for an expression over x[0] to x[N - 1], of type W.
#define POINTWISE(name, T, N, ...)                                                   \
    struct name##_##T {                                                              \
        typedef Element<T>::Wide W;                                                  \
        typedef Operands<T, N> Arguments;                                            \
        static INLINE W apply(const W (&x)[N]) { return __VA_ARGS__; }               \
    };                                                                               \
    KERNEL(name##_packed_##T, pointwise_threads, name##_##T::Arguments operands) {   \
        pointwise_packed<name##_##T>(operands);                                      \
    }                                                                                \
    KERNEL(name##_strided_##T, pointwise_threads, name##_##T::Arguments operands) {  \
        pointwise_strided<name##_##T>(operands);                                     \
    }
