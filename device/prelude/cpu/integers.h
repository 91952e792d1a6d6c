// The integer intrinsics.
#pragma once

inline unsigned __popc(unsigned x) { return __builtin_popcount(x); }
inline unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
    x = (x >> 1 & 0x55555555) | (x & 0x55555555) << 1;
    x = (x >> 2 & 0x33333333) | (x & 0x33333333) << 2;
    return __builtin_bswap32((x >> 4 & 0x0f0f0f0f) | (x & 0x0f0f0f0f) << 4);
}
inline unsigned long long __brevll(unsigned long long x) { return (unsigned long long)__brev(x) << 32 | __brev(x >> 32); }
inline int __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mul24(int x, int y) { return unsigned(int(unsigned(x) << 8) >> 8) * unsigned(int(unsigned(y) << 8) >> 8); }
inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return (unsigned __int128)x * y >> 64; }
inline unsigned __sad(int x, int y, unsigned sum) { return sum + (x > y ? unsigned(x) - y : unsigned(y) - x); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++) result |= unsigned(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}
inline unsigned __usad(unsigned x, unsigned y, unsigned sum) { return sum + (x > y ? x - y : y - x); }
inline int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
inline int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return (uint64_t(x) + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (uint64_t(x) + y + 1) >> 1; }
inline unsigned __lastbit_u32_u64(uint64_t x) { return __builtin_ffsll(x) - 1; }

inline uint64_t __bitextract_u64(uint64_t x, unsigned offset, unsigned width) {
    return x >> (offset & 63) & ~(~0ull << (width & 63));
}
inline unsigned __bitextract_u32(unsigned x, unsigned offset, unsigned width) { return __bitextract_u64(x, offset & 31, width & 31); }
inline uint64_t __bitinsert_u64(uint64_t x, uint64_t field, unsigned offset, unsigned width) {
    const uint64_t mask = ~(~0ull << (width & 63)) << (offset & 63);
    return (x & ~mask) | (field << (offset & 63) & mask);
}
inline unsigned __bitinsert_u32(unsigned x, unsigned field, unsigned offset, unsigned width) {
    return __bitinsert_u64(x, field, offset & 31, width & 31);
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t(high) << 32 | low) << (shift < 32 ? shift : 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t(high) << 32 | low) >> (shift < 32 ? shift : 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) { return __funnelshift_lc(low, high, shift & 31); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) { return __funnelshift_rc(low, high, shift & 31); }

// The place of the n-th set bit from `base`, upwards or for a negative n downwards; -1 if there is none.
inline int __fns64(uint64_t mask, unsigned base, int n) {
    if (n == 0) return mask >> base & 1 ? int(base) : -1;
    for (const int step = n < 0 ? -1 : 1; base < 64; base += step)
        if (mask >> base & 1 && (n -= step) == 0) return base;
    return -1;
}
inline int __fns32(uint64_t mask, unsigned base, int n) { return __fns64(uint32_t(mask), base, n); }
inline int __fns(unsigned mask, unsigned base, int n) { return __fns64(mask, base, n); }

namespace hiptime {

template <class Sum, class T, int N> inline Sum dot(const Vector<T, N> &a, const Vector<T, N> &b, Sum start, bool saturates) {
    long long sum = start;
    for (int i = 0; i < N; i++) sum += (long long)a[i] * b[i];
    return saturates ? saturate<Sum>(sum) : Sum(sum);
}

} // namespace hiptime

inline int amd_mixed_dot(char4 a, char4 b, int sum, bool saturates) { return hiptime::dot(a, b, sum, saturates); }
inline int amd_mixed_dot(short2 a, short2 b, int sum, bool saturates) { return hiptime::dot(a, b, sum, saturates); }
inline unsigned amd_mixed_dot(uchar4 a, uchar4 b, unsigned sum, bool saturates) { return hiptime::dot(a, b, sum, saturates); }
inline unsigned amd_mixed_dot(ushort2 a, ushort2 b, unsigned sum, bool saturates) { return hiptime::dot(a, b, sum, saturates); }
// Eight numbers of four bits.
template <class T, class = std::enable_if_t<std::is_integral<T>::value>> T amd_mixed_dot(T a, T b, T start, bool saturates) {
    long long sum = start;
    for (int shift = 0; shift < 32; shift += 4) sum += (T(unsigned(a) << shift) >> 28) * (T(unsigned(b) << shift) >> 28);
    return saturates ? hiptime::saturate<T>(sum) : T(sum);
}
