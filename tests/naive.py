"""Mongeau–Sankoff as printed, with no windows and no shared code: the twin of every fast path."""


def naive_table(a, b, costs, used=()):
    """Notes are (code, length). For `local`, the table holds minus the quality."""
    local = costs.mode == "local"
    reward = costs.k2 * local

    def cost(xs, ys):
        interval = sum(int(costs.weights[p, q]) * min(x, y) for p, x in xs for q, y in ys)
        x, y = sum(length for _, length in xs), sum(length for _, length in ys)
        return interval + costs.k1 * abs(x - y) - reward * (x + y)

    def is_free(i, j, up, back):
        cells = ((i - x, j - y) for x in range(max(up, 1)) for y in range(max(back, 1)))
        return not used or used.isdisjoint(cells)

    longest = min(costs.max_group or len(a + b), max(len(a), len(b)))
    moves = [(1, 0), (0, 1)] + [m for k in range(1, longest + 1) for m in ((1, k), (k, 1))]
    d = {}
    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            options = [
                d[i - up, j - back] + cost(a[i - up : i], b[j - back : j])
                for up, back in moves
                if up <= i and back <= j and is_free(i, j, up, back)
            ]
            may_start = local or (i == 0 and (j == 0 or costs.mode == "within"))
            d[i, j] = min(options + [0] * may_start)
    return d


def naive_score(a, b, costs, used=()):
    d = naive_table(a, b, costs, used)
    if costs.mode == "local":
        return -min(d.values())
    ends = range(len(b) + 1) if costs.mode == "within" else [len(b)]
    return min(d[len(a), j] for j in ends)
