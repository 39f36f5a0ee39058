"""The emulator computes what CUDA defines, and catches what it leaves undefined."""

import numpy as np
import pytest

from gpualign.backends.cuda import device, machine
from tests.emulator import emulated_device
from tests.emulator.host import KernelError

pytestmark = pytest.mark.emulated

SOURCE = """
__global__ void probe(long long which, int* out) {
    extern __shared__ int dynamic[];
    __shared__ int fixed[64];
    const int t = threadIdx.x;
    if (which == 0) out[t] = __shfl_up_sync(~0u, t, 1, 8) + 100 * __shfl_xor_sync(~0u, t, 4);
    if (which == 1) { fixed[t] = t; __syncthreads(); out[t] = fixed[63 - t]; }
    if (which == 2) out[t] = dynamic[t];
    if (which == 3) out[t + 1] = 0;
    if (which == 4) out[t - 1] = 0;
    if (which == 5) dynamic[t + 1] = 0;
    if (which == 6 && t % 2) __shfl_sync(~0u, t, 0);
    if (which == 7 && t % 2) __syncwarp();
    if (which == 7 && t % 2 == 0) __syncwarp();
    if (which == 8 && t < 32) __syncthreads();
    if (which == 9) out[t] = t + 0x7fffffff;
    if (which == 10) out[t] = __syncthreads_or(t == 40) + 2 * __syncthreads_or(t == 64);
    if (which == 11) out[t] = __viaddmax_u16x2(0x0001ffff, 0x00010003, t << 16);
}
"""


@pytest.fixture
def probe(tmp_path, monkeypatch):
    def run(which, dtype=np.int32):
        with emulated_device(), (gpu := machine.machine().devices[0]).activated():
            out = gpu.empty(64, dtype)
            gpu.launch("probe.cu", "probe", 2, 64, which, out, shared=256)
            return gpu.download(out).tolist()

    (tmp_path / "probe.cu").write_text(SOURCE)
    monkeypatch.setattr(device, "KERNELS", tmp_path)
    return run


def test_shuffles_and_barriers(probe):
    assert probe(0) == [t - (t % 8 > 0) + 100 * (t ^ 4) for t in range(64)]
    assert probe(1) == list(range(63, -1, -1))
    assert probe(10) == [1] * 64


def test_a_packed_sum_wraps_within_its_half(probe):
    assert probe(11) == [max(t, 2) << 16 | 2 for t in range(64)]


def test_unwritten_memory_is_poison(probe):
    assert set(probe(2)) == set(probe(-1)) == {0x5B5B5B5B}


@pytest.mark.parametrize(
    ("which", "problem"),
    [
        (3, "out of bounds"),
        (4, "out of bounds"),
        (5, "out of bounds"),
        (6, "divergent warp"),
        (7, "divergent warp"),
        (8, "divergent barrier"),
        (9, "undefined behaviour"),
    ],
)
def test_faults_are_caught_and_leave_the_emulator_working(probe, which, problem):
    with pytest.raises(KernelError, match=problem):
        probe(which)
    assert probe(1)[0] == 63


def test_argument_types_are_checked(probe):
    with pytest.raises(KernelError, match="wrong type"):
        probe(0, np.int64)
