// The part of CUDA C++ that the kernels use, on top of the fibers of warp.h.
#include "warp.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))

struct alignas(8) int2 { int x, y; };
struct alignas(16) int4 { int x, y, z, w; };
struct alignas(16) uint4 { unsigned x, y, z, w; };

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> T __ldg(const T* address) { return *address; }
template <class T> T atomicAdd(T* address, T n) { return std::exchange(*address, *address + n); }

inline void __syncthreads(int line = __builtin_LINE()) {
    emulator::fibers[threadIdx.x].line = line;
    emulator::wait(emulator::IN_BLOCK);
}

inline void __syncwarp(unsigned mask = ~0u, int line = __builtin_LINE()) {
    emulator::meet(mask, line, 0, threadIdx.x % 32);
}

inline unsigned __ballot_sync(unsigned mask, bool vote, int line = __builtin_LINE()) {
    auto fold = [](uint64_t sum, uint64_t vote, int lane) { return sum | vote << lane; };
    return emulator::meet(mask, line, vote, threadIdx.x % 32, fold);
}

inline bool __any_sync(unsigned mask, bool vote, int line = __builtin_LINE()) {
    return __ballot_sync(mask, vote, line);
}

// `source` counts from the start of the lane's own group of `width`; outside it, a lane keeps its own.
#define SHUFFLE(name, source)                                                                  \
    template <class T>                                                                         \
    T name(unsigned mask, T value, int n, int width = 32, int line = __builtin_LINE()) {       \
        static_assert(std::is_arithmetic_v<T> && sizeof(T) >= 4);                              \
        const int lane = threadIdx.x % width, first = threadIdx.x % 32 - lane, from = source;  \
        return emulator::meet(mask, line, value, first + (from < 0 || from >= width ? lane : from)); \
    }
SHUFFLE(__shfl_sync, n & (width - 1))
SHUFFLE(__shfl_up_sync, lane - n)
SHUFFLE(__shfl_down_sync, lane + n)
SHUFFLE(__shfl_xor_sync, lane ^ n)

// Two 16-bit values in a register. Sums wrap, as they do on the device.
#define HALVES(name, type, result)                                  \
    inline unsigned name(unsigned x, unsigned y) {                  \
        auto half = [](type a, type b) { return uint16_t(result); }; \
        return half(x, y) | unsigned(half(x >> 16, y >> 16)) << 16; \
    }
HALVES(__vadd2, uint16_t, a + b)
HALVES(__vsub2, uint16_t, a - b)
HALVES(__vmins2, int16_t, min(a, b))
HALVES(__vmaxs2, int16_t, max(a, b))
HALVES(__vminu2, uint16_t, min(a, b))
HALVES(__vmaxu2, uint16_t, max(a, b))
