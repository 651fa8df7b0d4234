// The results that the references state, from every instance.
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "src/case/values.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

using profiler::split;

struct Stated {
    Values values, tolerances;
};

/// `ops_edge_case` has the notation.
std::map<std::string, Stated> tensors_in(std::string_view text) {
    std::map<std::string, Stated> tensors;
    for (const std::string_view part : split(text, ';')) {
        std::vector<std::string_view> words = split(part, ' ');
        std::erase(words, "");
        if (words.empty()) continue;
        auto& [values, tolerances] = tensors[std::string(words[0])];
        for (std::size_t i = 2; i < words.size(); ++i) {
            const std::string word(words[i]);
            const auto number_after = [&](std::string_view sign, double otherwise) {
                const std::size_t at = word.find(sign);
                return at == std::string::npos ? otherwise
                                               : std::strtod(&word[at + sign.size()], nullptr);
            };
            const double first = std::strtod(word.c_str(), nullptr);
            const bool counts = word.find("..") != std::string::npos;
            const double count = counts ? number_after("..", 0) - first + 1
                                 : word.find('*') != std::string::npos ? first
                                                                       : 1;
            for (int k = 0; k < count; ++k) {
                values.push_back(counts ? first + k : number_after("*", first));
            }
            tolerances.resize(values.size(), number_after("~", 0));
        }
    }
    return tensors;
}

void expect_stated(const Values& got, const Stated& want) {
    ASSERT_EQ(got.size(), want.values.size());
    for (std::size_t i = 0; i < got.size(); ++i) {
        const double value = want.values[i];
        ASSERT_TRUE(got[i] == value || (std::isnan(got[i]) && std::isnan(value)) ||
                    std::abs(got[i] - value) < want.tolerances[i] * std::abs(value))
            << "[" << i << "] is " << got[i] << ", not " << value;
    }
}

using EdgeCases = testing::TestWithParam<std::string>;

TEST_P(EdgeCases, HoldInEveryInstance) {
    const ops_edge_case* all = profiler::reference_of(table::operation(GetParam())).edge_cases;
    for (const ops_edge_case* each = all; each->dtypes != nullptr; ++each) {
        for (const std::string_view dtype : split(each->dtypes, ' ')) {
            Trial trial{{GetParam(), {}, each->flags}};
            trial.call.dtype = profiler::dtype_in(dtype);
            if (!is_built(trial.call.dtype)) continue;
            for (const auto& [name, given] : tensors_in(each->inputs)) {
                trial.values[name] = given.values;
            }
            SCOPED_TRACE(command_line(trial.call) + ": " + each->inputs);
            for (const auto& [instance, outputs] : check_instances(trial)) {
                SCOPED_TRACE(instance);
                for (const auto& [name, want] : tensors_in(each->outputs)) {
                    expect_stated(outputs.at(name), want);
                }
            }
        }
    }
}

std::vector<std::string> with_edge_cases() {
    std::vector<std::string> names;
    for (const table::Operation& each : table::operations()) {
        if (profiler::reference_of(each).edge_cases != nullptr) names.emplace_back(each.name);
    }
    return names;
}

INSTANTIATE_TEST_SUITE_P(, EdgeCases, testing::ValuesIn(with_edge_cases()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace ops::test
