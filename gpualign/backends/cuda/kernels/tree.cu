// Zhang-Shasha's forest tables, in gains, as docs/tree-kernels.md describes. A block takes a pair,
// one level of keyroots after another. Each of its warps takes a forest of the target and sweeps
// it, column by column, over a sheet of the query's rows.
// The queries' arrays are those of `Rows` and `Subtrees` in gpualign/backends/subtrees.py.

constexpr unsigned ALL = 0xffffffffu;
constexpr int WARP = 32;

struct __align__(16) Node {
    int id, span, label, is_keyroot;
};
struct __align__(8) Forest {
    int first, size;
};

struct Sheet {
    const int *subtrees, *lefts, *floors;
    int height, empties;
};

struct Query {
    const int *labels, *below;
    const short* relabel;
    int ids, target_labels, indel;

    __device__ int label_gain(int id, int label) const {
        return 2 * indel - relabel[labels[id] * target_labels + label];
    }
};

__device__ __forceinline__ int running_maximum(int value) {
    // An inclusive warp scan. Lanes below `step` receive their own value, so need no mask.
    for (int step = 1; step < WARP; step *= 2) value = max(value, __shfl_up_sync(ALL, value, step));
    return value;
}

// With KEYROOTS, the forest is a keyroot, and this fills its rows of `all_linked`: the best gain of
// each target subtree with its root linked to each query subtree's. Without, it is the whole
// target, and this returns its gain. The short loops are not unrolled, which would spill registers.
template <bool KEYROOTS>
__device__ int fill_tables(const Query& query, const Sheet& sheet, const Node* nodes, int size,
                           int* all_linked, int* column) {
    const int lane = threadIdx.x % WARP, height = sheet.height;
    int* const floors = column + height;
#pragma unroll 1
    for (int row = lane; row < height; row += WARP)
        column[row] = 2 * query.indel * sheet.floors[row];
    // A stack of the column before each open keyroot. Its first entry is `floors`.
    int* before = column;
    int best = 0;

    for (int j = 0; j < size; ++j) {
        const Node node = nodes[j];
        const bool is_leaf = node.span == 1;
        int* const linked = all_linked + node.id * query.ids;
        if (is_leaf) {
            before += height;
#pragma unroll 1
            for (int row = lane; row < height; row += WARP) before[row] = column[row];
        } else if (KEYROOTS && node.span == j + 1) {
// On the leftmost path, store the label's gain plus the children's.
#pragma unroll 1
            for (int id = lane; id < query.ids; id += WARP) {
                const int row = query.below[id];
                linked[id] = query.label_gain(id, node.label) + column[row] - floors[row];
            }
            if (j + 1 == size) break;
        }
        __syncwarp();

        best = 0;
        for (int row = sheet.empties + lane; row - lane < height; row += WARP) {
            if (row < height) {
                const int id = sheet.subtrees[row];
                const int gain = is_leaf ? query.label_gain(id, node.label) : linked[id];
                best = max(best, max(column[row], before[sheet.lefts[row]] + gain));
            }
            best = running_maximum(best);
            if (row < height) column[row] = best;
            best = __shfl_sync(ALL, best, WARP - 1);
        }
        if (node.is_keyroot) before -= height;
        __syncwarp();
    }
    __syncwarp();
    return best;
}

// Target `t` has the levels from `level_starts[t]` to the next, the last of which is its whole
// forest. `shares` blocks divide a row. Each has `linked_room` ints of `scratch`, and then
// `column_room` for each warp.
__global__ void __launch_bounds__(256, 3)
    edit(long long shares, const unsigned char* rows, long long row_count, unsigned char* trials,
         const long long* __restrict__ sheet_starts, const long long* __restrict__ sheet_empties,
         const int* __restrict__ row_ids, const int* __restrict__ row_lefts,
         const int* __restrict__ row_floors, const int* __restrict__ below,
         const long long* __restrict__ id_starts, const int* __restrict__ query_labels,
         const int* __restrict__ nodes, const int* __restrict__ forests,
         const long long* __restrict__ forest_starts, const long long* __restrict__ level_starts,
         const short* __restrict__ relabel, long long target_labels, long long indel, int* scratch,
         long long linked_room, long long column_room) {
    const int warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
    int* const linked = scratch + blockIdx.x * (linked_room + warps * column_room);
    int* const column = linked + linked_room + warp * column_room;

    for (unsigned job = blockIdx.x; job < row_count * shares; job += gridDim.x) {
        const Row& row = ((const Row*)rows)[job / unsigned(shares)];
        const long long base = id_starts[row.query];
        const Query query{
            query_labels + base, below + base, relabel, int(id_starts[row.query + 1] - base),
            int(target_labels),  int(indel)};
        const auto sheet_of = [&](int number) {
            const long long top = sheet_starts[number];
            return Sheet{row_ids + top, row_lefts + top, row_floors + top,
                         int(sheet_starts[number + 1] - top), int(sheet_empties[number])};
        };

        for (int place = job % unsigned(shares); place < row.count; place += shares) {
            Trial& trial = ((Trial*)trials)[row.first + place];
            const int last = level_starts[trial.target + 1] - 1;
            for (int level = level_starts[trial.target]; level < last; ++level) {
                for (int at = forest_starts[level] + warp; at < forest_starts[level + 1];
                     at += warps) {
                    const Forest forest = ((const Forest*)forests)[at];
                    const Node* const first = (const Node*)nodes + forest.first;
                    fill_tables<true>(query, sheet_of(2 * row.query), first, forest.size, linked,
                                      column);
                }
                __syncthreads();
            }
            if (warp == 0) {
                const Forest forest = ((const Forest*)forests)[forest_starts[last]];
                const Sheet sheet = sheet_of(2 * row.query + 1);
                const Node* const first = (const Node*)nodes + forest.first;
                const int gain =
                    fill_tables<false>(query, sheet, first, forest.size, linked, column);
                const int unlinked = sheet.height - sheet.empties + forest.size;
                if (threadIdx.x == 0) trial.score = query.indel * unlinked - gain;
            }
            __syncthreads();
        }
    }
}
