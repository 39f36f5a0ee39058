// What translated Python needs: see translate.py and gpualign/backends/portable.py.

using Int = long long;

// Every number that is read becomes 64 bits wide, as in Numba. Anything else passes through.
template <class T> __device__ T wide(T&& value) { return value; }
__device__ inline Int wide(bool value) { return value; }
__device__ inline Int wide(signed char value) { return value; }
__device__ inline Int wide(unsigned char value) { return value; }
__device__ inline Int wide(short value) { return value; }
__device__ inline Int wide(int value) { return value; }
__device__ inline Int wide(Int value) { return value; }
__device__ inline double wide(double value) { return value; }

template <class First, class Rest> struct Tuple {
    First first;
    Rest rest;
};
template <class Last> __device__ Last pack(Last last) { return last; }
template <class First, class... Rest> __device__ auto pack(First first, Rest... rest) {
    return Tuple<First, decltype(pack(rest...))>{first, pack(rest...)};
}

template <class A, class B> __device__ auto lesser(A a, B b) { return b < a ? b : a; }
template <class A, class B> __device__ auto greater(A a, B b) { return b > a ? b : a; }
template <class T> __device__ T magnitude(T value) { return value < 0 ? -value : value; }

// Python rounds a quotient down. The divisor is positive.
__device__ inline Int floor_mod(Int a, Int b) { return a % b + (a % b < 0 ? b : 0); }
__device__ inline Int floor_div(Int a, Int b) { return a / b - (a % b < 0); }

__device__ inline Int fetch_add(int* counters, Int index, Int amount) {
    return atomicAdd(counters + index, int(amount));
}
__device__ inline void raise_to(int* maxima, Int index, Int value) {
    atomicMax(maxima + index, int(value));
}
