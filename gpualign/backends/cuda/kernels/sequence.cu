// Mongeau & Sankoff (1990), sections 6 and 9, as an anti-diagonal wavefront.
//
// The table holds gains, G = k1 (A + B) - d, where A and B are the lengths of the query and the
// target so far. Insertion and deletion then add 0, and linking a note to a group adds
// 2 k1 min(note, group) less the interval costs. Those costs are kept as running sums, and a cell's
// "opening" is the gain before it plus the sum before it, so each group costs a min and an add-max.
//
// A team (sub-warp) aligns one pair. Each member lane keeps ROWS query notes in registers and
// processes one target note per step, one step behind the member above. A query too long for a
// warp is processed in strips. A block is one warp, and all its teams have the same query.

constexpr int GLOBAL = 0, WITHIN = 1, LOCAL = 2;
constexpr int WARP = 32;
constexpr int WINDOW = 8;     // the longest group that shared memory has room for
constexpr int TOO_DEEP = -1;  // the score of a pair that needs a longer one
constexpr int NEVER = 0x7fffffff;
constexpr unsigned ALL_LANES = ~0u;

// Consecutive pairs with one query, which are the tasks from `first_task` on. See plan.py.
struct Run {
    int first_task, first_pair, pairs, query, team_size;
};

struct Notes {
    const short* codes;
    const int* lengths;
    int size;
};

struct Costs {
    const int* weights;
    const short* shifted;
    int shift_row, codes, max_group;
    int rate;   // 2 k1: the gain of each linked tick
    int slope;  // k1 - k2: the gain of each tick outside the aligned stretch, which sets a floor

    __device__ int shift(unsigned code) const { return __ldg(shifted + (shift_row + code)); }
};

// The two ring buffers that hold a warp's latest steps. Their sizes are powers of two.
template <int ROWS, bool SHARED>
struct Rings {
    // A post is a member's output to those below: ROWS openings, its last gain and its last sum.
    static constexpr int LAST_GAIN = ROWS * WARP, LAST_SUM = LAST_GAIN + WARP;
    static constexpr int POST = LAST_SUM + WARP, RECORD = ROWS * WARP;

    int* memory;
    unsigned records, posts;
    int steps, first_lane;

    // This lane's fragmentation openings at a step, four rows to an int4.
    __device__ int4* record(int step) const {
        return (int4*)(memory + (step & (records - 1)) * RECORD) + threadIdx.x;
    }

    // Member numbers continue across strips. The slot is the step at which the column was done.
    __device__ int* post(unsigned member, int column) const {
        const unsigned lane = SHARED ? member : member % WARP, strip = SHARED ? 0 : member / WARP;
        const size_t slot = (strip * steps + lane + column) & (posts - 1);
        return memory + records * RECORD + slot * POST + first_lane + lane;
    }
};

// ROWS rows of one pair's table. Rows past the query's end are notes of length 0, which repeat the
// last row. A span is a length times 2 k1.
template <int ROWS, int MODE, bool SHARED>
struct Member {
    const Costs& costs;
    const Rings<ROWS, SHARED>& rings;
    const Notes &query, &target;
    const int index;

    int length[ROWS];
    unsigned weight_row[ROWS];
    int edge[WINDOW + ROWS];  // edge[WINDOW + r] is the span up to the end of row r
    int shortest[WINDOW];     // the least span of k + 1 rows that one more row could join
    int longest;              // the span of the longest row
    int query_floor[ROWS], target_floor;
    int gain[ROWS], row_sum[ROWS], corner;
    int best;                 // the greatest gain over its floor at any cell that may end a path
    int too_deep;

    // `floor` is the gain in the table's first column, just above this member.
    __device__ void start(int floor) {
        const int first = index * ROWS;
        corner = floor;
#pragma unroll
        for (int r = 1 - WINDOW; r < ROWS; r++) {
            const bool real = 0 <= first + r && first + r < query.size;
            const int ticks = real ? query.lengths[first + r] : 0;
            edge[WINDOW + r] = edge[WINDOW + r - 1] + costs.rate * ticks;
            if (r < 0) continue;
            length[r] = ticks;
            weight_row[r] = real ? query.codes[first + r] * costs.codes : 0;
            longest = max(longest, costs.rate * ticks);
            if (MODE == LOCAL) floor += costs.slope * ticks;
            gain[r] = query_floor[r] = floor;
        }
#pragma unroll
        for (int k = 1; k <= WINDOW; k++) {
            shortest[k - 1] = NEVER;
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (length[r] && k <= first + r && k < costs.max_group)
                    shortest[k - 1] = min(shortest[k - 1], span_of(r, k));
        }
    }

    // The span of the `count` rows that end with row r.
    __device__ int span_of(int r, int count) const {
        return edge[WINDOW + r] - edge[WINDOW + r - count];
    }

    __device__ void advance(int step, int column, unsigned code, int ticks) {
        if (MODE == WITHIN || MODE == LOCAL) target_floor += costs.slope * ticks;
        int above = target_floor, sum = 0;
        if (index > 0) {
            const int* post = rings.post(index - 1, column);
            above = post[rings.LAST_GAIN], sum = post[rings.LAST_SUM];
        }

        // Replacement, and the openings of groups that run across the row or down the column.
        // `linked` is the best gain plus a running sum: first the row's, then the column's.
        int linked[ROWS], across[ROWS], down[ROWS], column_sum[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const int diagonal = r ? gain[r - 1] : corner;
            const int overlap = min(length[r], ticks);
            const int weight = __ldg(costs.weights + (weight_row[r] + code));
            across[r] = diagonal + row_sum[r];
            down[r] = diagonal + sum;
            linked[r] = across[r] + costs.rate * overlap;
            row_sum[r] += weight * overlap;
            column_sum[r] = sum += weight * overlap;
        }
        corner = above;

        fragment(step, column, costs.rate * ticks, across, linked);
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            linked[r] = max(linked[r] - row_sum[r], gain[r]) + column_sum[r];  // or an insertion
        consolidate(column, costs.rate * ticks, down, linked);

        int* post = rings.post(index, column);
        int peak = 0;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            above = max(linked[r] - column_sum[r], above);  // or a deletion
            if (MODE == LOCAL) {
                above = max(query_floor[r] + target_floor, above);
                peak = max(above - query_floor[r], peak);
            }
            gain[r] = above;
            post[r * WARP] = down[r];
        }
        post[rings.LAST_GAIN] = above, post[rings.LAST_SUM] = sum;
        best = max(best, (MODE == LOCAL ? peak : above) - target_floor);
    }

    // Links each row to groups of the latest columns, until a group is as long as the longest row.
    __device__ void fragment(int step, int column, int span, const int* opening, int* linked) {
#pragma unroll
        for (int r = 0; r < ROWS; r += 4)
            rings.record(step)[r / 4 * WARP] =
                int4{opening[r], opening[r + 1], opening[r + 2], opening[r + 3]};

        const int reach = min(column, costs.max_group - 1);
#pragma unroll(SHARED ? WINDOW : 1)
        for (int k = 1; k < (SHARED ? WINDOW : NEVER); k++) {
            if (k > reach || span >= longest) return;
            span += costs.rate * __ldg(target.lengths + column - k);
#pragma unroll
            for (int r = 0; r < ROWS; r += 4) {
                const int4 four = rings.record(step - k)[r / 4 * WARP];
                const int earlier[] = {four.x, four.y, four.z, four.w};
#pragma unroll
                for (int i = r; i < r + 4; i++)
                    linked[i] = max(earlier[i - r] + min(span_of(i, 1), span), linked[i]);
            }
        }
        too_deep |= WINDOW <= reach && span < longest;
    }

    // Links the column to groups of rows, until every group is as long as the column's note.
    __device__ void consolidate(int column, int span, const int* opening, int* linked) {
        int window[WINDOW + ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) window[WINDOW + r] = opening[r];
#pragma unroll
        for (int k = 1; k < WINDOW; k++) {
            if (shortest[k - 1] >= span) return;
            window[WINDOW - k] = opening_above(k, column);
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                linked[r] = max(window[WINDOW + r - k] + min(span_of(r, k + 1), span), linked[r]);
        }
        if (shortest[WINDOW - 1] >= span) return;
        too_deep |= SHARED;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const int row = index * ROWS + r, reach = min(row, costs.max_group - 1);
            int group = span_of(r, WINDOW);
            for (int k = WINDOW; !SHARED && length[r] && k <= reach && group < span; k++) {
                group += costs.rate * query.lengths[row - k];
                linked[r] = max(opening_above(k - r, column) + min(group, span), linked[r]);
            }
        }
    }

    // The consolidation opening `rows` above this member's first. Above the table, 0 never wins.
    __device__ int opening_above(int rows, int column) const {
        const int members = (rows + ROWS - 1) / ROWS;
        if (members > index) return 0;
        return rings.post(index - members, column)[(members * ROWS - rows) * WARP];
    }
};

__device__ Run run_of(int task, const Run* runs, int count) {
    while (count > 1) {
        const int half = count / 2;
        if (runs[half].first_task <= task) runs += half;
        count -= half;
    }
    return *runs;
}

// The greatest value in each team, for its last member.
__device__ int team_max(int value, int member) {
    for (int distance = 1; distance < WARP; distance *= 2) {
        const int other = __shfl_up_sync(ALL_LANES, value, distance);
        if (member >= distance) value = max(value, other);
    }
    return value;
}

// SHARED keeps the rings in shared memory, which limits a pair to one strip and a group to WINDOW.
// Otherwise each block has rings of `records` and `posts` in `scratch`, and there is no limit.
// The launch bounds ask for as many warps per SM as fit without spilling registers.
template <int ROWS, int MODE, bool SHARED>
__global__ void __launch_bounds__(WARP, SHARED && ROWS <= 8 ? 12 : 8) align(
    const long long* query_starts, const short* query_codes, const int* query_lengths,
    const long long* query_totals, const long long* target_starts, const short* target_codes,
    const int* target_lengths, const long long* target_totals, const int* weights,
    const short* shifted, int codes, int rate, int slope, int max_group, const int* targets,
    const unsigned char* shifts, int* scores, const int* runs, int run_count, int tasks,
    int* scratch, int records, int posts) {
    static_assert(ROWS % 4 == 0 && (SHARED || ROWS <= WINDOW));
    using Memory = Rings<ROWS, SHARED>;
    if constexpr (SHARED) {
        constexpr int POSTS = ROWS < WINDOW ? 4 : 2;
        __shared__ int4 memory[(WINDOW * Memory::RECORD + POSTS * Memory::POST) / 4];
        scratch = (int*)memory, records = WINDOW, posts = POSTS;
    } else {
        scratch += blockIdx.x * (size_t(records) * Memory::RECORD + size_t(posts) * Memory::POST);
    }

    for (int task = blockIdx.x; task < tasks; task += gridDim.x) {
        const Run run = run_of(task, (const Run*)runs, run_count);
        const int teams = WARP / run.team_size, team = threadIdx.x / run.team_size;
        const int member = threadIdx.x % run.team_size;
        const int place = (task - run.first_task) * teams + team;
        const bool busy = team < teams && place < run.pairs;
        const int pair = run.first_pair + (busy ? place : 0);

        const int other = targets[pair];
        const long long q = query_starts[run.query], t = target_starts[other];
        const int m = query_starts[run.query + 1] - q, n = target_starts[other + 1] - t;
        const Notes query{query_codes + q, query_lengths + q, m};
        const Notes target{target_codes + t, target_lengths + t, busy ? n : 0};
        const Costs costs{weights, shifted, shifts[pair] * codes, codes, max_group, rate, slope};
        const int columns = __shfl_sync(ALL_LANES, team_max(target.size, threadIdx.x), WARP - 1);
        const Memory rings{scratch, unsigned(records), unsigned(posts),
                           columns + run.team_size - 1, team * run.team_size};

        const int strips = (m - 1) / (WARP * ROWS) + 1;
        int best = 0, too_deep = SHARED && strips > 1, floor = 0, counted = 0;
        for (int strip = 0; strip < (SHARED ? strips == 1 : strips); strip++) {
            Member<ROWS, MODE, SHARED> self{costs, rings, query, target, strip * WARP + member};
            for (; MODE == LOCAL && counted < min(self.index * ROWS, m); counted++)
                floor += slope * query.lengths[counted];
            self.start(floor);

            // Each note is prefetched one step ahead, to hide the load latency.
            int code = costs.shift(target.codes[0]), ticks = target.lengths[0];
            for (int step = 0; step < rings.steps; step++) {
                const int column = step - member;
                if (unsigned(column) < unsigned(target.size)) {
                    const unsigned next = min(column + 1, target.size - 1);
                    const int next_code = __ldg(target.codes + next);
                    const int next_ticks = __ldg(target.lengths + next);
                    self.advance(step, column, code, ticks);
                    code = costs.shift(next_code), ticks = next_ticks;
                }
                __syncwarp();
            }
            best = max(best, self.best), too_deep |= self.too_deep;
        }

        // Gains only grow towards the table's last row, so the team's best serves every mode.
        best = team_max(best, member), too_deep = team_max(too_deep, member);
        if (busy && member == run.team_size - 1) {
            const int ticks = query_totals[run.query] + (MODE == GLOBAL ? target_totals[other] : 0);
            scores[pair] = too_deep ? TOO_DEEP : MODE == LOCAL ? best : rate / 2 * ticks - best;
        }
    }
}
