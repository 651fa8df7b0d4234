#include <cstdint>
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {
namespace {

using ScanCase = profiler::Case;
using Shape = std::vector<std::int64_t>;

/// The shapes with which this operation was proposed for MIOpen, scanned on the last dim.
std::vector<Case> published(bool exclusive, bool reverse) {
    const std::vector<Shape> shapes{
        {512, 64, 112, 112}, {512, 64, 56, 56},  {512, 128, 56, 56}, {512, 128, 28, 28},
        {512, 256, 28, 28},  {512, 256, 14, 14}, {512, 512, 14, 14}, {512, 512, 7, 7},
        {512, 1024, 7, 7},   {512, 1024, 100},   {1024, 1024, 7, 7}, {1024, 1024, 100},
        {64, 112, 112, 512}, {64, 56, 56, 512},  {128, 56, 56, 512}, {128, 28, 28, 512},
        {256, 28, 28, 512},  {256, 14, 14, 512}, {512, 14, 14, 512}, {512, 7, 7, 512},
        {1024, 7, 7, 512},   {1024, 100, 512},   {1024, 7, 7, 1024}, {1024, 100, 1024}};
    std::vector<Case> cases;
    cases.reserve(shapes.size());
    for (const Shape& shape : shapes) {
        cases.push_back({{"", shape, {-1, exclusive, reverse}}, {"", shape}});
    }
    return cases;
}

/// Matrices of about 2^26 elements with short, medium and long rows, each changed by `roughen`.
std::vector<Case> rough(void (*roughen)(ScanCase&, std::int64_t rows, std::int64_t length)) {
    std::vector<Case> cases;
    for (const std::int64_t length : {28, 100, 512, 1024, 4096, 32768, 1048576}) {
        const std::int64_t rows = (std::int64_t{1} << 20) / length * 64;
        Case& added = cases.emplace_back(Case{{"", {rows, length}}, {"", {rows, length}}});
        roughen(added.call, rows, length);
    }
    return cases;
}

void shorten(ScanCase& scan, std::int64_t /*rows*/, std::int64_t length) {
    scan.shape[1] = length - 1;
}
void lengthen(ScanCase& scan, std::int64_t /*rows*/, std::int64_t length) {
    scan.shape[1] = length + 1;
}
void pad(ScanCase& scan, std::int64_t /*rows*/, std::int64_t length) {
    scan.input_strides = {length + 4, 1};
}
void misalign(ScanCase& scan, std::int64_t /*rows*/, std::int64_t /*length*/) { scan.misalign = 1; }

void transpose_inputs(ScanCase& scan, std::int64_t rows, std::int64_t /*length*/) {
    scan.input_strides = {1, rows};
}

void transpose_all(ScanCase& scan, std::int64_t rows, std::int64_t /*length*/) {
    scan.input_strides = scan.output_strides = {1, rows};
}

std::vector<Case> only(const Shape& shape, int dim) { return {{{"", shape, {.dim = dim}}}}; }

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
    add("published", "24 published shapes", of_copy, {93, 85}, {75, 75}, published(false, false));
    add("options", "with reverse", of_plain, {95, 95}, {}, published(false, true));
    add("options", "with exclusive", of_plain, {95, 95}, {}, published(true, false));
    add("layouts", "one step shorter", of_plain, {}, {70, 70}, rough(shorten));
    add("layouts", "one step longer", of_plain, {}, {70, 70}, rough(lengthen));
    add("layouts", "padded input rows", of_plain, {}, {70, 70}, rough(pad));
    add("layouts", "unaligned bases", of_plain, {}, {70, 70}, rough(misalign));
    add("layouts", "all transposed", of_plain, {}, {70, 70}, rough(transpose_all));
    add("layouts", "inputs transposed", of_plain, {}, {70, 70}, rough(transpose_inputs));

    const auto add_long = [&](const char* name, Figure figure, Bounds forward, Bounds backward,
                              const std::vector<Case>& cases) {
        targets.push_back({"long", name, "logcumsumexp", figure, forward, {}, cases});
        targets.push_back({"long", name, "logcumsumexp_backward", figure, backward, {}, cases});
    };
    add_long("64x4096x768, dim 1", of_copy, {90, 75}, {65, 55}, only({64, 4096, 768}, 1));
    add_long("2^28", of_copy, {65, 50}, {}, only({1 << 28}, 0));
    add_long("64x2^20", of_copy, {65, 50}, {}, only({64, 1 << 20}, 1));
    add_long("8x65536x256, dim 1", of_copy, {65, 50}, {}, only({8, 65536, 256}, 1));
    add_long("1048576x2, dim 0", Figure::microseconds, {25, 25}, {}, only({1 << 20, 2}, 0));
    return targets;
}

}  // namespace ops::benchmark
