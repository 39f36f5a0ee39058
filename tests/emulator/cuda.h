// The part of CUDA C++ that the kernels use, on top of the fibers of warp.h.
#include <cmath>

#include "warp.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

// Fibers take turns, so nothing comes between a read and its write.
inline int atomicAdd(int* address, int amount) { return (*address += amount) - amount; }
inline int atomicMax(int* address, int value) {
    return std::exchange(*address, max(*address, value));
}

// The SIMD and DPX intrinsics work on each 16-bit half alone.
#define HALVES(name, result)                                                                     \
    inline unsigned name(unsigned x, unsigned y, unsigned z = 0) {                               \
        const auto half = [](uint16_t a, uint16_t b, uint16_t c) -> unsigned { return result; }; \
        return half(x, y, z) | half(x >> 16, y >> 16, z >> 16) << 16;                            \
    }
HALVES(__vminu2, min(a, b))
HALVES(__vmaxu2, max(a, b))
HALVES(__viaddmin_u16x2, min(uint16_t(a + b), c))
HALVES(__viaddmax_u16x2, max(uint16_t(a + b), c))
inline unsigned __viaddmin_u32(unsigned a, unsigned b, unsigned c) { return min(a + b, c); }
inline unsigned __viaddmax_u32(unsigned a, unsigned b, unsigned c) { return max(a + b, c); }

inline int __syncthreads_or(bool vote, int line = __builtin_LINE()) {
    emulator::Fiber& self = emulator::fibers[threadIdx.x];
    self.line = line, self.value = vote;
    return emulator::wait(emulator::IN_BLOCK), self.result;
}

inline void __syncthreads(int line = __builtin_LINE()) { __syncthreads_or(false, line); }

inline void __syncwarp(unsigned mask = ~0u, int line = __builtin_LINE()) {
    emulator::meet(mask, line, 0, threadIdx.x % 32);
}

// `source` counts within the lane's group of `width`. Outside it, a lane keeps its own value.
#define SHUFFLE(name, source)                                                                 \
    template <class T>                                                                        \
    T name(unsigned mask, T value, int n, int width = 32, int line = __builtin_LINE()) {      \
        static_assert(std::is_arithmetic_v<T> && sizeof(T) >= 4);                             \
        const int lane = threadIdx.x % width, first = threadIdx.x % 32 - lane, from = source; \
        const bool outside = from < 0 || from >= width;                                       \
        return emulator::meet(mask, line, value, first + (outside ? lane : from));            \
    }
SHUFFLE(__shfl_sync, n&(width - 1))
SHUFFLE(__shfl_up_sync, lane - n)
SHUFFLE(__shfl_down_sync, lane + n)
SHUFFLE(__shfl_xor_sync, lane ^ n)
