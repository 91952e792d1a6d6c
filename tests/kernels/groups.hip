// Cooperative groups. The kernel notes the line of a check that fails.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>

#define CHECK(holds) if (!(holds)) *line = __LINE__

// For a block of 128 threads.
__global__ void groups(int *line) {
    namespace cg = cooperative_groups;
    __shared__ int ranks[128];
    const cg::thread_block block = cg::this_thread_block();
    const int self = block.thread_rank();
    ranks[self] = self;
    block.sync();
    CHECK(ranks[127 - self] == 127 - self && block.size() == 128);
    const cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
    int sum = self;
    for (int distance = 8; distance > 0; distance /= 2) sum += tile.shfl_xor(sum, distance);
    CHECK(sum == self / 16 * 256 + 120 && tile.thread_rank() == self % 16 && tile.meta_group_rank() == self / 16);
    if (self % 4 == 1) {
        const cg::coalesced_group active = cg::coalesced_threads();
        const int first = active.shfl(self, 0);
        CHECK(active.size() == warpSize / 4 && active.thread_rank() == self % warpSize / 4 && first % warpSize == 1);
    }
}
