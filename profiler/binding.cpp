#include "profiler/binding.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/operands.hpp"
#include "src/catalogue.hpp"

namespace ops::profiler {
namespace {

/// Calls `callee` with the arguments of an operation, which its options tell apart.
template <class... Arguments>
auto pass(void (* /*signature*/)(Arguments...), const auto& callee, Tensors tensors,
          const Case& which) {
    constexpr auto count = sizeof...(Arguments);
    using Last = std::decay_t<std::tuple_element_t<count - 1, std::tuple<Arguments...>>>;
    [[maybe_unused]] const auto named = [&](std::string_view name) {
        return tensor_named(which, tensors, name);
    };
    if constexpr (std::is_same_v<Last, ReduceOptions> && count == 3) {
        return callee(tensors[0], tensors[1], which.reduce);
    } else if constexpr (std::is_same_v<Last, ReduceOptions>) {
        // A tensor between the input and the indices takes the values.
        const auto values = tensors.size() == 3 ? std::optional(tensors[1]) : std::nullopt;
        return callee(tensors[0], values, tensors.back(), which.reduce);
    } else if constexpr (std::is_same_v<Last, ScanOptions>) {
        const ScanOptions options{which.scan.dim, which.scan.exclusive, which.scan.reverse,
                                  named("initial"), named("final")};
        if constexpr (count == 3) {
            return callee(tensors[0], tensors[1], options);
        } else {
            return callee(tensors[0], tensors[1], tensors[2], options);
        }
    } else if constexpr (std::is_same_v<Last, RecurrenceGradientOptions>) {
        return callee(tensors[0], tensors[1], tensors[2], tensors[3], tensors[4],
                      Last{which.scan.dim, which.scan.reverse, named("initial"), named("d_final"),
                           named("d_initial")});
    } else if constexpr (std::is_same_v<Last, SegmentOptions>) {
        const SegmentOptions options{which.segment.assume_sorted, named("plan"), named("dropped"),
                                     which.segment.drop_out_of_range};
        if constexpr (count == 4) {
            return callee(tensors[0], tensors[1], tensors[2], options);
        } else if constexpr (count == 5) {
            return callee(tensors[0], tensors[1], which.segments(), tensors[2], options);
        } else {
            return callee(tensors[0], tensors[1], tensors[2], which.segments(), tensors[3],
                          options);
        }
    } else if constexpr (std::is_same_v<Last, GatherOptions>) {
        return callee(tensors[0], tensors[1], tensors[2], tensors[3],
                      Last{named("weight"), which.segment.assume_sorted, named("plan"),
                           which.segment.drop_out_of_range});
    } else if constexpr (std::is_same_v<Last, LossOptions>) {
        LossOptions options{.reduction = which.loss.reduction};
        if (which.loss.is_weighted()) options.weight = tensors[2];
        if constexpr (count == 5) {
            return callee(tensors[0], tensors[1], tensors.back(), SoftMargin{}, options);
        } else {
            return callee(tensors[0], tensors[1], tensors.last(2)[0], tensors.back(), SoftMargin{},
                          options);
        }
    } else if constexpr (std::is_same_v<Last, DiagonalOptions>) {
        return callee(which.diagonal_function(), tensors[0], tensors[1], which.diagonal);
    } else if constexpr (std::is_same_v<Last, SegmentGradientOptions>) {
        const Last options{which.segment.drop_out_of_range};
        if constexpr (count == 4) {
            return callee(tensors[0], tensors[1], tensors[2], options);
        } else {
            return callee(tensors[0], tensors[1], tensors[2], tensors[3], tensors[4], options);
        }
    } else {
        return callee(tensors[0], which.segments(), tensors[1]);
    }
}

template <class Operation>
struct Binder {
    using DeviceOp = detail::DeviceOperation<Operation>;
    static constexpr typename Operation::Signature* signature = nullptr;

    static std::vector<std::unique_ptr<BaseOperator>> instances() {
        std::vector<std::unique_ptr<BaseOperator>> erased;
        for (const auto& each : DeviceOp::all()) erased.emplace_back(new DeviceOp(each));
        return erased;
    }

    static std::unique_ptr<BaseArgument> make_argument(Tensors tensors, const Case& which) {
        const DeviceOp first(DeviceOp::all().front());
        const auto make = [&](const auto&... all) { return first.MakeArgumentPointer(all...); };
        return pass(signature, make, tensors, which);
    }

    static Description describe(Tensors tensors, const Case& which) {
        const auto take = [](const auto&... all) {
            auto described = Operation::describe(all...);
            return Description{described.layouts, Settings::of(all...),
                               std::move(described.tensors)};
        };
        return pass(signature, take, tensors, which);
    }
};

}  // namespace

const std::vector<Binding>& bindings() {
    static const std::vector<Binding> all = [] {
        std::vector<Binding> found;
        detail::for_each_operation([&]<class Operation>(const detail::Listed<Operation>& listed) {
            using Bound = Binder<Operation>;
            found.push_back({listed.name, listed.dtype, listed.accumulator, Bound::instances,
                             Bound::make_argument, Bound::describe});
        });
        return found;
    }();
    return all;
}

const Binding& binding_of(const Case& which) {
    const ops_dtype input = which.function().is_plan() ? which.segment.id_dtype : which.dtype;
    const ops_dtype output = which.output_dtype.value_or(input);
    std::vector<std::string_view> inputs;
    std::vector<std::string_view> outputs{dtype_name(input)};
    const auto note = [](std::vector<std::string_view>& names, ops_dtype dtype) {
        if (std::ranges::count(names, dtype_name(dtype)) == 0) names.push_back(dtype_name(dtype));
    };
    for (const Binding& each : bindings()) {
        if (each.name != which.name) continue;
        note(inputs, each.dtype);
        if (each.dtype != input) continue;
        if (output == each.dtype || output == each.accumulator) return each;
        note(outputs, each.accumulator);
    }
    if (inputs.empty()) throw std::invalid_argument("this build has no instances of " + which.name);
    if (std::ranges::count(inputs, outputs.front()) == 0) {
        throw std::invalid_argument(
            fmt::format("{} has no instances for dtype {}; this build has: {}", which.name,
                        outputs.front(), fmt::join(inputs, " ")));
    }
    throw std::invalid_argument(
        fmt::format("{} of {} has no instances for output dtype {}; this build has: {}", which.name,
                    outputs.front(), dtype_name(output), fmt::join(outputs, " ")));
}

}  // namespace ops::profiler
