// Zhang-Shasha's forest tables, in gains, as docs/tree-kernels.md describes. A warp takes a forest
// of a pair's target and sweeps it, column by column, over a sheet of the query's rows.
// The queries' arrays are those of `Rows` and `Subtrees` in gpualign/backends/subtrees.py.

constexpr unsigned ALL = 0xffffffffu;
constexpr int WARP = 32;

struct __align__(16) Node { int id, span, label, is_keyroot; };
struct __align__(8) Forest { int first, size; };

__device__ __forceinline__ int running_maximum(int value) {
    // An inclusive warp scan. Lanes below `step` receive their own value, so need no mask.
    for (int step = 1; step < WARP; step *= 2) value = max(value, __shfl_up_sync(ALL, value, step));
    return value;
}

// With KEYROOTS, the forests are one level's keyroots, and the launch fills their rows of `linked`:
// for each pair, the best gain of each target subtree with its root linked to each query subtree's.
// Without, they are the whole targets, and the launch writes `gains`.
// Target `t` owns the forests from `forest_starts[level_start + t]` to the next, and `shares` warps
// divide those of a pair. Each warp has `room` ints of `scratch`. The short loops are not
// unrolled, which would spill registers.
template <bool KEYROOTS>
__global__ void __launch_bounds__(128, 8) fill_tables(
    const long long* __restrict__ sheet_starts, const long long* __restrict__ sheet_empties,
    const int* __restrict__ row_ids, const int* __restrict__ row_lefts,
    const int* __restrict__ row_floors, const int* __restrict__ below,
    const long long* __restrict__ id_starts, const int* __restrict__ query_labels,
    const int* __restrict__ nodes, const int* __restrict__ forests,
    const long long* __restrict__ forest_starts,
    const int* __restrict__ queries, const int* __restrict__ targets,
    const long long* __restrict__ linked_starts, int pairs, const short* __restrict__ relabel,
    int target_labels, int indel, int* all_linked, int* scratch, int room, int* gains,
    long long level_start, int shares)
{
    const int lane = threadIdx.x % WARP, warps_in_block = blockDim.x / WARP;
    const int warp = blockIdx.x * warps_in_block + threadIdx.x / WARP;
    int* const column = scratch + (long long)warp * room;

    for (int task = warp; task < pairs * shares; task += gridDim.x * warps_in_block) {
        const int pair = task / shares, query = queries[pair], sheet = 2 * query + !KEYROOTS;
        const long long top = sheet_starts[sheet], base = id_starts[query];
        const int height = sheet_starts[sheet + 1] - top, ids = id_starts[query + 1] - base;
        const int empties = sheet_empties[sheet];
        const int *const subtrees = row_ids + top, *const lefts = row_lefts + top;
        const int* const labels = query_labels + base;
        int* const floors = column + height;

        const long long* const owned = forest_starts + level_start + targets[pair];
        for (long long index = owned[0] + task % shares; index < owned[1]; index += shares) {
            const Forest forest = reinterpret_cast<const Forest*>(forests)[index];
            #pragma unroll 1
            for (int row = lane; row < height; row += WARP)
                column[row] = 2 * indel * row_floors[top + row];
            // A stack of the column before each open keyroot. Its first entry is `floors`.
            int* before = column;
            int best = 0;

            for (int j = 0; j < forest.size; ++j) {
                const Node node = reinterpret_cast<const Node*>(nodes)[forest.first + j];
                const bool is_leaf = node.span == 1;
                int* const linked = all_linked + linked_starts[pair] + (long long)node.id * ids;
                const auto label_gain = [&](int id) {
                    return 2 * indel - relabel[labels[id] * target_labels + node.label];
                };
                if (is_leaf) {
                    before += height;
                    #pragma unroll 1
                    for (int row = lane; row < height; row += WARP) before[row] = column[row];
                } else if (KEYROOTS && node.span == j + 1) {
                    // On the leftmost path, store the label's gain plus the children's.
                    #pragma unroll 1
                    for (int id = lane; id < ids; id += WARP) {
                        const int row = below[base + id];
                        linked[id] = label_gain(id) + column[row] - floors[row];
                    }
                    if (j + 1 == forest.size) break;
                }
                __syncwarp();

                best = 0;
                for (int row = empties + lane; row - lane < height; row += WARP) {
                    if (row < height) {
                        const int id = subtrees[row];
                        const int gain = is_leaf ? label_gain(id) : linked[id];
                        best = max(best, max(column[row], before[lefts[row]] + gain));
                    }
                    best = running_maximum(best);
                    if (row < height) column[row] = best;
                    best = __shfl_sync(ALL, best, WARP - 1);
                }
                if (node.is_keyroot) before -= height;
                __syncwarp();
            }
            __syncwarp();
            if (!KEYROOTS && lane == 0) gains[pair] = best;
        }
    }
}
