// Runs kernels. A few blocks are resident at once, and their waves take turns in a shuffled order.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <random>
#include <span>
#include <vector>

#include "test/emulator/code_object.hpp"
#include "test/emulator/decoder.hpp"
#include "test/emulator/wave.hpp"

namespace ops::emulator {

struct Launch {
    const Kernel* kernel;
    std::array<u32, 3> grid, block;
    std::size_t dynamic_lds_bytes;

    /// The kernel's own arguments and the hidden ones, as it reads them.
    std::vector<std::byte> kernarg;

    /// The start of HSA's dispatch packet.
    struct {
        u32 header;
        std::array<u16, 4> block;
        std::array<u32, 3> threads;
    } packet;

    /// Copies the arguments, to each of which `arguments` has a pointer.
    void bind(void* const* arguments);

    u32 threads() const { return block[0] * block[1] * block[2]; }
    u64 blocks() const { return u64{grid[0]} * grid[1] * grid[2]; }
    std::size_t lds_bytes() const { return kernel->descriptor.lds_bytes + dynamic_lds_bytes; }
};

class [[gnu::visibility("default")]] Device {
  public:
    explicit Device(const Target& architecture) : target(architecture), decoder_(target, memory) {}

    /// Returns when the kernel has ended.
    void run(Launch& launch);

    /// Runs only so many `blocks` from the middle of the grid, all resident at once, and returns
    /// the counts of each.
    std::vector<Counts> sample(Launch& launch, u64 blocks);

    const Target target;
    Memory memory;

    /// If set, it gets each launch in the place of `run`.
    std::function<void(Launch&)> on_launch;

  private:
    struct Block {
        std::deque<Wave> pool;
        std::vector<Wave*> waves;  // those that have not ended
        std::vector<u32> lds;
        u64 index = 0;
        Counts counts;  // of the waves that have ended
    };

    void run(Launch& launch, u64 first, u64 blocks, std::span<Block> resident,
             std::vector<Counts>* counts = nullptr);

    void start(Block& block, const Launch& launch, u64 index);
    void start(Wave& wave, const Launch& launch, u64 block, u32 first_thread);

    /// Runs one wave of the block for a while, and returns the number of its instructions.
    u64 take_turn(Block& block);
    u64 execute(Wave& wave, u64 most);

    Decoder decoder_;
    std::array<Block, 4> resident_;
    std::minstd_rand random_;
};

}  // namespace ops::emulator
