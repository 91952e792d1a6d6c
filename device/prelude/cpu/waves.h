// What the lanes of a wave do together: shuffles, votes, matches and reductions.
#pragma once

#define HIPTIME_SITE unsigned site = __builtin_LINE()

static inline int __lane_id() { return hiptime::flat_thread() % warpSize; }
static inline void __syncwarp(unsigned long long = ~0ull, HIPTIME_SITE) { hiptime::park(site, 0); }

namespace hiptime {

// A lane that is not taking part gives 0, as on AMD's hardware.
template <class T> static inline T read_lane(T value, int lane, unsigned site) {
    lane &= warpSize - 1;
    for (size_t at = 0; at < sizeof(T); at += 8) {
        const size_t length = sizeof(T) - at < 8 ? sizeof(T) - at : 8;
        uint64_t bits = 0;
        memcpy(&bits, (const char *)&value + at, length);
        const Block &block = park(site, bits);
        bits = block.active >> lane & 1 ? block.lanes[lane] : 0;
        memcpy((char *)&value + at, &bits, length);
    }
    return value;
}

// Combines the values of the active lanes in `mask`, or gives `T()` if there are none.
template <class T, class Combine> static inline T combine_lanes(uint64_t mask, T value, Combine combine, unsigned site) {
    constexpr size_t words = (sizeof(T) + 7) / 8;
    uint64_t own[words] = {}, all[warpSize][words];
    memcpy(own, &value, sizeof(T));
    for (size_t word = 0; word < words; word++) {
        const Block &block = park(site, own[word]);
        mask &= block.active;
        for (int lane = 0; lane < warpSize; lane++) all[lane][word] = block.lanes[lane];
    }
    T total = T();
    for (uint64_t left = mask; left; left &= left - 1) {
        memcpy(static_cast<void *>(&value), all[__builtin_ctzll(left)], sizeof(T));
        total = left == mask ? value : T(combine(total, value));
    }
    return total;
}

} // namespace hiptime

template <class T> static inline T __shfl(T value, int lane, int width = warpSize, HIPTIME_SITE) {
    return hiptime::read_lane(value, (__lane_id() & ~(width - 1)) + (lane & (width - 1)), site);
}
template <class T> static inline T __shfl_up(T value, unsigned delta, int width = warpSize, HIPTIME_SITE) {
    const int self = __lane_id();
    return hiptime::read_lane(value, unsigned(self & (width - 1)) < delta ? self : self - delta, site);
}
template <class T> static inline T __shfl_down(T value, unsigned delta, int width = warpSize, HIPTIME_SITE) {
    const int self = __lane_id();
    return hiptime::read_lane(value, (self & (width - 1)) + delta >= unsigned(width) ? self : self + delta, site);
}
template <class T> static inline T __shfl_xor(T value, int mask, int width = warpSize, HIPTIME_SITE) {
    const int self = __lane_id(), other = self ^ mask;
    return hiptime::read_lane(value, other >= ((self + width) & ~(width - 1)) ? self : other, site);
}

static inline unsigned long long __activemask(HIPTIME_SITE) { return hiptime::park(site, 0).active; }
static inline unsigned long long __ballot(int predicate, HIPTIME_SITE) {
    const hiptime::Block &block = hiptime::park(site, predicate != 0);
    unsigned long long ballot = 0;
    for (int lane = 0; lane < warpSize; lane++) ballot |= (block.lanes[lane] & 1) << lane;
    return ballot & block.active;
}
static inline int __any(int predicate, HIPTIME_SITE) { return __ballot(predicate, site) != 0; }
static inline int __all(int predicate, HIPTIME_SITE) { return __ballot(!predicate, site) == 0; }

#define __ballot64 __ballot
#define __shfl_sync(mask, ...) __shfl(__VA_ARGS__)
#define __shfl_up_sync(mask, ...) __shfl_up(__VA_ARGS__)
#define __shfl_down_sync(mask, ...) __shfl_down(__VA_ARGS__)
#define __shfl_xor_sync(mask, ...) __shfl_xor(__VA_ARGS__)
#define __ballot_sync(mask, predicate) (__ballot(predicate) & (mask))
#define __any_sync(mask, predicate) (__ballot_sync(mask, predicate) != 0)
#define __all_sync(mask, predicate) (__ballot_sync(mask, !(predicate)) == 0)

template <class T> static inline unsigned long long __match_any(T value, HIPTIME_SITE) {
    static_assert(sizeof(T) <= 8, "a match compares at most 8 bytes");
    uint64_t bits = 0, same = 0;
    memcpy(&bits, &value, sizeof(T));
    const hiptime::Block &block = hiptime::park(site, bits);
    for (int lane = 0; lane < warpSize; lane++) same |= uint64_t(block.lanes[lane] == bits) << lane;
    return same & block.active;
}
template <class T> static inline unsigned long long __match_any_sync(uint64_t mask, T value, HIPTIME_SITE) {
    return __match_any(value, site) & mask;
}
template <class T> static inline unsigned long long __match_all_sync(uint64_t mask, T value, int *all_match, HIPTIME_SITE) {
    mask &= __activemask(site);
    *all_match = __match_any_sync(mask, value, site) == mask;
    return *all_match ? mask : 0;
}
#define __match_all(...) __match_all_sync(~0ull, __VA_ARGS__)

#define HIPTIME_REDUCTION(name, combined)                                                            \
    template <class T> static inline T __reduce_##name##_sync(uint64_t mask, T value, HIPTIME_SITE) { \
        return hiptime::combine_lanes(mask, value, [](T a, T b) { return combined; }, site);         \
    }
HIPTIME_REDUCTION(add, a + b) HIPTIME_REDUCTION(min, b < a ? b : a) HIPTIME_REDUCTION(max, a < b ? b : a)
HIPTIME_REDUCTION(and, a & b) HIPTIME_REDUCTION(or, a | b) HIPTIME_REDUCTION(xor, a ^ b)

static inline uint64_t __lanemask_eq() { return 1ull << __lane_id(); }
static inline uint64_t __lanemask_lt(HIPTIME_SITE) { return __activemask(site) & (__lanemask_eq() - 1); }
static inline uint64_t __lanemask_gt(HIPTIME_SITE) { return __activemask(site) & -__lanemask_eq() << 1; }
static inline unsigned __mbcnt_lo(unsigned mask, unsigned sum) { return sum + __builtin_popcount(mask & (__lanemask_eq() - 1)); }
static inline unsigned __mbcnt_hi(unsigned mask, unsigned sum) { return sum + __builtin_popcount(mask & (__lanemask_eq() - 1) >> 32); }

// These two name a lane by its address, which is four times its number.
template <class T> static inline T __hip_ds_bpermute(int address, T value, HIPTIME_SITE) {
    return hiptime::read_lane(value, address >> 2, site);
}
template <class T> static inline T __hip_ds_permute(int address, T value, HIPTIME_SITE) {
    const hiptime::Block &block = hiptime::park(site, uint64_t(address >> 2 & (warpSize - 1)) << 32 | hiptime::reinterpret<unsigned>(value));
    unsigned received = 0;
    for (int lane = 0; lane < warpSize; lane++)
        if (block.active >> lane & 1 && block.lanes[lane] >> 32 == __lane_id()) received = block.lanes[lane];
    return hiptime::reinterpret<T>(received);
}
// With bit 15 the pattern is a lane for each of four neighbours. Without, it is three masks of five bits: and, or, xor.
template <class T> static inline T __hip_ds_swizzle(T value, int pattern, HIPTIME_SITE) {
    const int self = __lane_id(), masked = ((self & pattern) | pattern >> 5) ^ pattern >> 10;
    return hiptime::read_lane(value, pattern & 0x8000 ? (self & ~3) | (pattern >> 2 * (self & 3) & 3) : (self & ~31) | (masked & 31), site);
}
#define __hip_ds_bpermutef __hip_ds_bpermute
#define __hip_ds_permutef __hip_ds_permute
#define __hip_ds_swizzlef __hip_ds_swizzle

template <class T> static inline T __builtin_amdgcn_readfirstlane(T value, HIPTIME_SITE) {
    return hiptime::read_lane(value, __builtin_ctzll(__activemask(site)), site);
}
#define __builtin_amdgcn_readlane(value, lane) __shfl(value, lane)
#define __builtin_amdgcn_ds_bpermute(address, value) __hip_ds_bpermute<int>(address, value)
#define __builtin_amdgcn_ds_permute(address, value) __hip_ds_permute<int>(address, value)
#define __builtin_amdgcn_ds_swizzle(value, pattern) __hip_ds_swizzle<int>(value, pattern)
#define __builtin_amdgcn_mbcnt_lo __mbcnt_lo
#define __builtin_amdgcn_mbcnt_hi __mbcnt_hi
#define __builtin_amdgcn_wave_barrier() __syncwarp()
