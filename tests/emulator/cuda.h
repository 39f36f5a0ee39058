// The part of CUDA C++ that the kernels use, on top of the fibers of warp.h.
#include "warp.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))

struct alignas(16) int4 { int x, y, z, w; };

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> T __ldg(const T* address) { return *address; }

inline void __syncthreads(int line = __builtin_LINE()) {
    emulator::fibers[threadIdx.x].line = line;
    emulator::wait(emulator::IN_BLOCK);
}

inline void __syncwarp(unsigned mask = ~0u, int line = __builtin_LINE()) {
    emulator::meet(mask, line, 0, threadIdx.x % 32);
}

// `source` counts within the lane's group of `width`. Outside it, a lane keeps its own value.
#define SHUFFLE(name, source)                                                                  \
    template <class T>                                                                         \
    T name(unsigned mask, T value, int n, int width = 32, int line = __builtin_LINE()) {       \
        static_assert(std::is_arithmetic_v<T> && sizeof(T) >= 4);                              \
        const int lane = threadIdx.x % width, first = threadIdx.x % 32 - lane, from = source;  \
        const bool outside = from < 0 || from >= width;                                        \
        return emulator::meet(mask, line, value, first + (outside ? lane : from));             \
    }
SHUFFLE(__shfl_sync, n & (width - 1))
SHUFFLE(__shfl_up_sync, lane - n)
SHUFFLE(__shfl_down_sync, lane + n)
SHUFFLE(__shfl_xor_sync, lane ^ n)
