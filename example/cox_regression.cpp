// Fits a Cox proportional-hazards model to simulated survival data.
//
// Sort the subjects from the longest follow-up to the shortest, and those still at risk at an event
// are a prefix. So, for risk scores η, one logcumsumexp gives every denominator of the likelihood:
//
//     -ln L = Σ over events i of (y[last subject with i's time] - η[i]),   y = logcumsumexp(η)
//
// (Breslow's rule for ties), and one backward call gives its gradient.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include <ops/ops.hpp>

namespace {

using Coefficients = std::array<double, 3>;

struct Subject {
    Coefficients covariates;
    double days;
    bool event;  // false if follow-up ended first
};

double score(const Subject& subject, const Coefficients& beta) {
    return std::inner_product(beta.begin(), beta.end(), subject.covariates.begin(), 0.0);
}

std::vector<Subject> simulate(std::size_t count, const Coefficients& beta) {
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    std::exponential_distribution<double> waiting(1.0 / 1000);
    std::vector<Subject> subjects(count);
    for (Subject& subject : subjects) {
        for (double& covariate : subject.covariates) covariate = normal(random);
        const double event_day = waiting(random) / std::exp(score(subject, beta));
        const double last_day = 2 * waiting(random);
        subject.days = std::ceil(std::min(event_day, last_day));
        subject.event = event_day <= last_day;
    }
    std::ranges::sort(subjects, std::greater{}, &Subject::days);
    return subjects;
}

/// The number of events at each time, placed on the last subject with that time.
std::vector<float> count_events(const std::vector<Subject>& subjects) {
    std::vector<float> events(subjects.size());
    for (std::size_t i = subjects.size(), last = i - 1; i-- > 0;) {
        if (subjects[i].days != subjects[last].days) last = i;
        events[last] += subjects[i].event ? 1.0F : 0.0F;
    }
    return events;
}

struct Likelihood {
    double loss = 0;  // -ln L per subject
    Coefficients gradient{};
};

Likelihood evaluate(const std::vector<Subject>& subjects, const Coefficients& beta) {
    const std::size_t n = subjects.size();
    const std::vector<float> events = count_events(subjects);
    std::vector<float> eta(n);
    for (std::size_t i = 0; i < n; ++i) eta[i] = static_cast<float>(score(subjects[i], beta));

    const ops::DeviceBuffer<float> x(eta), dy(events), y(n), dx(n);
    const auto view = [n](const auto& buffer) { return ops::TensorView{buffer.data(), {n}}; };
    ops::throw_on_error(ops::logcumsumexp(view(x), view(y)));
    ops::throw_on_error(ops::logcumsumexp_backward(view(x), view(dy), view(dx)));
    const std::vector<float> log_at_risk = y.to_host();
    const std::vector<float> expected_events = dx.to_host();

    Likelihood result;
    const double weight = 1.0 / static_cast<double>(n);
    for (std::size_t i = 0; i < n; ++i) {
        const double observed = subjects[i].event ? 1 : 0;
        result.loss += weight * (events[i] * log_at_risk[i] - observed * eta[i]);
        for (std::size_t k = 0; k < beta.size(); ++k) {
            result.gradient[k] +=
                weight * (expected_events[i] - observed) * subjects[i].covariates[k];
        }
    }
    return result;
}

}  // namespace

int main() try {
    const Coefficients truth{0.8, -0.5, 0.0};
    const std::vector<Subject> subjects = simulate(50'000, truth);

    Coefficients beta{};
    for (int step = 0; step <= 20; ++step) {
        const auto [loss, gradient] = evaluate(subjects, beta);
        if (step % 5 == 0) std::printf("step %2d: -ln L per subject = %.5f\n", step, loss);
        for (std::size_t k = 0; k < beta.size(); ++k) beta[k] -= 1.5 * gradient[k];
    }

    bool recovered = true;
    for (std::size_t k = 0; k < beta.size(); ++k) {
        std::printf("coefficient %zu: fitted %+.3f, true %+.3f\n", k, beta[k], truth[k]);
        recovered &= std::abs(beta[k] - truth[k]) < 0.03;  // five standard errors
    }
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
    return recovered ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
