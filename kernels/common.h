// Element types and helpers shared by the built-in kernels.
#pragma once
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>

#ifdef HIPTIME_KERNEL
#define KERNEL HIPTIME_KERNEL
// Kernels whose blocks are one thread. No GPU is given such a launch, so none has to compile them.
#define WITH_SERIAL_KERNELS
// On the host, `__shared__` is thread-local, and that is taken from the stack of every thread in a program that links
// these kernels. So it is borrowed from the scheduler instead, and a kernel has at most one such variable.
#define SHARED(name, ...) auto &name = hiptime::borrow_shared<__VA_ARGS__>()
#else
template <class T> using Same = T;
#define SHARED(name, ...) __shared__ Same<__VA_ARGS__> name
#define KERNEL(name, threads, ...) extern "C" __global__ void __launch_bounds__(threads) name(__VA_ARGS__)
#endif
// A kernel that is worth building twice. The cpu back end takes the twin where the processor has AVX2.
#if defined(HIPTIME_KERNEL) && defined(__x86_64__) && !defined(__AVX2__)
#define WIDE_KERNEL(name, body, ...) \
    KERNEL(name, 1, __VA_ARGS__) { body; } \
    __attribute__((target("avx2"), flatten)) KERNEL(name##_avx2, 1, __VA_ARGS__) { body; }
#else
#define WIDE_KERNEL(name, body, ...) KERNEL(name, 1, __VA_ARGS__) { body; }
#endif
#define INLINE __device__ __forceinline__

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;
typedef __half f16;
// HIP's own bfloat16 type has another name, or none, in each version of hiprtc.
struct bf16 {
    u16 bits;
};

template <class To, class From> INLINE To bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof(To));
    return to;
}

// `Wide` is the type that arithmetic on T is done in.
template <class T> struct Element {
    typedef T Wide;
    static INLINE T widen(T x) { return x; }
    static INLINE T narrow(T x) { return x; }
};
template <> struct Element<f16> {
    typedef f32 Wide;
    static INLINE f32 widen(f16 x) { return __half2float(x); }
    static INLINE f16 narrow(f32 x) { return __float2half(x); }
};
template <> struct Element<bf16> {
    typedef f32 Wide;
    static INLINE f32 widen(bf16 x) { return __uint_as_float((u32)x.bits << 16); }
    static INLINE bf16 narrow(f32 x) {
        const u32 bits = __float_as_uint(x);
        return {(u16)(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
    }
};

// Sums of narrow integers are kept in 32 bits: shuffles take nothing smaller, and the low bits are the same.
template <class T> struct Accumulator : Element<T> {};
template <class T> struct NarrowIntegerAccumulator {
    typedef u32 Wide;
    static INLINE u32 widen(T x) { return x; }
    static INLINE T narrow(u32 x) { return (T)x; }
};
template <> struct Accumulator<u8> : NarrowIntegerAccumulator<u8> {};
template <> struct Accumulator<u16> : NarrowIntegerAccumulator<u16> {};

// N neighbours, moved by one load or store.
template <class T, int N> struct alignas(sizeof(T) * N) Pack {
    T at[N];
};
template <class T> constexpr int full_pack = 16 / sizeof(T);

template <int N, class T> INLINE Pack<T, N> load_pack(const T *from) { return *(const Pack<T, N> *)from; }
template <int N, class T> INLINE void store_pack(T *to, const Pack<T, N> &pack) { *(Pack<T, N> *)to = pack; }

INLINE u64 global_thread() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }

// SplitMix64's finaliser.
INLINE u64 mix(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
    x = (x ^ x >> 27) * 0x94d049bb133111ebull;
    return x ^ x >> 31;
}
constexpr u64 golden_gamma = 0x9e3779b97f4a7c15ull;

INLINE f32 exponential(f32 x) { return expf(x); }
INLINE f64 exponential(f64 x) { return exp(x); }

// Signed integers share the unsigned kernels wherever wrapping arithmetic gives the same bits.
#define EACH_FLOAT(X) X(f64) X(f32) X(f16) X(bf16)
#define EACH_WIDTH(X) X(u8) X(u16) X(u32) X(u64)
