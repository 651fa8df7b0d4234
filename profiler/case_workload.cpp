#include "profiler/case_workload.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "profiler/check.hpp"
#include "profiler/device_tensor.hpp"
#include "profiler/operands.hpp"
#include "profiler/slot_workload.hpp"
#include "profiler/timing.hpp"
#include "profiler/verify.hpp"

namespace ops::profiler {
namespace {

class CaseWorkload final : public Workload {
  public:
    explicit CaseWorkload(const Case& which) : case_(which) {
        const Binding& binding = binding_of(which);
        std::vector<OutputTensor> layouts;
        for (const Slot& slot : slots_of(which)) {
            layouts.push_back(slot.layout);
            if (slot.content != Content::output) ++inputs_;
        }
        title = command_line(which);
        error_bound = profiler::error_bound(which);
        instances = binding.instances();
        reads_output = which.reduce.beta != 0;
        for (const OutputTensor& layout : layouts) bytes += distinct_bytes(layout);
        const Family family = which.function().family;
        if (family == Family::diagonal && !which.builds_matrices()) {
            bytes = 2 * distinct_bytes(layouts[1]);  // only the diagonals are read
        }
        if (reads_output) {
            bytes += distinct_bytes(layouts[1]);
            prior_.emplace(allocate(layouts[1])).randomize(0);
        }

        sets_.resize(static_cast<std::size_t>(buffer_sets(bytes)));
        std::uint32_t seed = 0;
        for (std::vector<DeviceTensor>& set : sets_) {
            for (const OutputTensor& layout : layouts) set.push_back(allocate(layout));
            for (std::size_t i = 0; i < inputs_; ++i) {
                set[i].randomize(++seed, factors());
            }
            if (family == Family::loss) set[1].randomize_labels(++seed);
            if (reads_output) set[1].randomize(0);
            arguments.push_back(binding.make_argument(views_of(set), which));
            arguments.back()->allow_nondeterministic = which.allow_nondeterministic;
        }
    }

    void reset() const override {
        const std::vector<DeviceTensor>& set = sets_.front();
        for (std::size_t i = inputs_; i < set.size(); ++i) set[i].poison();
        if (reads_output) set[1].randomize(0);
    }

    double error(std::int64_t elements) const override {
        return largest_error(case_, views_of(sets_.front()), prior_ ? &prior_->view() : nullptr,
                             elements);
    }

  private:
    DeviceTensor allocate(const OutputTensor& layout) const {
        return {layout.dtype, layout.lengths, layout.strides, case_.misalign};
    }

    /// How many inputs are multiplied together, if any are.
    std::int64_t factors() const {
        return fold_of(case_.function()) == OPS_FOLD_PROD ? case_.line_length() : 0;
    }

    Case case_;
    std::size_t inputs_ = 0;
    std::vector<std::vector<DeviceTensor>> sets_;  // each holds the inputs, then the outputs
    std::optional<DeviceTensor> prior_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Case& which) {
    check(which);
    if (has_slots(which)) return make_slot_workload(which);
    return std::make_unique<CaseWorkload>(which);
}

}  // namespace ops::profiler
