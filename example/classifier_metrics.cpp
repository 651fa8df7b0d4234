// Scores a classifier on simulated logits: one row for each sample, one column for each class.
//
// The prediction is the argmax of a row, and the cross-entropy is its logsumexp less the logit of
// the true class. A beta does that subtraction, and a map counts the confident logits of a class.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <random>
#include <stdexcept>
#include <vector>

#include <ops/ops.hpp>

namespace {

constexpr std::size_t samples = 4000;
constexpr std::size_t classes = 100;
constexpr float margin = 3;

struct IsAbove {
    float threshold;

    OPS_HOST_DEVICE float operator()(float logit) const { return logit > threshold ? 1 : 0; }
};

/// The true class of sample i is i % classes. With unit noise, logits that are `margin` times the
/// observed features are the exact log-probabilities, up to a constant.
std::vector<float> simulate() {
    std::mt19937 random(1);
    std::normal_distribution<float> noise;
    std::vector<float> logits(samples * classes);
    for (float& logit : logits) logit = margin * noise(random);
    for (std::size_t i = 0; i < samples; ++i) logits[i * classes + i % classes] += margin * margin;
    return logits;
}

}  // namespace

int main() try {
    const std::vector<float> scores = simulate();
    std::vector<float> true_scores(samples);
    for (std::size_t i = 0; i < samples; ++i) true_scores[i] = scores[i * classes + i % classes];

    const ops::DeviceBuffer<float> logits(scores), losses(true_scores), loss(1), counts(classes);
    const ops::DeviceBuffer<std::int64_t> predictions(samples);
    const ops::TensorView x{logits.data(), {samples, classes}};
    const auto view = [](const auto& buffer) {
        return ops::TensorView{buffer.data(), {buffer.size()}};
    };

    ops::throw_on_error(ops::argmax(x, view(predictions), {.dims = {1}}));
    ops::throw_on_error(ops::logsumexp(x, view(losses), {.dims = {1}, .beta = -1}));
    ops::throw_on_error(ops::mean(view(losses), view(loss)));
    ops::throw_on_error(ops::map_reduce<ops::reduce::Add>(
        x, view(counts), ops::Maps{IsAbove{margin * margin}}, {.dims = {0}}));

    const std::vector<std::int64_t> predicted = predictions.to_host();
    double accuracy = 0;
    for (std::size_t i = 0; i < samples; ++i) {
        if (static_cast<std::size_t>(predicted[i]) == i % classes) accuracy += 1.0 / samples;
    }
    const float cross_entropy = loss.to_host()[0];
    std::printf("accuracy %.3f, cross-entropy %.3f, confident logits of class 0: %.0f\n", accuracy,
                cross_entropy, counts.to_host()[0]);
    const bool beats_guessing =
        accuracy > 0.5 && cross_entropy > 0 && cross_entropy < std::log(classes) / 2;
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
    return beats_guessing ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
