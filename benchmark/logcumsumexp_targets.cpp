#include <cstdint>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "benchmark/targets.hpp"

namespace ops::benchmark {
namespace {

/// The shapes with which this operation was proposed for MIOpen, scanned on the last dim.
std::vector<Case> published(const char* flags) {
    const std::vector<Dims> shapes{
        {512, 64, 112, 112}, {512, 64, 56, 56},  {512, 128, 56, 56}, {512, 128, 28, 28},
        {512, 256, 28, 28},  {512, 256, 14, 14}, {512, 512, 14, 14}, {512, 512, 7, 7},
        {512, 1024, 7, 7},   {512, 1024, 100},   {1024, 1024, 7, 7}, {1024, 1024, 100},
        {64, 112, 112, 512}, {64, 56, 56, 512},  {128, 56, 56, 512}, {128, 28, 28, 512},
        {256, 28, 28, 512},  {256, 14, 14, 512}, {512, 14, 14, 512}, {512, 7, 7, 512},
        {1024, 7, 7, 512},   {1024, 100, 512},   {1024, 7, 7, 1024}, {1024, 100, 1024}};
    std::vector<Case> cases;
    cases.reserve(shapes.size());
    for (const Dims& shape : shapes) cases.push_back({shaped(shape) + flags, shaped(shape)});
    return cases;
}

/// Matrices of about 2^26 elements with short, medium and long rows. Their `flags` may speak of the
/// rows as {0}, and of the length plus `extra` as {1}. Without flags that is the length of a row.
std::vector<Case> rough(std::int64_t extra, const char* flags = nullptr) {
    std::vector<Case> cases;
    for (const std::int64_t length : {28, 100, 512, 1024, 4096, 32768, 1048576}) {
        const std::int64_t rows = (std::int64_t{1} << 20) / length * 64;
        const std::string plain = shaped({rows, length});
        cases.push_back({flags
                             ? plain + " " + fmt::format(fmt::runtime(flags), rows, length + extra)
                             : shaped({rows, length + extra}),
                         plain});
    }
    return cases;
}

std::vector<Case> only(const Dims& shape, int dim) {
    return {{fmt::format("{} --dim {}", shaped(shape), dim)}};
}

}  // namespace

std::vector<Target> logcumsumexp_targets() {
    constexpr Figure of_copy = Figure::share_of_copy;
    constexpr Figure of_plain = Figure::share_of_plain;
    std::vector<Target> targets;
    const auto add = [&](const char* group, const char* name, Figure figure, Bounds mean,
                         Bounds worst, const std::vector<Case>& cases) {
        for (const char* function : {"logcumsumexp", "logcumsumexp_backward"}) {
            targets.push_back({group, name, function, figure, mean, worst, cases});
        }
    };
    add("published", "24 published shapes", of_copy, {93, 85}, {75, 75}, published(""));
    add("options", "with reverse", of_plain, {95, 95}, {}, published(" --reverse"));
    add("options", "with exclusive", of_plain, {95, 95}, {}, published(" --exclusive"));
    add("layouts", "one step shorter", of_plain, {}, {70, 70}, rough(-1));
    add("layouts", "one step longer", of_plain, {}, {70, 70}, rough(1));
    add("layouts", "padded input rows", of_plain, {}, {70, 70}, rough(4, "--strides {1},1"));
    add("layouts", "unaligned bases", of_plain, {}, {70, 70}, rough(0, "--misalign 1"));
    add("layouts", "all transposed", of_plain, {}, {70, 70},
        rough(0, "--strides 1,{0} --output-strides 1,{0}"));
    add("layouts", "inputs transposed", of_plain, {}, {70, 75}, rough(0, "--strides 1,{0}"));

    const auto add_long = [&](const char* name, Figure figure, Bounds forward, Bounds backward,
                              const std::vector<Case>& cases) {
        targets.push_back({"long", name, "logcumsumexp", figure, forward, {}, cases});
        targets.push_back({"long", name, "logcumsumexp_backward", figure, backward, {}, cases});
    };
    add_long("64x4096x768, dim 1", of_copy, {90, 75}, {65, 55}, only({64, 4096, 768}, 1));
    add_long("2^28", of_copy, {86, 72}, {}, only({1 << 28}, 0));
    add_long("64x2^20", of_copy, {90, 78}, {}, only({64, 1 << 20}, 1));
    add_long("8x65536x256, dim 1", of_copy, {88, 75}, {}, only({8, 65536, 256}, 1));
    add_long("1048576x2, dim 0", Figure::microseconds, {25, 25}, {}, only({1 << 20, 2}, 0));

    // With the checkpoints, as autograd runs them. Saving may cost the forward call 3%.
    const auto add_saved = [&](const std::string& name, Bounds backward, const Dims& shape,
                               int dim) {
        const std::string plain = only(shape, dim).front().call;
        const std::string saved = plain + " --saved";
        targets.push_back(
            {"long", name + ", saving", "logcumsumexp", of_plain, {97, 97}, {}, {{saved, plain}}});
        targets.push_back({"long",
                           name + ", from saved",
                           "logcumsumexp_backward",
                           of_copy,
                           backward,
                           {},
                           {{saved}}});
    };
    add_saved("64x4096x768, dim 1", {88, 72}, {64, 4096, 768}, 1);
    add_saved("2^28", {75, 55}, {1 << 28}, 0);
    add_saved("64x2^20", {75, 55}, {64, 1 << 20}, 1);
    add_saved("8x65536x256, dim 1", {75, 55}, {8, 65536, 256}, 1);
    return targets;
}

}  // namespace ops::benchmark
