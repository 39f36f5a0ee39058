"""A portable loop means the same on the host and in CUDA C++, or is refused."""

from math import sqrt
from typing import NamedTuple

import numpy as np
import pytest

from gpualign.backends.cuda.translate import kernel_source
from gpualign.backends.portable import along, each_row, fetch_add, local_ints, portable, raise_to
from gpualign.backends.trials import parts_of, rows_of

RESULTS = 6
ROWS = rows_of(np.repeat([0, 1, 2], [1, 300, 7]))


class Inputs(NamedTuple):
    small: np.ndarray
    table: np.ndarray
    scale: float


@portable
def _divided(a: int, b: int) -> tuple[int, int]:
    return a // b, a % b


@portable
def _arithmetic(rows, inputs, results, counters) -> None:
    powers = local_ints(2)
    for number in each_row(rows):
        row, powers[0], powers[1] = rows[number], 1 << 40, -3
        for place in along(row["count"]):
            x, out = (
                int(inputs.small[row["first"] + place]),
                results[RESULTS * (row["first"] + place) :],
            )
            quotient, remainder = _divided(x, 7)
            quotient, remainder = remainder, quotient
            out[0], out[1] = quotient - 100 * remainder, x * int(powers[x & 1]) >> 1
            out[2] = x / 3 * inputs.scale + sqrt(float(abs(x)))
            out[3] = -5 < x <= 9 and not x % 2
            out[4] = min(x, 2.5, inputs.table[number][1]) if x else np.uint8(x + 255)
            out[5] = int(x / 2)
            fetch_add(counters, 0, x)
            raise_to(counters, 1, x)


def test_arithmetic_is_pythons(backend):
    small = np.random.default_rng(0).integers(-127, 128, 308, dtype=np.int8)
    inputs = Inputs(small, np.array([[0, 9], [0, 1], [0, -4]], np.int16), 0.1)

    def run(processor):
        arrays = processor.empty(RESULTS * 308, float), processor.zeros(2, np.int32)
        processor.run(_arithmetic, ROWS, inputs, *arrays)
        return [processor.download(array).tolist() for array in arrays]

    results, counters = np.empty(RESULTS * 308), np.zeros(2, np.int32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(globals(), "local_ints", lambda size: [0] * size)
        patch.setitem(globals(), "each_row", each_row.py_func)
        _arithmetic.py_func(ROWS, inputs, results, counters)
    assert backend.with_processor(run) == [results.tolist(), counters.tolist()]


def test_other_python_is_refused():
    def comprehension(rows):
        rows[0] = [number for number in rows]  # noqa: C416

    def reused_name(rows):
        for rows in range(3):  # noqa: B007
            pass

    for loop in comprehension, reused_name:
        with pytest.raises(SyntaxError, match="not portable"):
            kernel_source(loop, (ROWS,))


@pytest.mark.parametrize("budget", [1, 20, 599, 10**6])
def test_parts_cover_each_slot_once(budget):
    parts = list(parts_of(ROWS, np.array([5, 2, 30]), budget))
    slots = [row["first"] + n for rows, _ in parts for row in rows for n in range(row["count"])]
    assert slots == list(range(308))
    assert sum(cost for _, cost in parts) == 815
    assert max(cost for _, cost in parts) <= max(2 * budget, 30)
