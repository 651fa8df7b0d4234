#include "test/emulator/device.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <string>

#include "test/emulator/fault.hpp"

namespace ops::emulator {
namespace {

/// A kernel hangs if it runs this many instructions while no block ends.
constexpr u64 patience = u64{1} << 29;

bool has_bit(u32 word, int bit) { return (word >> bit & 1) != 0; }

// Bits of the descriptor's `properties`.
constexpr int wants_scratch_resource = 0, wants_packet = 1, wants_queue = 2, wants_kernarg = 3;
constexpr int is_wave32 = 10;

void check(const KernelDescriptor& descriptor, const Target& target) {
    if (has_bit(descriptor.properties, wants_queue) || descriptor.preloaded_arguments != 0) {
        fail("it wants registers that the interpreter does not set");
    }
    if ((has_bit(descriptor.properties, is_wave32) ? 32 : 64) != target.wave_size()) {
        fail("its waves are not of {} lanes", target.wave_size());
    }
    if ((descriptor.rsrc1 >> 12 & 255) != 0xf0) fail("it flushes subnormals, or rounds unusually");
    if (!target.is_gfx12() && !(has_bit(descriptor.rsrc1, 21) && has_bit(descriptor.rsrc1, 23))) {
        fail("its minimum, maximum or clamp treats NaN unusually");
    }
}

void check_waits(const Wave& wave, const Instruction& instruction) {
    const Counter &loads = wave.vector_loads, &lds = wave.lds_accesses,
                  &scalars = wave.scalar_loads;
    if (loads.is_idle() && lds.is_idle() && scalars.is_idle()) return;
    for (const int number : instruction.awaited) {
        if (loads.is_filling(number) || lds.is_filling(number) || scalars.is_filling(number)) {
            fail("a register is used before the wait for its load");
        }
    }
}

/// How often a wave polls another block depends on their turns, so only the last poll counts.
void count_sleep(Wave& wave) {
    if (wave.latest == wave.last_sleep) wave.counts = wave.before_last_poll;
    wave.last_sleep = wave.latest;
    wave.before_last_poll = wave.counts;
}

void count(Wave& wave) {
    ++wave.counts[wave.latest->pipeline];
    if (wave.latest->pipeline != Pipeline::none) return;
    if (wave.vector_loads.took_a_trip()) ++wave.counts.vector_trips;
    if (wave.scalar_loads.took_a_trip()) ++wave.counts.scalar_trips;
    if (wave.state == Wave::sleeping) count_sleep(wave);
}

}  // namespace

void Launch::bind(void* const* arguments) {
    // A kernel may read up to the end of a cache line.
    kernarg.assign((kernel->descriptor.kernarg_bytes / 64 + 1) * 64, {});
    std::map<std::string, u64> hidden{{"hidden_grid_dims", 3},
                                      {"hidden_dynamic_lds_size", dynamic_lds_bytes}};
    for (int i = 0; i < 3; ++i) {
        hidden[std::string("hidden_block_count_") + "xyz"[i]] = grid[i];
        hidden[std::string("hidden_group_size_") + "xyz"[i]] = block[i];
        packet.block[i] = static_cast<u16>(block[i]);
        packet.threads[i] = grid[i] * block[i];
    }
    for (const Argument& argument : kernel->arguments) {
        const bool is_hidden = argument.kind.starts_with("hidden_");
        std::memcpy(&kernarg[argument.offset], is_hidden ? &hidden[argument.kind] : *arguments++,
                    argument.bytes);
    }
}

void Device::start(Wave& wave, const Launch& launch, u64 block, u32 first_thread) {
    const Kernel& kernel = *launch.kernel;
    const KernelDescriptor& descriptor = kernel.descriptor;
    wave.state = Wave::running;
    wave.size = target.wave_size();
    wave.counts_stores = target.is_cdna();
    wave.pc = kernel.entry;
    wave.latest = nullptr;
    wave.memory = &memory;
    for (Counter* counter : {&wave.vector_loads, &wave.lds_accesses, &wave.scalar_loads}) {
        counter->wait(0);
        counter->took_a_trip();
    }
    wave.counts = {};
    wave.last_sleep = nullptr;

    wave.scalars.fill(poison);
    for (int i = 0; i < std::min(kernel.vgprs, 256); ++i) wave.vector(reg::vgpr + i).fill(poison);
    for (int i = 0; i < kernel.agprs; ++i) wave.vector(reg::agpr + i).fill(poison);

    Operand pointer{.kind = Operand::scalar, .words = 2};
    if (has_bit(descriptor.properties, wants_scratch_resource)) pointer.first += 4;
    if (has_bit(descriptor.properties, wants_packet)) {
        wave.write_scalar(pointer, address_of(&launch.packet));
        pointer.first += 2;
    }
    if (has_bit(descriptor.properties, wants_kernarg)) {
        wave.write_scalar(pointer, address_of(launch.kernarg.data()));
    }
    const std::array index{static_cast<u32>(block % launch.grid[0]),
                           static_cast<u32>(block / launch.grid[0] % launch.grid[1]),
                           static_cast<u32>(block / launch.grid[0] / launch.grid[1])};
    if (target.is_gfx12()) {
        wave.scalars[reg::ttmp + 9] = index[0];
        wave.scalars[reg::ttmp + 7] = index[1] | index[2] << 16;
    } else {
        u32 next = descriptor.rsrc2 >> 1 & 31;  // after the user's registers
        for (int i = 0; i < 3; ++i) {
            if (has_bit(descriptor.rsrc2, 7 + i)) wave.scalars[next++] = index[i];
        }
    }

    const u32 lanes = std::min<u32>(wave.size, launch.threads() - first_thread);
    wave.scalars[reg::exec + 1] = 0;
    wave.set_mask(reg::exec, ~u64{0} >> (64 - lanes));
    const auto [width, height, depth] = launch.block;
    for (u32 i = 0, thread = first_thread; i < lanes; ++i, ++thread) {
        wave.vector(reg::vgpr)[i] =
            thread % width | thread / width % height << 10 | thread / width / height << 20;
    }
}

void Device::start(Block& block, const Launch& launch, u64 index) {
    block.index = index;
    block.counts = {};
    block.lds.assign(launch.lds_bytes() / sizeof poison + 1, poison);
    for (u32 thread = 0; thread < launch.threads(); thread += target.wave_size()) {
        if (block.pool.size() == block.waves.size()) block.pool.emplace_back();
        Wave& wave = *block.waves.emplace_back(&block.pool[block.waves.size()]);
        wave.lds = std::as_writable_bytes(std::span(block.lds)).first(launch.lds_bytes());
        start(wave, launch, index, thread);
    }
}

u64 Device::execute(Wave& wave, u64 most) {
    u64 done = 0;
    for (; done < most && wave.state == Wave::running; ++done) {
        const Instruction* next = wave.latest != nullptr ? wave.latest->last_successor : nullptr;
        if (next == nullptr || next->address != wave.pc) {
            next = &decoder_.at(wave.pc);
            if (wave.latest != nullptr) wave.latest->last_successor = next;
        }
        wave.latest = next;
        wave.pc += next->bytes;
        try {
            check_waits(wave, *next);
            next->execute(wave, *next);
        } catch (const Fault& fault) {
            fail("{}: {}", next->text, fault.what());
        }
        count(wave);
    }
    return done;
}

u64 Device::take_turn(Block& block) {
    Wave& wave = *block.waves[random_() % block.waves.size()];
    if (wave.state == Wave::sleeping) wave.state = Wave::running;
    const u64 done = execute(wave, u64{16} << random_() % 8);
    if (wave.state == Wave::ended) {
        block.counts.add_wave(wave.counts);
        std::erase(block.waves, &wave);
    }
    const auto waits = [](const Wave* each) { return each->state == Wave::at_barrier; };
    if (done != 0 && std::ranges::all_of(block.waves, waits)) {
        Counts slowest;
        for (const Wave* each : block.waves) slowest.wait_for(each->counts);
        for (Wave* each : block.waves) {
            each->state = Wave::running;
            each->counts.wait_for(slowest);
        }
    }
    return done;
}

void Device::run(Launch& launch) { run(launch, 0, launch.blocks(), resident_); }

std::vector<Counts> Device::sample(Launch& launch, u64 blocks) {
    blocks = std::min(blocks, launch.blocks());
    std::vector<Block> resident(blocks);
    std::vector<Counts> counts;
    run(launch, (launch.blocks() - blocks) / 2, blocks, resident, &counts);
    return counts;
}

void Device::run(Launch& launch, u64 first, u64 blocks, std::span<Block> resident,
                 std::vector<Counts>* counts) {
    check(launch.kernel->descriptor, target);
    memory.map(launch.kernarg.data(), launch.kernarg.size());
    memory.map(&launch.packet, sizeof launch.packet);
    for (u64 started = 0, ended = 0, since_an_end = 0; ended < blocks;) {
        Block& block = resident[random_() % resident.size()];
        if (block.waves.empty()) {
            if (started < blocks) start(block, launch, first + started++);
            continue;
        }
        try {
            since_an_end += take_turn(block);
        } catch (const Fault& fault) {
            fail("block {}: {}", block.index, fault.what());
        }
        if (block.waves.empty()) {
            ++ended;
            since_an_end = 0;
            if (counts != nullptr) counts->push_back(block.counts);
        }
        if (since_an_end > patience) fail("it hangs");
    }
    memory.unmap(launch.kernarg.data());
    memory.unmap(&launch.packet);
}

}  // namespace ops::emulator
