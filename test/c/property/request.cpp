#include "test/c/property/request.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <iterator>
#include <tuple>

#include <gtest/gtest.h>

namespace ops::test {
namespace {

/// C lets an enum hold any int.
template <class Enum>
void set_enum(Enum& field, int value) {
    static_assert(sizeof field == sizeof value);
    std::memcpy(&field, &value, sizeof value);
}

/// Gives a C function each of its parameters by type, and owns what they point at.
class Arguments {
  public:
    Arguments(const Request& request, std::size_t* bytes) : request_(request), bytes_(bytes) {}

    void give(std::int64_t& segments) const { segments = request_.segments; }
    void give(std::size_t*& bytes) const { bytes = bytes_; }

    void give(const ops_tensor*& tensor) {
        while (request_.tensors.at(next_).is_option) ++next_;
        tensor = pass(request_.tensors[next_++]);
    }

    template <class Options>
    void give(const Options*& pointer) {
        auto& options = std::get<Options>(options_);
        options.instance = request_.instance;
        if (const auto word = request_.reserved) {
            options.reserved[*word % std::size(options.reserved)] = std::uint64_t{1} << *word % 64;
        }
        fill(options);
        pointer = &options;
    }

  private:
    const ops_tensor* pass(const Descriptor& from) {
        if (from.is_null) return nullptr;
        ops_tensor& tensor = tensors_.emplace_back();
        tensor = {from.data, OPS_F32, from.rank,
                  from.lengths.empty() ? nullptr : from.lengths.data(),
                  from.hides_strides ? nullptr : from.strides.data()};
        set_enum(tensor.dtype, from.dtype);
        return &tensor;
    }

    const ops_tensor* option(std::string_view name) {
        const auto found = std::ranges::find(request_.tensors, name, &Descriptor::name);
        return found == request_.tensors.end() ? nullptr : pass(*found);
    }

    void fill(ops_reduce_options& options) const {
        options.dim_count = request_.dim_count.value_or(static_cast<int>(request_.dims.size()));
        std::ranges::copy(request_.dims, options.dims);
        options.alpha = request_.alpha == 1 ? nullptr : &request_.alpha;
        options.beta = request_.beta;
    }

    void fill(ops_scan_options& options) {
        options.dim = request_.dims.at(0);
        options.exclusive = request_.exclusive;
        options.reverse = request_.reverse;
        options.initial = option("initial");
        options.final = option("final");
    }

    void fill(ops_recurrence_gradient_options& options) {
        options.dim = request_.dims.at(0);
        options.reverse = request_.reverse;
        options.initial = option("initial");
        options.d_final = option("d_final");
        options.d_initial = option("d_initial");
    }

    void fill(ops_segment_options& options) {
        options.sorted = request_.sorted;
        options.drop_out_of_range = request_.drop_out_of_range;
        options.plan = option("plan");
        options.dropped = option("dropped");
    }

    void fill(ops_gather_options& options) {
        options.weight = option("weight");
        options.sorted = request_.sorted;
        options.drop_out_of_range = request_.drop_out_of_range;
        options.plan = option("plan");
    }

    void fill(ops_loss_options& options) {
        options.weight = option("weight");
        set_enum(options.reduction, request_.reduction);
    }

    void fill(ops_diagonal_options& options) const {
        options.offset = request_.offset;
        options.dim1 = request_.dims.at(0);
        options.dim2 = request_.dims.at(1);
    }

    const Request& request_;
    std::size_t* bytes_;
    std::size_t next_ = 0;
    std::deque<ops_tensor> tensors_;
    std::tuple<ops_reduce_options, ops_scan_options, ops_recurrence_gradient_options,
               ops_segment_options, ops_gather_options, ops_loss_options, ops_diagonal_options>
        options_{};
};

template <class... Parameters>
Operation::Entry entry(ops_status (*function)(ops_handle, Parameters...)) {
    return [function](ops_handle handle, const Request& request, std::size_t* bytes) {
        Arguments arguments(request, bytes);
        return [&](Parameters... each) {
            (arguments.give(each), ...);
            return function(handle, each...);
        }(Parameters{}...);
    };
}

}  // namespace

bool Descriptor::is_empty() const { return std::ranges::count(lengths, 0) > 0; }

std::ostream& operator<<(std::ostream& out, const Request& request) {
    using testing::PrintToString;
    for (const Descriptor& each : request.tensors) {
        out << "\n  " << each.name << ": dtype " << each.dtype << ", rank " << each.rank
            << ", lengths " << PrintToString(each.lengths) << ", strides "
            << (each.hides_strides ? "null" : PrintToString(each.strides)) << " at " << each.data;
    }
    return out << "\n  dims " << PrintToString(request.dims) << ", offset " << request.offset
               << ", segments " << request.segments << ", instance "
               << PrintToString(request.instance);
}

#define OPS_OPERATION(name) {"ops_" #name, entry(ops_##name), entry(ops_##name##_workspace_size)}
#define OPS_FORWARD(name) OPS_OPERATION(name##_forward)
#define OPS_BOTH_WAYS(name) OPS_OPERATION(name##_forward), OPS_OPERATION(name##_backward)

const std::vector<Operation>& operations() {
    static const std::vector<Operation> all{OPS_FORWARD(sum),
                                            OPS_FORWARD(prod),
                                            OPS_FORWARD(mean),
                                            OPS_FORWARD(amax),
                                            OPS_FORWARD(amin),
                                            OPS_FORWARD(argmax),
                                            OPS_FORWARD(argmin),
                                            OPS_FORWARD(max_with_index),
                                            OPS_FORWARD(min_with_index),
                                            OPS_FORWARD(abs_max),
                                            OPS_FORWARD(norm1),
                                            OPS_FORWARD(norm2),
                                            OPS_FORWARD(logsumexp),
                                            OPS_FORWARD(cumsum),
                                            OPS_FORWARD(cumprod),
                                            OPS_FORWARD(cummax),
                                            OPS_FORWARD(cummin),
                                            OPS_BOTH_WAYS(logcumsumexp),
                                            OPS_BOTH_WAYS(linear_recurrence),
                                            OPS_BOTH_WAYS(unsorted_segment_sum),
                                            OPS_FORWARD(unsorted_segment_mean),
                                            OPS_FORWARD(unsorted_segment_prod),
                                            OPS_FORWARD(unsorted_segment_max),
                                            OPS_FORWARD(unsorted_segment_min),
                                            OPS_FORWARD(unsorted_segment_logsumexp),
                                            OPS_BOTH_WAYS(segment_softmax),
                                            OPS_BOTH_WAYS(gather_segment_sum),
                                            OPS_BOTH_WAYS(multilabel_soft_margin_loss),
                                            OPS_BOTH_WAYS(diag),
                                            OPS_BOTH_WAYS(diagonal),
                                            OPS_BOTH_WAYS(diag_embed),
                                            OPS_BOTH_WAYS(diagflat),
                                            OPS_OPERATION(plan_segments)};
    return all;
}

}  // namespace ops::test
