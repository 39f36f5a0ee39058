// Runs a CUDA kernel as host C++: one block at a time, each thread a fiber that runs until it has
// to wait for others. Whatever CUDA leaves undefined is an error here, or reads as poison.
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <type_traits>
#include <utility>

struct uint3 { unsigned x, y, z; };
static uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

namespace emulator {

constexpr int POISON = 0x5b, MOST_THREADS = 1024;
constexpr size_t GUARD = 1 << 16, STACK = 1 << 16;

// Poisoned bytes that end at an unmapped page, and have another a little before them.
struct Guarded {
    size_t size, padded;
    char *mapping, *data;
    explicit Guarded(size_t size) : size(size), padded((size + GUARD - 1) / GUARD * GUARD) {
        mapping = (char*)mmap(0, padded + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(mapping + GUARD, padded, PROT_READ | PROT_WRITE);
        memset(mapping + GUARD, POISON, padded);
        data = mapping + GUARD + padded - size;
    }
    ~Guarded() { munmap(mapping, padded + 2 * GUARD); }
};

enum State { READY, IN_WARP, IN_BLOCK, DONE };

struct Fiber {
    jmp_buf resume;
    bool started;
    State state;
    unsigned mask;
    int line, source;
    uint64_t value, result;
};

static Fiber fibers[MOST_THREADS];
static jmp_buf scheduler;
static sigjmp_buf failure;
static char message[200];
static void (*body)();
static size_t dynamic_bytes;
static std::map<int, Guarded> shared_arrays;

[[noreturn]] static void fail(const char* what, int line = 0) {
    int used = snprintf(message, 150, "%s in block %u, thread %u", what, blockIdx.x, threadIdx.x);
    if (line) snprintf(message + used, 50, ", line %d", line);
    siglongjmp(failure, 1);
}

// _setjmp and _longjmp switch fibers with no system call; ucontext only makes their stacks.
__attribute__((noinline)) static void wait(State state) {
    Fiber& self = fibers[threadIdx.x];
    self.state = state;
    if (!_setjmp(self.resume)) _longjmp(scheduler, 1);
}

__attribute__((noinline)) static void run(unsigned thread) {
    Fiber& fiber = fibers[threadIdx.x = thread];
    if (_setjmp(scheduler)) return;
    if (fiber.started) _longjmp(fiber.resume, 1);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = (new Guarded(STACK))->data, .ss_size = STACK};
    makecontext(&context, [] { for (;;) body(), wait(DONE); }, 0);
    fiber.started = true;
    setcontext(&context);
}

// Meets the lanes of `mask` at one source line. Returns the value of lane `source`.
static uint64_t meet(unsigned mask, int line, uint64_t value, int source) {
    Fiber &self = fibers[threadIdx.x], *warp = fibers + threadIdx.x / 32 * 32;
    if (!(mask >> threadIdx.x % 32 & 1)) fail("a lane is missing from its own mask", line);
    if (!(mask >> source & 1)) fail("shuffle from a lane outside the mask", line);
    self.mask = mask, self.line = line, self.value = value, self.source = source;
    self.state = IN_WARP;
    bool last = true;
    for (int lane = 0; lane < 32 && last; lane++)
        last = !(mask >> lane & 1) || (warp[lane].state == IN_WARP && warp[lane].mask == mask);
    if (!last) return wait(IN_WARP), self.result;

    for (int lane = 0; lane < 32; lane++) {
        if (!(mask >> lane & 1)) continue;
        if (warp[lane].line != line) fail("divergent warp operation", line);
        warp[lane].result = warp[warp[lane].source].value;
        warp[lane].state = READY;
    }
    return wait(READY), self.result;
}

// Blocks take their threads up and down in turn, so that a missing barrier changes the result.
static void run_block() {
    static unsigned blocks_run;
    const unsigned threads = blockDim.x, downwards = blocks_run++ % 2;
    for (auto& [line, array] : shared_arrays) memset(array.data, POISON, array.size);
    for (unsigned t = 0; t < MOST_THREADS; t++) fibers[t].state = t < threads ? READY : DONE;
    for (;;) {
        bool moved = false;
        for (unsigned n = 0; n < threads; n++)
            if (unsigned t = downwards ? threads - 1 - n : n; fibers[t].state == READY)
                run(t), moved = true;
        if (moved) continue;
        for (unsigned t = 0; t < threads; t++) {
            threadIdx.x = t;
            if (fibers[t].state == IN_WARP) fail("divergent warp operation", fibers[t].line);
            if (fibers[t].state != fibers[0].state || fibers[t].line != fibers[0].line)
                if (fibers[t].state != DONE || fibers[0].state != DONE) fail("divergent barrier");
        }
        if (fibers[0].state == DONE) return;
        uint64_t votes = 0;
        for (unsigned t = 0; t < threads; t++) votes |= fibers[t].value;
        for (unsigned t = 0; t < threads; t++) fibers[t].state = READY, fibers[t].result = votes;
    }
}

// What `__shared__` declarations are rewritten to. Line 0 is the dynamic array.
template <class T>
T* shared(int line = 0) {
    return (T*)shared_arrays.try_emplace(line, line ? sizeof(T) : dynamic_bytes).first->second.data;
}

// A scalar, or an array with its item size negated.
struct Argument { void* data; long size; };

template <class T>
T unpack(Argument argument) {
    if constexpr (std::is_pointer_v<T>) {
        if (-argument.size != sizeof(*T())) fail("an array argument of the wrong type");
        return (T)argument.data;
    } else {
        if (argument.size != sizeof(T)) fail("a scalar argument of the wrong type");
        return *(T*)argument.data;
    }
}

struct Launch { unsigned blocks, threads, shared, count; Argument* arguments; };

template <class... T, size_t... I>
void call(void (*kernel)(T...), const Launch& launch, std::index_sequence<I...>) {
    if (launch.count != sizeof...(T)) fail("the wrong number of arguments");
    kernel(unpack<T>(launch.arguments[I])...);
}

// Returns what went wrong, or null.
template <class... T>
const char* launch(void (*kernel)(T...), const Launch* request) {
    static void (*current)(T...);
    static const Launch* launch;
    current = kernel, launch = request;
    body = [] { call(current, *launch, std::index_sequence_for<T...>()); };
    gridDim = {launch->blocks, 1, 1}, blockDim = {launch->threads, 1, 1};
    dynamic_bytes = launch->shared;
    message[0] = 0;

    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};
    struct sigaction handler = {}, before[5];
    handler.sa_handler = [](int signal) {
        bool memory = signal == SIGSEGV || signal == SIGBUS;
        fail(memory ? "access out of bounds" : "undefined behaviour (overflow, index, alignment)");
    };
    for (int n = 0; n < 5; n++) sigaction(signals[n], &handler, before + n);
    if (!sigsetjmp(failure, 1))
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) run_block();
    else
        for (Fiber& fiber : fibers) fiber.started = false;
    for (int n = 0; n < 5; n++) sigaction(signals[n], before + n, nullptr);
    shared_arrays.clear();
    return message[0] ? message : nullptr;
}

}  // namespace emulator
