// Mongeau & Sankoff (1990), sections 6 and 9, as an anti-diagonal wavefront.
//
// The table holds gains, G = k1 (A + B) - d, where A and B are the lengths of the query and the
// target so far. Insertion and deletion then add 0, and linking a note to a group adds
// 2 k1 min(note, group) less the interval costs. Those costs are kept as running sums, and a cell's
// "opening" is the gain before it plus the sum before it, so each group costs a min and an add-max.
//
// A team of threads aligns one trial, or two if PACKED. Each member keeps ROWS query notes in
// registers and takes one target note a step, one step behind the member above. A block holds as
// many teams as fit, all with one query. A query too long for a block is processed in strips.

enum { GLOBAL, WITHIN, LOCAL };
constexpr int ROWS = 8;
constexpr int WINDOW = 8;   // the longest group that shared memory has room for
constexpr int LANES = 128;  // the threads of a block
constexpr int SIZE_CLASSES = 128, REJECTED = 2 * SIZE_CLASSES, COUNTERS = REJECTED + 1;
constexpr unsigned NEVER = ~0u;
#define DPX (__CUDA_ARCH__ >= 900)

// A word holds one value, or two of 16 bits. No half carries or borrows, so + and - serve both.
template <bool PACKED> struct Words {
    static constexpr int HALVES = PACKED ? 2 : 1;
    static __device__ unsigned splat(unsigned x) { return PACKED ? (x & 0xffff) * 0x10001 : x; }
    static __device__ unsigned half(unsigned x, int h) {
        return !PACKED ? x : h ? x >> 16 : x & 0xffff;
    }
    static __device__ unsigned least(unsigned a, unsigned b) {
        return PACKED ? __vminu2(a, b) : min(a, b);
    }
    static __device__ unsigned most(unsigned a, unsigned b) {
        return PACKED ? __vmaxu2(a, b) : max(a, b);
    }

    // On Hopper, each of these two is one DPX instruction. The sum wraps within its half.
    static __device__ unsigned add_least(unsigned a, unsigned b, unsigned c) {
        return PACKED ? __viaddmin_u16x2(a, b, c) : __viaddmin_u32(a, b, c);
    }
    static __device__ unsigned add_most(unsigned a, unsigned b, unsigned c) {
        return PACKED ? __viaddmax_u16x2(a, b, c) : __viaddmax_u32(a, b, c);
    }
};

struct __align__(16) Four {
    unsigned of[4];
};

// A member's output to those below: its consolidation openings, its last gain and its last sum.
struct Post {
    Four openings[ROWS / 4], last;
};

struct Query {
    const int* lengths;
    int size;
    unsigned max_group;
    unsigned rate;  // 2 k1: the gain of each linked tick
    unsigned
        slope;  // k1 - k2: the gain of each tick outside the aligned stretch, which sets a floor
};

// Two ring buffers of a block's latest steps, whose sizes are powers of two. Between strips, the
// posts of the last `depth` members are also kept, in a border.
struct Rings {
    Four* memory;
    unsigned records, posts;
    int depth, columns;

    // This lane's record of a step: its fragmentation openings, and the span of its target note.
    // A record is known by its offset in bytes, so that each further note costs few instructions.
    __device__ unsigned record(int step) const {
        return (step * LANES + threadIdx.x) * sizeof(Four) & (records * LANES * sizeof(Four) - 1);
    }
    __device__ unsigned before(unsigned record) const {
        return (record - LANES * sizeof(Four)) & (records * LANES * sizeof(Four) - 1);
    }
    __device__ Four& openings(unsigned record, int r) const {
        return *(Four*)((char*)(memory + r / 4 * records * LANES) + record);
    }
    __device__ unsigned* spans() const { return memory[ROWS / 4 * records * LANES].of; }
    __device__ unsigned& span(unsigned record) const {
        return *(unsigned*)((char*)spans() + record / 4);
    }

    __device__ Post& post(int step, int lane) const {
        return ((Post*)(spans() + records * LANES))[(step & (posts - 1)) * LANES + lane];
    }

    // Member numbers continue across strips.
    __device__ Post& border(int member, int column) const {
        const int kept = min(depth, LANES), strips = (depth - 1) / LANES + 2;
        const int place = member / LANES % strips * kept + member % LANES - (LANES - kept);
        return (&post(0, 0))[posts * LANES + size_t(place) * columns + column];
    }
};

// ROWS rows of a table. Notes of length 0, which change nothing, pad the query and the targets.
// A span is a length times 2 k1.
template <int MODE, bool PACKED, bool SHARED> struct Member : Words<PACKED> {
    using W = Words<PACKED>;
    const Query& query;
    const Rings& rings;
    const int index;

    unsigned length[ROWS];
    unsigned edge[ROWS];               // the span up to the end of each row
    unsigned opposite[WINDOW + ROWS];  // opposite[WINDOW + r] is minus the span up to its start
    unsigned shortest[WINDOW];         // the least span of k + 1 rows that one more row could join
    unsigned longest;                  // the span of the longest row
    unsigned query_floor[ROWS], target_floor;
    unsigned gain[ROWS], row_sum[ROWS], corner;
    unsigned best;      // the greatest gain over its floor where a path may end
    unsigned too_deep;  // not 0 in a half that needs a longer group

    // `floor` is the gain in the table's first column, just above this member.
    __device__ void start(unsigned floor) {
        const int first = index * ROWS;
        unsigned ends[WINDOW + ROWS] = {};
        corner = W::splat(floor);
#pragma unroll
        for (int r = 1 - WINDOW; r < ROWS; r++) {
            const unsigned ticks = unsigned(first + r) < query.size ? query.lengths[first + r] : 0;
            opposite[WINDOW + r] = W::splat(-ends[WINDOW + r - 1]);
            ends[WINDOW + r] = ends[WINDOW + r - 1] + query.rate * ticks;
            if (r < 0) continue;
            length[r] = W::splat(ticks), edge[r] = W::splat(ends[WINDOW + r]);
            longest = max(longest, query.rate * ticks);
            if (MODE == LOCAL) floor += query.slope * ticks;
            gain[r] = query_floor[r] = W::splat(floor);
        }
#pragma unroll
        for (int k = 1; k <= WINDOW; k++) {
            shortest[k - 1] = NEVER;
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (length[r] && k <= first + r && k < query.max_group)
                    shortest[k - 1] = min(shortest[k - 1], ends[WINDOW + r] - ends[WINDOW + r - k]);
        }
    }

    // `weights` are those of each half's note against these rows.
    __device__ void advance(int step, int column, const Four* const* weights, unsigned ticks) {
        if (MODE != GLOBAL) target_floor += query.slope * ticks;
        unsigned above = target_floor, sum = 0;
        if (index > 0) {
            const Four& last = post_above(1, step, column).last;
            above = last.of[0], sum = last.of[1];
        }

        // Replacement, and the openings of groups that run across the row or down the column.
        // `linked` is the best gain plus a running sum: first the row's, then the column's.
        unsigned linked[ROWS], column_sum[ROWS];
        Four across[ROWS / 4];
        Post post;
#pragma unroll
        for (int r = 0; r < ROWS; r += 4) {
            const Four low = weights[0][r / 4], high = weights[PACKED][r / 4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const unsigned diagonal = r + i ? gain[r + i - 1] : corner;
                const unsigned overlap = W::least(length[r + i], ticks);
                const unsigned lower = W::half(overlap, 0);
                const unsigned cost = low.of[i] * lower + high.of[i] * (overlap - lower);
                across[r / 4].of[i] = diagonal + row_sum[r + i];
                post.openings[r / 4].of[i] = diagonal + sum;
                linked[r + i] = across[r / 4].of[i] + query.rate * overlap;
                row_sum[r + i] += cost;
                column_sum[r + i] = sum += cost;
            }
            rings.openings(rings.record(step), r) = across[r / 4];
        }
        corner = above;

        fragment(step, column, ticks, linked);
#pragma unroll
        for (int r = 0; r < ROWS; r++)  // or an insertion
            linked[r] = W::add_most(gain[r], row_sum[r], linked[r]) - row_sum[r] + column_sum[r];
        consolidate(step, column, query.rate * ticks, post, linked);

        unsigned peak = 0;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            above = W::most(linked[r] - column_sum[r], above);  // or a deletion
            if (MODE == LOCAL) {
                above = W::add_most(query_floor[r], target_floor, above);
                peak = W::most(above - query_floor[r], peak);
            }
            gain[r] = above;
        }
        post.last = {above, sum};
        rings.post(step, threadIdx.x) = post;
        if (!SHARED && query.size > LANES * ROWS && threadIdx.x + rings.depth >= LANES)
            rings.border(index, column) = post;
        best = W::most(best, (MODE == LOCAL ? peak : above) - target_floor);
    }

    // Links each row to groups of the latest columns, until a group is as long as the longest row.
    __device__ void fragment(int step, int column, unsigned ticks, unsigned* linked) {
        // A half whose target has ended wants no group.
        const unsigned wanted = W::least(ticks, W::splat(1)) * longest;
        const int reach = min(unsigned(column), query.max_group - 1);
        unsigned record = rings.record(step), span = rings.span(record) = query.rate * ticks;
#pragma unroll(SHARED ? WINDOW : 1)
        for (int k = 1; !SHARED || k < WINDOW; k++) {
            if (k > reach || W::least(span, wanted) == wanted) return;
            record = rings.before(record), span += rings.span(record);
#pragma unroll
            for (int r = 0; r < ROWS; r += 4) {
                const Four earlier = rings.openings(record, r);
#pragma unroll
                for (int i = r; i < r + 4; i++)
                    linked[i] = W::add_most(earlier.of[i - r], covered(i, 1, span), linked[i]);
            }
        }
        if (WINDOW <= reach) too_deep |= wanted - W::least(span, wanted);
    }

    // Links the column to groups of rows, until every group is as long as the column's note.
    __device__ void consolidate(int step, int column, unsigned span, const Post& own,
                                unsigned* linked) {
        const unsigned widest = max(W::half(span, 0), W::half(span, 1));
        Four upper[ROWS / 4] = {};  // Above the table, an opening of 0 never wins.
#pragma unroll
        for (int k = 1; k < WINDOW; k++) {
            if (shortest[k - 1] >= widest) return;
            if (k % 4 == 1 && index > 0)
                upper[(ROWS - k) / 4] = post_above(1, step, column).openings[(ROWS - k) / 4];
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                const int row = (ROWS + r - k) % ROWS;
                const unsigned opening = (r < k ? upper : own.openings)[row / 4].of[row % 4];
                linked[r] = W::add_most(opening, covered(r, k + 1, span), linked[r]);
            }
        }
        if (shortest[WINDOW - 1] >= widest) return;
        if (SHARED) too_deep |= span - W::least(span, W::splat(shortest[WINDOW - 1]));
#pragma unroll
        for (int r = 0; !SHARED && r < ROWS; r++) {
            const int row = index * ROWS + r, reach = min(unsigned(row), query.max_group - 1);
            unsigned group = covered(r, WINDOW, NEVER);
            for (int k = WINDOW; length[r] && k <= reach && group < span; k++) {
                const int members = (k - r + ROWS - 1) / ROWS, place = members * ROWS + r - k;
                const Post& post = post_above(members, step, column);
                group += query.rate * query.lengths[row - k];
                linked[r] =
                    max(post.openings[place / 4].of[place % 4] + min(group, span), linked[r]);
            }
        }
    }

    // The lesser of `span` and that of the `count` rows that end with row r.
    __device__ unsigned covered(int r, int count, unsigned span) const {
        return W::add_least(edge[r], opposite[WINDOW + r + 1 - count], span);
    }

    __device__ const Post& post_above(int members, int step, int column) const {
        if (!SHARED && members > threadIdx.x) return rings.border(index - members, column);
        return rings.post(step - members, threadIdx.x - members);
    }
};

// SHARED keeps the rings in shared memory, which limits a query to one strip and a group to WINDOW.
// It takes the trials of `by_size` that suit PACKED, and adds those that it cannot do to
// `rejected`. Otherwise each block has `words` of `scratch` for its rings, and it takes the
// rejected trials. `shares` blocks divide a row. The launch bounds ask for all the blocks that fit
// without spills.
template <int MODE, bool PACKED, bool SHARED>
__global__ void __launch_bounds__(LANES, SHARED&& MODE != LOCAL && DPX ? 4 : 3)
    align(long long shares, const unsigned char* rows, long long row_count,
          unsigned char* all_trials, int* counters, const int* by_size, int* rejected,
          const long long* query_starts, const long long* query_sizes, const short*,
          const int* query_lengths, const long long* query_totals, const long long* profile_starts,
          const int* __restrict__ profiles, const long long* target_starts,
          const long long* target_sizes, const unsigned short* __restrict__ target_codes,
          const unsigned* __restrict__ target_lengths, const long long* target_totals,
          const unsigned short* __restrict__ shifted, long long codes, long long rate,
          long long slope, long long max_group, int* scratch, long long words, long long records,
          long long posts, long long depth, long long columns) {
    static_assert(SHARED || !PACKED);
    using W = Words<PACKED>;
    extern __shared__ Four shared_rings[];
    __shared__ unsigned bests[LANES];
    __shared__ unsigned too_deeps[LANES];
    const Rings rings = SHARED ? Rings{shared_rings, WINDOW, 2}
                               : Rings{(Four*)(scratch + blockIdx.x * words), unsigned(records),
                                       unsigned(posts), int(depth), int(columns)};
    Trial* const trials = (Trial*)all_trials;

    for (unsigned job = blockIdx.x; job < row_count * shares; job += gridDim.x) {
        const int number = job / unsigned(shares);
        const Row& row = ((const Row*)rows)[number];
        const int list = row.first - ((const Row*)rows)->first;
        const int packed = counters[number * COUNTERS + SIZE_CLASSES - 1];
        const int* const slots = (SHARED ? by_size + (PACKED ? 0 : packed) : rejected) + list;
        const int count = !SHARED  ? counters[number * COUNTERS + REJECTED]
                          : PACKED ? packed
                                   : row.count - packed;

        const Query query{query_lengths + query_starts[row.query], int(query_sizes[row.query]),
                          unsigned(max_group), unsigned(rate), unsigned(slope)};
        const int members = (query.size - 1) / ROWS + 1, team_size = min(members, LANES);
        const int teams = LANES / team_size, team = threadIdx.x / team_size;
        const int member = threadIdx.x % team_size, strips = (members - 1) / LANES + 1;

        for (int task = job % unsigned(shares); task * teams * W::HALVES < count; task += shares) {
            const int place = team < teams ? (task * teams + team) * W::HALVES : count;
            unsigned note[W::HALVES], end[W::HALVES], recoding[W::HALVES], size = 0;
#pragma unroll
            for (int h = 0; h < W::HALVES; h++) {
                const Trial& trial = trials[slots[min(place + h, count - 1)]];
                note[h] = target_starts[trial.target], recoding[h] = trial.shift * codes;
                end[h] = note[h] + (place + h < count ? target_sizes[trial.target] : 0);
                size = max(size, end[h] - note[h]);
            }

            unsigned best = 0, too_deep = SHARED && strips > 1 ? NEVER : 0, floor = 0;
            for (int strip = 0, counted = 0; strip < (SHARED ? strips == 1 : strips); strip++) {
                Member<MODE, PACKED, SHARED> self{{}, query, rings, strip * LANES + member};
                for (; MODE == LOCAL && counted < min(self.index * ROWS, query.size); counted++)
                    floor += query.slope * query.lengths[counted];
                self.start(floor);
                const char* const profile =
                    (const char*)(profiles + profile_starts[number] + self.index * ROWS);
                const unsigned mine = self.index < members ? size : 0,
                               height = members * sizeof(Four) * (ROWS / 4);

                // Each note is fetched one step ahead, to hide the latency of its loads.
                unsigned code[W::HALVES] = {}, ticks;
                const auto fetch = [&](unsigned column) {
                    ticks = 0;
#pragma unroll
                    for (int h = 0; h < W::HALVES; h++) {
                        if (const unsigned at = note[h] + column; at < end[h]) {
                            code[h] = shifted[recoding[h] + target_codes[at]];
                            ticks += target_lengths[at] << 16 * h;
                        }
                    }
                };
                fetch(0);
                for (int step = 0; __syncthreads_or(step < int(mine ? member + mine : 0)); step++) {
                    const int column = step - member;
                    if (unsigned(column) >= mine) continue;
                    const Four* const weights[] = {
                        (const Four*)(profile + size_t(code[0]) * height),
                        (const Four*)(profile + size_t(code[PACKED]) * height)};
                    const unsigned now = ticks;
                    fetch(column + 1);
                    self.advance(step, column, weights, now);
                }
                best = W::most(best, self.best), too_deep |= self.too_deep;
            }

            // Gains only grow towards the table's last row, so the team's best serves every mode.
            bests[threadIdx.x] = best, too_deeps[threadIdx.x] = too_deep;
            __syncthreads();
            for (int other = 1; !member && place < count && other < team_size; other++) {
                best = W::most(best, bests[threadIdx.x + other]);
                too_deep |= too_deeps[threadIdx.x + other];
            }
            for (int h = 0; !member && h < W::HALVES && place + h < count; h++) {
                Trial& trial = trials[slots[place + h]];
                const int ticks =
                    query_totals[row.query] + (MODE == GLOBAL ? target_totals[trial.target] : 0);
                trial.score =
                    MODE == LOCAL ? W::half(best, h) : query.rate / 2 * ticks - W::half(best, h);
                if (W::half(too_deep, h))
                    rejected[list + atomicAdd(counters + number * COUNTERS + REJECTED, 1)] =
                        slots[place + h];
            }
            __syncthreads();
        }
    }
}
