// The time of a kernel, from its work and a row of weights. It is a roofline with a soft corner,
// after the latency of one thread:
//
//     launch + latency + (issue^4 + memory^4)^(1/4) · crowding
//
// Only the order of the instances matters, and the fit aims at that, so a weight need not be a true
// time. benchmark/fit_policy/model.py has the same formula.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <string_view>

#include "ops/backend/current_gpu.hpp"
#include "ops/policy/work.hpp"

namespace ops::detail {

/// Blocks overlap each other less well if they are large or hold much, or if they are very small.
struct Crowding {
    double large = 0;  // threads / 256
    double small = 0;  // 256 / threads
    double tile = 0;   // its bytes / 16 KiB
};

struct Weights {
    std::string_view kernel;
    double launch = 0;          // µs
    double further_launch = 0;  // µs
    ThreadWork latency{};       // ns, for one thread
    ThreadWork issue{};         // ps, for each thread of the busiest multiprocessor
    Traffic memory{};           // ps
    Crowding crowding{};
};

/// The weights of one architecture, sorted by kernel.
struct Policy {
    std::string_view architecture;
    std::span<const Weights> kernels;

    const Weights* find(std::string_view kernel) const {
        const auto found = std::ranges::lower_bound(kernels, kernel, {}, &Weights::kernel);
        return found != kernels.end() && found->kernel == kernel ? &*found : nullptr;
    }
};

template <class Counts>
double weighted_sum(const Counts& counts, const Counts& weights) {
    using Numbers = std::array<double, sizeof(Counts) / sizeof(double)>;
    const auto each = std::bit_cast<Numbers>(counts);
    const auto by = std::bit_cast<Numbers>(weights);
    return std::inner_product(each.begin(), each.end(), by.begin(), 0.0);
}

inline double microseconds(const Work& work, const Weights& weights, const GpuSize& gpu) {
    const double resident = std::ceil(work.blocks / gpu.multiprocessors) * work.threads;
    const double issue = 1e-6 * resident * weighted_sum(work.thread, weights.issue);

    // What stays in the cache takes half the time.
    const double footprint = work.footprint > 0 ? work.footprint : work.traffic.bytes;
    const double uncached = std::clamp(footprint / gpu.cache_bytes, 0.5, 1.0);
    const double memory = 1e-6 * uncached * weighted_sum(work.traffic, weights.memory);

    const Crowding block{work.threads / 256, 256 / work.threads, work.tile_bytes / (16 << 10)};
    const auto fourth = [](double time) { return (time * time) * (time * time); };
    return weights.launch + weights.further_launch * (work.launches - 1) +
           1e-3 * weighted_sum(work.thread, weights.latency) +
           std::sqrt(std::sqrt(fourth(issue) + fourth(memory))) *
               (1 + weighted_sum(block, weights.crowding));
}

}  // namespace ops::detail
