#include "profiler/case_workload.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <vector>

#include "profiler/device_tensor.hpp"
#include "profiler/operands.hpp"
#include "profiler/slot_workload.hpp"
#include "profiler/timing.hpp"
#include "profiler/verify.hpp"

namespace ops::profiler {
namespace {

/// The inputs of a case, with no data.
std::vector<OutputTensor> inputs_of(const Case& which) {
    const Function& function = which.function();
    std::vector inputs{layout_of(which.dtype, which.input_shape(), which.input_strides)};
    if (function.family != Family::loss) return inputs;
    inputs.push_back(inputs[0]);
    if (which.loss.is_weighted()) inputs.push_back(layout_of(which.dtype, which.weight_shape()));
    if (function.is_gradient()) inputs.push_back(layout_of(which.dtype, which.result_shape()));
    return inputs;
}

/// Those and then the output.
std::vector<OutputTensor> layouts_of(const Case& which) {
    std::vector tensors = inputs_of(which);
    const ops_dtype dtype =
        which.function().indexed ? OPS_I64 : which.output_dtype.value_or(which.dtype);
    tensors.push_back(layout_of(dtype, which.output_shape(), which.output_strides));
    return tensors;
}

class CaseWorkload final : public Workload {
  public:
    explicit CaseWorkload(const Case& which) : case_(which), inputs_(inputs_of(which).size()) {
        const Binding& binding = binding_of(which);
        const std::vector<OutputTensor> layouts = layouts_of(which);
        throw_on_error(binding.check_layouts(layouts, which));
        if (detail::is_empty(which.shape) || detail::is_empty(layouts.back().lengths)) {
            throw std::invalid_argument("the shape has no elements to time");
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
        return case_.function().fold == OPS_FOLD_PROD ? case_.line_length() : 0;
    }

    Case case_;
    std::size_t inputs_;
    std::vector<std::vector<DeviceTensor>> sets_;  // each holds the inputs, then the outputs
    std::optional<DeviceTensor> prior_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Case& which) {
    if (has_slots(which)) return make_slot_workload(which);
    return std::make_unique<CaseWorkload>(which);
}

}  // namespace ops::profiler
