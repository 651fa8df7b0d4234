// Runs a kernel on the CPU, one fiber per GPU thread, in an order chosen to expose races: blocks
// start out of order and several are live at once, a wave runs as far as it can before another
// gets a turn, and shared memory starts as garbage.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include "ops/backend/platform.hpp"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

#if !defined(OPS_HOST_WAVE_SIZE)
#define OPS_HOST_WAVE_SIZE 32
#endif

namespace ops {

/// How the host backend runs kernels. Each launch draws its order of blocks, waves and lanes from
/// `seed` and then advances it, so setting the seed repeats a run. `wave_size` is 32 or 64.
struct HostSchedule {
    std::uint32_t seed = 1;
    int wave_size = OPS_HOST_WAVE_SIZE;
};

/// The calling CPU thread's schedule, to read or to change between launches.
inline HostSchedule& host_schedule() {
    static thread_local HostSchedule schedule;
    return schedule;
}

namespace detail {

/// What a GPU thread is waiting for.
enum class Wait { turn, other_block, shuffle, barrier, finished };

/// A pool of fiber stacks. A fiber leaves ASan's marks on the frames that it never returns from:
/// the top few, or any if a failed launch unwinds it.
struct Stacks : boost::context::pooled_fixedsize_stack {
    // Stacks a power of two apart would all have their tops in the same sets of the CPU's cache.
    static constexpr std::size_t bytes = (std::size_t{64} << 10) + 768;

    Stacks() : basic_pooled_fixedsize_stack(bytes, 64, 64) {}

    static inline thread_local bool is_unwinding = false;

    void deallocate(boost::context::stack_context& stack) noexcept {
#if defined(__SANITIZE_ADDRESS__)
        const std::size_t marked = is_unwinding ? stack.size : 4096;
        ASAN_UNPOISON_MEMORY_REGION(static_cast<char*>(stack.sp) - marked, marked);
#endif
        basic_pooled_fixedsize_stack::deallocate(stack);
    }
};

class Scheduler {
  public:
    Scheduler(int threads, std::function<void()> kernel)
        : threads_(threads), kernel_(std::move(kernel)), random_(host_schedule().seed++) {}

    static Scheduler& current() { return *active(); }

    RuntimeError run(std::uint32_t blocks) {
        active() = this;
        std::vector<std::uint32_t> pending(blocks);
        std::iota(pending.begin(), pending.end(), 0U);
        std::shuffle(pending.begin(), pending.end(), random_);
        std::vector<std::unique_ptr<Block>> live;
        while (error_ == nullptr && !(pending.empty() && live.empty())) {
            for (; live.size() < live_blocks && !pending.empty(); pending.pop_back()) {
                live.push_back(start(pending.back()));
            }
            const auto chosen = live.begin() + static_cast<std::ptrdiff_t>(random_() % live.size());
            if (advance(**chosen)) live.erase(chosen);
            if (++idle_turns_ > max_idle_turns) error_ = "deadlock: every live block is waiting";
        }
        Stacks::is_unwinding = true;
        live.clear();
        Stacks::is_unwinding = false;
        active() = nullptr;
        return {error_};
    }

    int thread_index() const { return static_cast<int>(thread_ - block_->threads.data()); }
    std::uint32_t block_index() const { return block_->index; }

    /// Suspends the calling GPU thread. `site` tells apart the places where threads can meet.
    void wait(Wait reason, std::uint_least32_t site = 0) {
        Thread& self = *thread_;
        self.wait = reason;
        self.site = site;
        self.scheduler = std::move(self.scheduler).resume();
    }

    template <class T>
    T shuffle(T value, int offset, std::uint_least32_t site) {
        static_assert(sizeof(T) <= sizeof(Parcel), "the host backend shuffles at most 64 bytes");
        // Two parcels alternate: a lane may reach its next shuffle before the others read this one.
        Thread* self = thread_;
        const unsigned parity = self->shuffles++ % 2;
        const int source = thread_index() % wave_size_ + offset;
        std::memcpy(self->parcels[parity].data(), &value, sizeof(T));
        wait(Wait::shuffle, site);
        if (source >= 0 && source < wave_size_) {
            std::memcpy(static_cast<void*>(&value), self[offset].parcels[parity].data(), sizeof(T));
        }
        return value;
    }

    std::uint64_t ballot(bool vote, std::uint_least32_t site) {
        Thread& self = *thread_;
        self.vote = vote;
        wait(Wait::shuffle, site);
        return self.votes;
    }

    /// Each shared object is a heap block of its own, so that a sanitizer sees overruns.
    void* shared(const void* key, std::size_t bytes) {
        std::vector<std::byte>& object = block_->shared[key];
        if (object.empty()) {
            object.assign(bytes, std::byte{0xff});  // NaN as a float, -1 as an integer
            block_->shared_bytes += bytes;
            if (block_->shared_bytes > max_shared_bytes) error_ = "over 48 KiB of shared memory";
        }
        return object.data();
    }

  private:
    static constexpr std::size_t live_blocks = 4;
    static constexpr std::size_t max_shared_bytes = std::size_t{48} << 10;
    static constexpr int max_idle_turns = 10000;

    using Parcel = std::array<std::byte, 64>;

    struct Thread {
        boost::context::fiber fiber, scheduler;
        Wait wait = Wait::turn;
        std::uint_least32_t site = 0;
        unsigned shuffles = 0;
        bool vote = false;
        std::uint64_t votes = 0;  // of its wave, when that last met
        std::array<Parcel, 2> parcels;
    };

    struct Block {
        std::uint32_t index = 0;
        std::map<const void*, std::vector<std::byte>> shared;
        std::size_t shared_bytes = 0;
        std::vector<Thread> threads;
    };

    static Scheduler*& active() {
        static thread_local Scheduler* scheduler = nullptr;
        return scheduler;
    }

    static bool runnable(const Thread& thread) { return thread.wait <= Wait::other_block; }

    std::unique_ptr<Block> start(std::uint32_t index) {
        static thread_local Stacks stacks;
        auto block = std::make_unique<Block>();
        block->index = index;
        block->threads.resize(static_cast<std::size_t>(threads_));
        for (Thread& thread : block->threads) {
            const auto body = [this, &thread](boost::context::fiber&& scheduler) {
                thread.scheduler = std::move(scheduler);
                kernel_();
                thread.wait = Wait::finished;
                return std::move(thread.scheduler);
            };
            thread.fiber = boost::context::fiber(std::allocator_arg, stacks, body);
        }
        return block;
    }

    /// Gives each wave a turn, in a random order. Returns whether the block has finished.
    bool advance(Block& block) {
        block_ = &block;
        std::vector<std::span<Thread>> waves;
        for (int first = 0; first < threads_; first += wave_size_) {
            waves.emplace_back(block.threads.data() + first, wave_size_);
        }
        std::shuffle(waves.begin(), waves.end(), random_);
        for (const std::span<Thread> wave : waves) {
            do {
                run_lanes(wave);
            } while (meet(wave, Wait::shuffle, "divergent shuffle: not every lane reached it"));
        }
        meet(block.threads, Wait::barrier, "divergent barrier: not every thread reached it");
        return std::ranges::all_of(block.threads,
                                   [](const Thread& each) { return each.wait == Wait::finished; });
    }

    void run_lanes(std::span<Thread> wave) {
        const std::size_t scramble = random_() % wave.size();
        for (std::size_t lane = 0; lane < wave.size(); ++lane) {
            thread_ = &wave[lane ^ scramble];
            if (!runnable(*thread_)) continue;
            thread_->fiber = std::move(thread_->fiber).resume();
            if (thread_->wait != Wait::other_block) idle_turns_ = 0;
        }
    }

    /// Releases `group` if all of it waits at one `point`. It is an error if some do and the rest
    /// can never join them.
    bool meet(std::span<Thread> group, Wait point, const char* divergence) {
        const auto first = std::ranges::find(group, point, &Thread::wait);
        if (first == group.end() || std::ranges::any_of(group, runnable)) return false;
        const auto joined = [&](const Thread& each) {
            return each.wait == point && each.site == first->site;
        };
        if (!std::ranges::all_of(group, joined)) {
            if (error_ == nullptr) error_ = divergence;
            return false;
        }
        std::uint64_t votes = 0;
        for (std::size_t lane = 0; point == Wait::shuffle && lane < group.size(); ++lane) {
            votes |= std::uint64_t{group[lane].vote} << lane;
        }
        for (Thread& thread : group) {
            thread.wait = Wait::turn;
            thread.votes = votes;
        }
        return true;
    }

    int threads_;
    int wave_size_ = host_schedule().wave_size;
    std::function<void()> kernel_;
    std::minstd_rand random_;
    Block* block_ = nullptr;
    Thread* thread_ = nullptr;
    int idle_turns_ = 0;
    const char* error_ = nullptr;
};

}  // namespace detail
}  // namespace ops
