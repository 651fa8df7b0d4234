// Spreads labels over a graph of two communities, by averaging each node's neighbours.
//
// Every node starts with a noisy guess at its community. A round gathers the guess at the source of
// each edge, and takes the mean at its destination. The edges never change, so they are sorted
// once.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <random>
#include <stdexcept>
#include <vector>

#include <ops/ops.hpp>

namespace {

constexpr std::int32_t nodes = 2000;
constexpr std::size_t edges = 30'000;
constexpr std::size_t communities = 2;

std::size_t community_of(std::size_t node) { return node % communities; }

/// The share of the nodes whose highest score is that of their own community.
double accuracy(const std::vector<float>& scores) {
    double right = 0;
    for (std::size_t node = 0; node < nodes; ++node) {
        const std::size_t own = node * communities + community_of(node);
        right += scores[own] > scores[own ^ 1] ? 1 : 0;
    }
    return right / nodes;
}

}  // namespace

int main() try {
    // Nine edges in ten stay within a community.
    std::mt19937 random(1);
    std::uniform_int_distribution<std::int32_t> any_node(0, nodes - 1);
    std::vector<std::int32_t> from(edges), to(edges);
    for (std::size_t edge = 0; edge < edges; ++edge) {
        from[edge] = any_node(random);
        to[edge] = any_node(random) / 2 * 2 + (from[edge] + (edge % 10 == 0 ? 1 : 0)) % 2;
    }
    std::normal_distribution<float> noise(0, 2);
    std::vector<float> guesses(nodes * communities);
    for (float& score : guesses) score = noise(random);
    for (std::size_t node = 0; node < nodes; ++node) {
        guesses[node * communities + community_of(node)] += 1;
    }

    const ops::DeviceBuffer<std::int32_t> d_from(from), d_to(to);
    const ops::DeviceBuffer<float> d_scores(guesses), d_messages(edges * communities);
    const ops::DeviceBuffer<std::int64_t> d_plan(ops::segment_plan_length(edges, nodes));
    const ops::TensorView sources{d_from.data(), {edges}};
    const ops::TensorView destinations{d_to.data(), {edges}};
    const ops::TensorView scores{d_scores.data(), {nodes, communities}};
    const ops::TensorView messages{d_messages.data(), {edges, communities}};
    const ops::TensorView plan{d_plan.data(), {d_plan.size()}};

    ops::throw_on_error(ops::plan_segments(destinations, nodes, plan));
    std::printf("before: %.1f%% of the nodes are labelled right\n", 100 * accuracy(guesses));
    for (int round = 1; round <= 3; ++round) {
        // The gradient of a segment sum is a gather.
        ops::throw_on_error(ops::unsorted_segment_sum_backward(scores, sources, messages));
        ops::throw_on_error(
            ops::unsorted_segment_mean(messages, destinations, scores, {.plan = plan}));
        std::printf("round %d: %.1f%%\n", round, 100 * accuracy(d_scores.to_host()));
    }
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
    return accuracy(d_scores.to_host()) > 0.99 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
