// hip/hip_cooperative_groups.h. A block is the largest group that can wait: blocks do not all run at once.
#pragma once

namespace cooperative_groups {

// The whole block, or some lanes of the caller's wave.
class thread_group {
  public:
    explicit thread_group(uint64_t lanes = 0, unsigned place = 0, unsigned siblings = 1) : lanes(lanes), place(place), siblings(siblings) {}
    unsigned num_threads() const { return lanes ? __popcll(lanes) : blockDim.x * blockDim.y * blockDim.z; }
    unsigned size() const { return num_threads(); }
    unsigned thread_rank() const { return lanes ? __popcll(lanes & (__lanemask_eq() - 1)) : hiptime::flat_thread(); }
    bool is_valid() const { return true; }
    void sync(HIPTIME_SITE) const { hiptime::park(lanes ? site : 0, 0); }

    // 0 for the block.
    uint64_t lanes;

  protected:
    unsigned place, siblings;
};

struct thread_block : thread_group {
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
    static unsigned block_rank() { return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z); }
    struct arrival_token {};
    arrival_token barrier_arrive() const { return {}; }
    void barrier_wait(arrival_token &&) const { sync(); }
};

struct grid_group {
    static unsigned block_rank() { return thread_block::block_rank(); }
    static unsigned thread_rank() { return block_rank() * thread_group().size() + hiptime::flat_thread(); }
    static unsigned num_threads() { return gridDim.x * gridDim.y * gridDim.z * thread_group().size(); }
    static unsigned size() { return num_threads(); }
    static dim3 group_dim() { return gridDim; }
    static bool is_valid() { return false; }
    template <bool can_wait = false> static void sync(unsigned = 0) { static_assert(can_wait, "hiptime_grid_barrier"); }
};

struct coalesced_group : thread_group {
    using thread_group::thread_group;
    unsigned meta_group_rank() const { return place; }
    unsigned meta_group_size() const { return siblings; }

    template <class T> T shfl(T value, int rank, HIPTIME_SITE) const {
        return hiptime::read_lane(value, __fns64(lanes, 0, unsigned(rank) % size() + 1), site);
    }
    template <class T> T shfl_up(T value, unsigned delta, HIPTIME_SITE) const { return or_own(value, thread_rank() - delta, site); }
    template <class T> T shfl_down(T value, unsigned delta, HIPTIME_SITE) const { return or_own(value, thread_rank() + delta, site); }
    template <class T> T shfl_xor(T value, unsigned mask, HIPTIME_SITE) const { return or_own(value, thread_rank() ^ mask, site); }
    unsigned long long ballot(int predicate, HIPTIME_SITE) const { return by_rank(__ballot(predicate, site)); }
    int any(int predicate, HIPTIME_SITE) const { return ballot(predicate, site) != 0; }
    int all(int predicate, HIPTIME_SITE) const { return !any(!predicate, site); }
    template <class T> unsigned long long match_any(T value, HIPTIME_SITE) const { return by_rank(__match_any(value, site)); }
    template <class T> unsigned long long match_all(T value, int &all_match, HIPTIME_SITE) const {
        return by_rank(__match_all_sync(lanes, value, &all_match, site));
    }

  private:
    template <class T> T or_own(T value, unsigned rank, unsigned site) const { return shfl(value, rank < size() ? rank : thread_rank(), site); }
    uint64_t by_rank(uint64_t by_lane) const {
        uint64_t result = 0, bit = 1;
        for (uint64_t left = lanes; left; left &= left - 1, bit <<= 1) result |= by_lane & left & -left ? bit : 0;
        return result;
    }
};
typedef coalesced_group tiled_group;

inline thread_block this_thread_block() { return thread_block(); }
inline grid_group this_grid() { return grid_group(); }
inline thread_group this_thread() { return thread_group(__lanemask_eq()); }
static inline coalesced_group coalesced_threads(HIPTIME_SITE) { return coalesced_group(__activemask(site)); }

inline coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
    const unsigned place = parent.thread_rank() / size, siblings = (parent.size() + size - 1) / size;
    if (!parent.lanes) return coalesced_group(~0ull >> (64 - size) << place * size % warpSize, place, siblings);
    uint64_t lanes = 0, left = parent.lanes;
    for (unsigned rank = 0; left; left &= left - 1, rank++) lanes |= rank / size == place ? left & -left : 0;
    return coalesced_group(lanes, place, siblings);
}

template <unsigned threads, class Parent = void> struct thread_block_tile : coalesced_group {
    static_assert(threads && threads <= warpSize && !(threads & (threads - 1)), "a tile is a power of two, and no larger than a wave");
    thread_block_tile(const coalesced_group &tile) : coalesced_group(tile) {}
    static constexpr unsigned num_threads() { return threads; }
    static constexpr unsigned size() { return threads; }
};
template <unsigned threads, class Parent> thread_block_tile<threads, Parent> tiled_partition(const Parent &parent) {
    return tiled_partition(parent, threads);
}
static inline coalesced_group binary_partition(const coalesced_group &parent, bool side, HIPTIME_SITE) {
    return coalesced_group(parent.lanes & __match_any(side, site), side, 2);
}

template <class Group> unsigned group_size(const Group &group) { return group.size(); }
template <class Group> unsigned thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> bool is_valid(const Group &group) { return group.is_valid(); }
template <class Group> void sync(const Group &group, HIPTIME_SITE) { group.sync(site); }

#define HIPTIME_GROUP_OPERATION(name, value) \
    template <class T> struct name {         \
        T operator()(T a, T b) const { return value; } \
    };
HIPTIME_GROUP_OPERATION(plus, a + b) HIPTIME_GROUP_OPERATION(less, b < a ? b : a) HIPTIME_GROUP_OPERATION(greater, a < b ? b : a)
HIPTIME_GROUP_OPERATION(bit_and, a & b) HIPTIME_GROUP_OPERATION(bit_or, a | b) HIPTIME_GROUP_OPERATION(bit_xor, a ^ b)

template <class T, class Combine> T reduce(const coalesced_group &group, T value, Combine combine, HIPTIME_SITE) {
    return hiptime::combine_lanes(group.lanes, value, combine, site);
}
template <class T, class Combine = plus<T>> T exclusive_scan(const coalesced_group &group, T value, Combine combine = {}, HIPTIME_SITE) {
    return hiptime::combine_lanes(group.lanes & (__lanemask_eq() - 1), value, combine, site);
}
template <class T, class Combine = plus<T>> T inclusive_scan(const coalesced_group &group, T value, Combine combine = {}, HIPTIME_SITE) {
    return hiptime::combine_lanes(group.lanes & (2 * __lanemask_eq() - 1), value, combine, site);
}

template <class T> void memcpy_async(const thread_group &group, T *to, const T *from, size_t bytes) {
    for (size_t at = group.thread_rank(); at < bytes; at += group.size()) ((char *)to)[at] = ((const char *)from)[at];
}
template <class T> void memcpy_async(const thread_group &group, T *to, size_t room, const T *from, size_t count) {
    memcpy_async(group, to, from, min(room, count) * sizeof(T));
}

} // namespace cooperative_groups
