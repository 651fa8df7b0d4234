// The gradient of a reduction: a map of x, with operands that are broadcast along each line. A
// thread works out its line's slope once, and keeps it in registers for several steps. Those are
// striped over a logical warp. With two lanes and two steps each:
//
//     step     0 1 2 3 4 5 6 7
//     line 0   0 1 0 1 2 3 2 3       the thread that writes each unit
//     line 1   4 5 4 5 6 7 6 7
//
// A unit is an element, a vector along the line after its peel, or a vector across lines.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "ops/core/locator.hpp"
#include "ops/core/traversal.hpp"
#include "ops/core/vector_io.hpp"
#include "ops/reduce/derivatives.hpp"
#include "ops/reduce/gradient_problem.hpp"
#include "ops/reduce/plan.hpp"

namespace ops::detail {

/// The threads of a launch, as places. A thread's last offset is its number along the line.
struct BroadcastPlan {
    static constexpr int of_thread = GradientLayout::operands;

    std::int64_t steps = 1, dx_stride = 0, x_stride = 0;
    int log2_lanes = 0;
    int items = 0;  // units of a thread
    Batch<of_thread + 1> threads{};

    /// `peel` is the most steps by which a line may start early.
    BroadcastPlan(const GradientLayout& layout, Reading reading, int width, int element_bytes,
                  int peel) {
        const auto& elements = layout.elements;
        const int step_dim = layout.step_dim();
        Axis<of_thread + 1> axes[OPS_MAX_RANK]{};
        std::int64_t faster = 1;  // threads between two on one line
        for (int dim = 0; dim < elements.rank; ++dim) {
            const int size = dim == 0 && reading == Reading::columns ? width : 1;
            axes[dim].length = elements.batch[dim].length / size;
            for (int k = 0; k < of_thread; ++k) {
                axes[dim].stride[k] = elements.batch[dim].stride[k] * size;
            }
            if (dim < step_dim) faster *= axes[dim].length;
        }
        items = loads_in_flight(reading);
        if (step_dim < elements.rank) {
            Axis<of_thread + 1>& axis = axes[step_dim];
            steps = axis.length;
            dx_stride = axis.stride[GradientLayout::of_dx];
            x_stride = axis.stride[GradientLayout::of_x];
            // The slopes of a vector of lines cost several loads each, so they must serve longer.
            if (reading == Reading::columns) {
                items *= std::max(clamp_count(elements.count / width / items >> 18, width), 1);
            }
            const std::int64_t units =
                reading == Reading::rows ? ceil_div<std::int64_t>(steps + peel, width) : steps;
            // A logical warp fills a memory sector if it can, and at most a wave.
            const std::int64_t in_sector =
                ceil_div<std::int64_t>(32, faster * width * element_bytes);
            const std::int64_t lanes =
                std::max(ceil_div<std::int64_t>(units, items), std::min(units, in_sector));
            log2_lanes = log2_ceil(std::min(lanes, ceil_div<std::int64_t>(min_wave_size, faster)));
            axis = {ceil_div<std::int64_t>(units, items << log2_lanes) << log2_lanes, {}};
            axis.stride[of_thread] = 1;
        }
        threads = Batch<of_thread + 1>::of({axes, static_cast<std::size_t>(elements.rank)});
    }
};

template <class T, class Rule, Reading How>
class BroadcastKernel {
    using Value = accumulator_t<T>;
    using Word = typename Rule::Word;
    using Unit = std::conditional_t<How == Reading::elements, Scalar<T>, Vector<T>>;
    using Offsets = Array<std::int64_t, BroadcastPlan::of_thread + 1>;
    using Layout = GradientLayout;

    static constexpr int depth = loads_in_flight(How);
    static constexpr int lines = How == Reading::columns ? Unit::size : 1;  // in a unit
    static constexpr int steps = How == Reading::rows ? Unit::size : 1;

  public:
    static constexpr int threads = 128;

    static RuntimeError start(const Layout& layout, const Rule& rule, Stream stream) {
        const T* dx = first_of<T>(layout, Layout::of_dx);
        const bool peels = !is_aligned(dx) || !layout.elements.moves_by(steps, Layout::of_dx, 1);
        const BroadcastPlan plan(layout, How, Unit::size, sizeof(T), peels ? steps - 1 : 0);
        const auto blocks = ceil_div<std::int64_t>(plan.threads.count, threads);
        return launch(BroadcastKernel(layout, plan, rule), static_cast<std::uint32_t>(blocks),
                      stream);
    }

    OPS_DEVICE auto preload(auto load) const {
        return load(count_, steps_, last_block_, log2_lanes_, items_, wide_, dx_, x_, data_, first_,
                    places_);
    }

    OPS_DEVICE void operator()() const {
        // Last to first, since the end of x is what a pass just before has left in the cache.
        const std::int64_t thread =
            std::int64_t{last_block_ - block_index()} * threads + thread_index();
        if (thread >= count_) return;
        const Offsets at = places_.at(thread).offsets;
        const std::int64_t number = at[BroadcastPlan::of_thread];
        const std::int64_t lane = number & ((1 << log2_lanes_) - 1);
        const auto peel =
            reinterpret_cast<std::uintptr_t>(dx_ + at[Layout::of_dx]) / sizeof(T) % steps;
        std::int64_t step = ((number - lane) * items_ + lane) * steps - static_cast<int>(peel);

        auto units = load(at, step);
        const auto slopes =
            generate_array<lines>([&](int i) { return rule_.slope(line_of(at, i)); });
        store(at, step, units, slopes);
        if constexpr (How == Reading::columns) {
            OPS_NO_UNROLL
            for (int done = depth; done < items_; done += depth) {
                step += depth << log2_lanes_;
                store(at, step, load(at, step), slopes);
            }
        }
    }

  private:
    template <class U>
    static const U* first_of(const Layout& layout, int operand) {
        const auto* data = static_cast<const U*>(layout.data[operand]);
        return data != nullptr ? data + layout.first[operand] : nullptr;
    }

    BroadcastKernel(const Layout& layout, const BroadcastPlan& plan, const Rule& rule)
        : count_(plan.threads.count),
          steps_(plan.steps),
          dx_stride_(plan.dx_stride),
          x_stride_(plan.x_stride),
          word_stride_(layout.word_stride),
          last_block_(static_cast<std::uint32_t>((plan.threads.count - 1) / threads)),
          log2_lanes_(plan.log2_lanes),
          items_(plan.items),
          wide_(layout.wide),
          dx_(const_cast<T*>(first_of<T>(layout, Layout::of_dx))),
          x_(first_of<T>(layout, Layout::of_x)),
          data_(layout.data),
          first_(layout.first),
          across_(layout.elements.batch[0].stride),
          rule_(rule),
          places_(plan.threads) {}

    /// What the i-th line of the thread's units has.
    OPS_DEVICE LineGradient<Value, Word> line_of(const Offsets& at, int i) const {
        const auto offset = [&](int k) { return first_[k] + at[k] + i * across_[k]; };
        const auto read = [&](int k) {
            return sizeof(T) == sizeof(Value) || wide_
                       ? static_cast<const Value*>(data_[k])[offset(k)]
                       : convert<Value>(static_cast<const T*>(data_[k])[offset(k)]);
        };
        LineGradient<Value, Word> line{
            {},
            read(Layout::of_dy),
            data_[Layout::of_dmean] != nullptr ? read(Layout::of_dmean) : 0};
        if constexpr (Rule::words > 0) {
            const Word* words =
                static_cast<const Word*>(data_[Layout::of_saved]) + offset(Layout::of_saved);
            OPS_UNROLL
            for (int word = 0; word < Rule::words; ++word) {
                line.saved[word] = words[word * word_stride_];
            }
        }
        return line;
    }

    /// Calls `action(k, step, range)` for each unit of a batch that has elements in the line.
    template <class Action>
    OPS_DEVICE void visit(std::int64_t first, const Action& action) const {
        const Range valid{first < 0 ? static_cast<int>(-first) : 0,
                          clamp_count(steps_ - first, 1 << 20)};
        OPS_UNROLL
        for (int k = 0; k < depth; ++k) {
            const int ahead = (k * steps) << log2_lanes_;
            if (ahead < valid.end) action(k, first + ahead, valid.from(ahead));
        }
    }

    OPS_DEVICE Array<Unit, depth> load(const Offsets& at, std::int64_t first) const {
        Array<Unit, depth> units{};
        if constexpr (Rule::reads_x) {
            visit(first, [&](int k, std::int64_t step, [[maybe_unused]] Range range) {
                const T* address = x_ + (at[Layout::of_x] + step * (steps > 1 ? 1 : x_stride_));
                if constexpr (steps > 1) {
                    units[k] =
                        range.covers(steps) ? Unit::load(address) : Unit::gather(address, 1, range);
                } else {
                    units[k] = Unit::load(address);
                }
            });
        }
        return units;
    }

    template <class Slopes>
    OPS_DEVICE void store(const Offsets& at, std::int64_t first, const Array<Unit, depth>& units,
                          const Slopes& slopes) const {
        visit(first, [&](int k, std::int64_t step, [[maybe_unused]] Range range) {
            const Unit unit = Unit::generate([&](int i) {
                if constexpr (Rule::reads_x) {
                    return rule_.gradient(slopes[i % lines], units[k].get(i));
                } else {
                    const std::int64_t index =
                        first_[Layout::of_x] + at[Layout::of_x] + step * x_stride_;
                    return rule_.gradient(slopes[i % lines], index + i * across_[Layout::of_x]);
                }
            });
            T* address = dx_ + (at[Layout::of_dx] + step * (steps > 1 ? 1 : dx_stride_));
            if constexpr (steps > 1) {
                if (!range.covers(steps)) return unit.scatter(address, 1, range);
            }
            unit.store(address);
        });
    }

    std::int64_t count_, steps_, dx_stride_, x_stride_, word_stride_;
    std::uint32_t last_block_;
    int log2_lanes_, items_;
    bool wide_;
    T* dx_;
    const T* x_;
    Array<const void*, Layout::operands> data_;
    Array<std::int64_t, Layout::operands> first_, across_;  // the strides of the fastest dim
    Rule rule_;
    Locator<BroadcastPlan::of_thread + 1> places_;
};

}  // namespace ops::detail
