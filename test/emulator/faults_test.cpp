// Kernels with a fault that a GPU may hide, each beside its mended form. The interpreter must stop
// at the fault, or give a wrong result.
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "ops/backend/device.hpp"
#include "ops/core/device_buffer.hpp"
#include "test/emulator/memory.hpp"

namespace ops::emulator {
namespace {

using Words = std::vector<std::uint32_t>;
constexpr unsigned threads = 256;

/// Runs one block on a word for each thread, which starts as the thread's index.
template <class... Arguments>
Words run(void (*kernel)(std::uint32_t*, Arguments...), Arguments... arguments) {
    Words words(threads);
    std::iota(words.begin(), words.end(), 0);
    const DeviceBuffer<std::uint32_t> buffer(words);
    kernel<<<1, threads>>>(buffer.data(), arguments...);
    return buffer.to_host();
}

/// Gives each thread the sum of all words.
__global__ void block_sum(std::uint32_t* words, int lanes) {
    __shared__ std::uint32_t total;
    std::uint32_t sum = words[threadIdx.x];
    for (int step = lanes / 2; step > 0; step /= 2) sum += __shfl_xor(sum, step);
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    if (__lane_id() == 0) atomicAdd(&total, sum);
    __syncthreads();
    words[threadIdx.x] = total;
}

TEST(Interpreter, ShowsAWrongWaveSize) {
    detail::DeviceProperties device;
    throw_on_error(detail::describe_device(device, 0));
    const int lanes = device.architecture.starts_with("gfx9") ? 64 : 32;
    const Words right(threads, threads * (threads - 1) / 2);
    EXPECT_EQ(run(block_sum, lanes), right);
    EXPECT_NE(run(block_sum, lanes == 64 ? 32 : 64), right);
}

/// Moves each word to the next wave of 64, through LDS, some times over.
__global__ void rotate(std::uint32_t* words, int times, bool waits_to_read, bool waits_to_write) {
    __shared__ volatile std::uint32_t exchange[threads];
    std::uint32_t word = words[threadIdx.x];
    for (int time = 0; time < times; ++time) {
        exchange[threadIdx.x] = word;
        if (waits_to_read) __syncthreads();
        word = exchange[(threadIdx.x + 64) % threads];
        if (waits_to_write) __syncthreads();
    }
    words[threadIdx.x] = word;
}

TEST(Interpreter, ShowsAMissingBarrier) {
    Words right(threads);
    std::iota(right.begin(), right.end(), 0);
    EXPECT_EQ(run(rotate, 8, true, true), right);
    EXPECT_NE(run(rotate, 8, false, true), right);
    EXPECT_NE(run(rotate, 8, true, false), right);
}

__global__ void write_at(std::uint32_t* words, int offset) {
    words[static_cast<int>(threadIdx.x) + offset] = 1;
}

__global__ void read_at(std::uint32_t* words, int offset) {
    words[threadIdx.x] = words[static_cast<int>(threadIdx.x) + offset];
}

__global__ void read_lds_at(std::uint32_t* words, int offset) {
    __shared__ volatile std::uint32_t shared[threads];
    words[threadIdx.x] = shared[static_cast<int>(threadIdx.x) + offset];
}

TEST(InterpreterDeathTest, StopsAtAnOverrun) {
    EXPECT_EQ(run(write_at, 0), Words(threads, 1));
    EXPECT_DEATH(run(write_at, 1),
                 "4 bytes at offset 1024 overrun an allocation of 1024.*write_at");
    EXPECT_DEATH(run(read_at, 1), "overrun an allocation.*read_at");
    EXPECT_DEATH(run(read_at, -1), "is in no allocation");
    EXPECT_DEATH(run(read_lds_at, 1), "overrun an LDS of 1024");
}

TEST(InterpreterDeathTest, StopsAtMemoryThatIsNotTheDevices) {
    const auto write = [](std::uint32_t* words) { write_at<<<1, threads>>>(words, 0); };
    std::uint32_t* const freed = DeviceBuffer<std::uint32_t>(threads).data();
    EXPECT_DEATH(write(freed), "is in no allocation");
    EXPECT_DEATH(write(Words(threads).data()), "is in no allocation");
}

__global__ void read_unwritten_register(std::uint32_t* words) {
    asm volatile("v_mov_b32 %0, v20" : "=v"(words[threadIdx.x]) : : "v20");
}

TEST(Interpreter, PoisonsWhatWasNotWritten) {
    const Words poisoned(threads, poison);
    EXPECT_EQ(run(read_unwritten_register), poisoned);
    EXPECT_EQ(run(read_lds_at, 0), poisoned);
    EXPECT_EQ(DeviceBuffer<std::uint32_t>(threads).to_host(), poisoned);
}

/// Doubles the words, which it loads behind the compiler's back.
__global__ void double_words(std::uint32_t* words, bool waits) {
    std::uint32_t word = 0;
    asm volatile("global_load_dword %0, %1, off" : "=v"(word) : "v"(&words[threadIdx.x]));
    if (waits) {
#if defined(__GFX12__)
        asm volatile("s_wait_loadcnt 0" : "+v"(word));
#else
        asm volatile("s_waitcnt vmcnt(0)" : "+v"(word));
#endif
    }
    words[threadIdx.x] = 2 * word;
}

TEST(InterpreterDeathTest, StopsAtAResultThatIsUsedBeforeItsWait) {
    EXPECT_EQ(run(double_words, true)[21], 42U);
    EXPECT_DEATH(run(double_words, false), "used before the wait for its load");
}

__global__ void use_unknown_mnemonic(std::uint32_t* words) {
    asm volatile("v_lerp_u8 %0, %0, %0, %0" : "+v"(words[threadIdx.x]));
}

__global__ void use_unknown_modifier(std::uint32_t* words) {
    asm volatile("v_mov_b32 %0, %0 wave_ror:1" : "+v"(words[threadIdx.x]));
}

TEST(InterpreterDeathTest, StopsAtWhatItDoesNotKnow) {
    EXPECT_DEATH(run(use_unknown_mnemonic), "v_lerp_u8 .*: the instruction is not defined");
    EXPECT_DEATH(run(use_unknown_modifier), "v_mov_b32_dpp .*' is not defined");
}

}  // namespace
}  // namespace ops::emulator
