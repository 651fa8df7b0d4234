// What an instance would do for a problem, in counts that hold on any GPU. They follow from shapes
// and strides, never from addresses or ids. A policy turns them into time (model.hpp).
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <string_view>

namespace ops::detail {

/// The least that memory moves, and what a cache holds under one tag.
inline constexpr int sector_bytes = 32;
inline constexpr int cache_line_bytes = 128;

/// What one thread does, from its start to its end.
struct ThreadWork {
    double rounds = 0;          // batches of loads, each of which it waits for before the next
    double arithmetic = 0;      // the program's instructions
    double merges = 0;          // the same, for states that cross threads
    double results = 0;         // and for those that it finishes
    double waits = 0;           // for other threads or blocks, one after another
    double lookups = 0;         // of an offset in a dim, or of an id
    double vectors = 0;         // that it loads or stores directly
    double staged_vectors = 0;  // that pass through shared memory
    double elements = 0;        // that it loads or stores directly, one by one
    double exchanges = 0;       // elements that pass through shared memory
    double transposes = 0;      // those that pass through it from other lines
    double conflicts = 0;       // the further turns that those take in its banks
    double ends = 0;            // elements that may lie in a partial vector
    double load_requests = 0;   // its share of the cache lines that its wave's loads touch
    double store_requests = 0;  // and its stores or atomics
};

/// What a kernel moves. A piece is bytes that lie side by side.
struct Traffic {
    double bytes = 0;           // with any short gaps between them
    double reread_bytes = 0;    // those that it reads a second time
    double read_pieces = 0;     // of all blocks
    double written_pieces = 0;  // of all blocks
    double partial_pieces = 0;  // written ones that start or end within a sector
    double loads = 0;           // the pieces of all waves' loads
    double stores = 0;          // and of their stores or atomics
};

struct Work {
    std::string_view kernel{};  // the row of a policy
    double launches = 1;        // with the short ones before and after it
    double blocks = 0;
    double threads = 256;   // in a block
    double tile_bytes = 0;  // that a block holds at a time
    ThreadWork thread{};
    Traffic traffic{};
    double footprint = 0;  // the bytes that compete for the cache, if not `traffic.bytes`
};

/// The kernels of a call. A pick makes one for every instance, so the unused room is neither
/// cleared nor copied.
class Launches {
  public:
    Launches() {}  // NOLINT(modernize-use-equals-default): that would be deleted, for the union
    Launches(const Work& only) { add(only); }
    Launches(const Launches& others) { add(others); }

    Launches& operator=(const Launches& others) {
        if (this != &others) {
            size_ = 0;
            add(others);
        }
        return *this;
    }

    /// Kernels after the fourth work on the partial results of others, and count only as launches.
    void add(const Work& work) {
        if (size_ < std::size(all_)) {
            std::construct_at(all_ + size_++, work);
        } else {
            add_short(work.launches);
        }
    }

    void add(const Launches& others) {
        for (const Work& work : others) add(work);
    }

    /// Launches that go with the last kernel.
    void add_short(double launches) {
        if (size_ > 0) all_[size_ - 1].launches += launches;
    }

    Work& back() { return all_[size_ - 1]; }
    const Work* begin() const { return all_; }
    const Work* end() const { return all_ + size_; }

  private:
    union {
        Work all_[4];
    };
    std::size_t size_ = 0;
};

}  // namespace ops::detail
