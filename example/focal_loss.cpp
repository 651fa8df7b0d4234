// Defines the focal loss, and checks its gradient by taking steps down it.
//
// With rare labels, most terms of the soft margin loss are easy negatives. The focal loss scales
// each by (1 − p)^gamma, where p is the probability given to the right answer, so the hard ones
// count for more.
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <random>
#include <stdexcept>
#include <vector>

#include <ops/loss.hpp>

namespace {

/// For targets of 0 and 1.
struct Focal {
    const float gamma;

    OPS_HOST_DEVICE float operator()(float x, float target) const {
        const float miss = std::fabs(ops::SoftMargin{}.gradient(x, target));  // 1 − p
        return std::pow(miss, gamma) * ops::SoftMargin{}(x, target);
    }

    OPS_HOST_DEVICE float gradient(float x, float target) const {
        const float slope = ops::SoftMargin{}.gradient(x, target);
        const float miss = std::fabs(slope);
        return slope * std::pow(miss, gamma) *
               (1 + gamma * (1 - miss) / std::fmax(miss, 1e-30F) * ops::SoftMargin{}(x, target));
    }
};

constexpr std::size_t rows = 64;
constexpr std::size_t classes = 100;

}  // namespace

int main() try {
    std::mt19937 random(1);
    std::normal_distribution<float> noise(-3, 1);
    std::bernoulli_distribution is_present(0.02);
    std::vector<float> logits(rows * classes), labels(rows * classes);
    for (float& logit : logits) logit = noise(random);
    for (float& label : labels) label = is_present(random) ? 1 : 0;

    const ops::DeviceBuffer<float> d_labels(labels), d_one(std::vector{1.0F});
    const ops::DeviceBuffer<float> d_losses(2), d_gradient(logits.size());
    const ops::TensorView target{d_labels.data(), {rows, classes}};
    const ops::TensorView dy{d_one.data(), {}};
    const ops::TensorView dx{d_gradient.data(), {rows, classes}};
    const Focal focal{.gamma = 2};

    // A short step should lower the loss by its length times the square of the gradient.
    constexpr float rate = 500;
    float expected = 0;
    for (int step = 0; step < 4; ++step) {
        const ops::DeviceBuffer<float> d_logits(logits);
        const ops::TensorView x{d_logits.data(), {rows, classes}};
        ops::throw_on_error(
            ops::multilabel_soft_margin_loss(x, target, ops::TensorView{d_losses.data(), {}}));
        ops::throw_on_error(ops::loss(x, target, ops::TensorView{d_losses.data() + 1, {}}, focal));
        ops::throw_on_error(ops::loss_backward(x, target, dy, dx, focal));

        const std::vector<float> losses = d_losses.to_host();
        std::printf("step %d: soft margin %.5f, focal %.5f\n", step, losses[0], losses[1]);
        if (step > 0 && !(std::fabs(losses[1] - expected) < 2e-5F)) return 1;

        expected = losses[1];
        const std::vector<float> gradient = d_gradient.to_host();
        for (std::size_t i = 0; i < logits.size(); ++i) {
            logits[i] -= rate * gradient[i];
            expected -= rate * gradient[i] * gradient[i];
        }
    }
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
