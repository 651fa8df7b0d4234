// Fits a stratified Cox proportional-hazards model to simulated survival data. Each stratum, here a
// hospital, has a baseline hazard of its own.
//
// Sort each stratum from the longest follow-up to the shortest, and those still at risk at an event
// are a prefix of it. So, for risk scores η, one logcumsumexp with the strata's offsets gives every
// denominator of the likelihood:
//
//     -ln L = Σ over events i of (y[last subject with i's time] - η[i]),   y = logcumsumexp(η)
//
// (Breslow's rule for ties), and one backward call gives its gradient.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

#include <ops/ops.hpp>

namespace {

using Coefficients = std::array<double, 3>;

constexpr std::size_t strata = 40;

struct Subject {
    std::size_t stratum;
    Coefficients covariates;
    double days;
    bool event;  // false if follow-up ended first
};

std::pair<std::size_t, double> order_of(const Subject& subject) {
    return {subject.stratum, -subject.days};
}

double score(const Subject& subject, const Coefficients& beta) {
    return std::inner_product(beta.begin(), beta.end(), subject.covariates.begin(), 0.0);
}

std::vector<Subject> simulate(std::size_t count, const Coefficients& beta) {
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    std::exponential_distribution<double> waiting(1.0 / 1000);
    std::uniform_int_distribution<std::size_t> hospital(0, strata - 1);
    std::vector<Subject> subjects(count);
    for (Subject& subject : subjects) {
        for (double& covariate : subject.covariates) covariate = normal(random);
        // Hospitals differ in size, in their baseline and in their patients, which would bias a
        // model without strata.
        subject.stratum = std::min(hospital(random), hospital(random));
        const double baseline = 2.0 * static_cast<double>(subject.stratum) / strata - 0.7;
        subject.covariates[2] += baseline;
        const double event_day = waiting(random) / std::exp(baseline + score(subject, beta));
        const double last_day = 2 * waiting(random);
        subject.days = std::ceil(std::min(event_day, last_day));
        subject.event = event_day <= last_day;
    }
    std::ranges::sort(subjects, {}, order_of);
    return subjects;
}

/// Where each stratum starts, and where the last ends.
std::vector<std::int32_t> offsets_of(const std::vector<Subject>& subjects) {
    std::vector<std::int32_t> offsets(strata + 1);
    for (const Subject& subject : subjects) ++offsets[subject.stratum + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    return offsets;
}

/// The number of events at each time in a stratum, placed on its last subject with that time.
std::vector<float> count_events(const std::vector<Subject>& subjects) {
    std::vector<float> events(subjects.size());
    for (std::size_t i = subjects.size(), last = i - 1; i-- > 0;) {
        if (order_of(subjects[i]) != order_of(subjects[last])) last = i;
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
    const ops::DeviceBuffer<std::int32_t> offsets(offsets_of(subjects));
    const ops::ScanOptions by_stratum{.offsets = ops::TensorView{offsets.data(), {strata + 1}}};
    ops::throw_on_error(ops::logcumsumexp(view(x), view(y), by_stratum));
    ops::throw_on_error(ops::logcumsumexp_backward(view(x), view(dy), view(dx), by_stratum));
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
