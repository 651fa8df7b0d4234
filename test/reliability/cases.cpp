#include "test/reliability/cases.hpp"

#include <algorithm>
#include <set>
#include <string>

namespace ops::test {
namespace {

using profiler::Case;
using profiler::Family;
using profiler::IdPattern;
using profiler::Weighting;

class Table {
  public:
    explicit Table(const profiler::Binding& binding)
        : binding_(binding), function_(case_of(binding, {}).function()) {}

    void add_main(std::int64_t scale) {
        if (function_.is_plan()) {
            for (const std::int64_t segments : {20, 4100}) {
                add({2500 * scale}).segment = {.segments = segments, .id_dtype = binding_.dtype};
            }
            return;
        }
        switch (function_.family) {
            case Family::reduce:
                add({33'000 * scale});
                add({40 * scale, 104}).reduce.dims = {1};
                add({1400 * scale, 24}).reduce.dims = {0};
                add({40, 112 * scale}).reduce.dims = {0};
                break;
            case Family::scan:
                add({2, 16'400 * scale});
                add({40 * scale, 100}).scan = {-1, may_be_exclusive(), true};
                carry(add({600 * scale, 24})).scan.dim = 0;
                break;
            case Family::segment:
                add({2000 * scale, 8}).segment = {20, IdPattern::zipf};
                add({500 * scale, 5}).segment = {
                    .segments = 100 * scale, .id_dtype = OPS_I64, .planned = groups_rows()};
                if (scale > 1) add({5000 * scale, 2}).segment = {3000};  // for the platform's sort
                if (function_.is_gather() && function_.is_gradient()) add({2, 17'000 * scale});
                if (!function_.is_gather() && !function_.is_softmax()) {
                    add({300, 16 * scale}).segment = {40};
                }
                break;
            case Family::loss:
                add({2, 16'400 * scale});
                add({40 * scale, 104}).loss = {LossReduction::none, Weighting::classes};
                transpose(add({24 * scale, 200})).loss = {LossReduction::none};
                break;
            case Family::diagonal:
                add_diagonals(scale);
                break;
        }
    }

    void add_side() {
        if (function_.is_plan()) return;
        switch (function_.family) {
            case Family::reduce:
                add({5, 7, 33}).reduce.dims = {0, 2};
                break;
            case Family::scan:
                carry(add({3, 1001})).scan.reverse = true;
                add({50, 7}).scan.dim = 0;
                add({43, 101});
                transpose(add({24, 50}));
                break;
            case Family::segment:
                add({70, 2, 8}).segment = {.segments = 5,
                                           .ids = IdPattern::sorted,
                                           .assume_sorted = true,
                                           .weight_rank = 3};
                add({40, 2}).segment = {.segments = 3, .ids = IdPattern::same};
                add({40, 1}).segment = {4100};
                break;
            case Family::loss:
                add({9, 33}).loss = {LossReduction::sum};
                add({9, 33}).loss = {LossReduction::none};
                add({3, 4, 40}).loss = {LossReduction::none, Weighting::classes};
                cases.back().input_strides = {200, 48, 1};
                transpose(add({9, 40})).loss = {LossReduction::mean, Weighting::elements};
                break;
            case Family::diagonal:
                break;
        }
    }

    std::vector<Case> cases;

  private:
    Case& add(const Dims& shape) { return cases.emplace_back(case_of(binding_, shape)); }

    void add_diagonals(std::int64_t scale) {
        const std::int64_t side = 40 * scale;
        if (function_.command == "diag") {
            add({side}).diagonal = {1};
            add({side, side + 3}).diagonal = {-1};
        } else if (function_.command == "diagonal") {
            add({side, 12, 20}).diagonal = {2, 1, 2};
        } else if (function_.command == "diag_embed") {
            add({side, 11}).diagonal = {-1};
        } else {
            add({4, side / 4});
        }
    }

    bool may_be_exclusive() const { return !function_.indexed && !function_.is_recurrence(); }
    bool groups_rows() const { return !function_.is_gradient() || function_.is_softmax(); }

    Case& carry(Case& call) const {
        call.carries = !function_.is_gradient() || function_.is_recurrence();
        return call;
    }

    static Case& transpose(Case& call) {
        call.input_strides = {1, call.shape[0]};
        return call;
    }

    const profiler::Binding& binding_;
    profiler::Function function_;
};

}  // namespace

std::vector<profiler::Binding> bindings_in(const std::vector<ops_dtype>& dtypes) {
    std::vector<profiler::Binding> found = profiler::bindings();
    std::erase_if(found,
                  [&](const auto& each) { return std::ranges::count(dtypes, each.dtype) == 0; });
    return found;
}

std::vector<Case> main_cases(const profiler::Binding& binding, std::int64_t scale) {
    Table table(binding);
    table.add_main(scale);
    return table.cases;
}

std::vector<Case> side_cases(const profiler::Binding& binding) {
    Table table(binding);
    table.add_side();
    return table.cases;
}

void for_each_instance(const std::vector<Case>& calls,
                       const std::function<void(const Job&, const BaseOperator&)>& test) {
    std::set<std::string> left;
    for (const auto& each : profiler::binding_of(calls.front()).instances()) {
        left.insert(each->GetTypeString());
    }
    if (calls.front().function().family == Family::diagonal &&
        std::ranges::none_of(calls, &Case::builds_matrices)) {
        left.erase("two_passes");
    }
    for (const Case& call : calls) {
        const Job job(call);
        for (const auto& instance : job.instances()) {
            SCOPED_TRACE(describe_run(call, *instance, {}));
            test(job, *instance);
            left.erase(instance->GetTypeString());
        }
        for (const std::string& name : job.left_out()) left.erase(name);
    }
    EXPECT_EQ(left, std::set<std::string>{}) << "these instances take none of the cases";
}

}  // namespace ops::test
