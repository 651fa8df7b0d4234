// The state that one call of a scan leaves and the next goes on from, as the caller holds it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "ops/core/batch.hpp"
#include "ops/core/checks.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/reduce/monoid.hpp"

namespace ops {

/// The elements of the state of a scan of `T`: f64 for floats, and i64 for integers.
template <class T>
using scan_state_t = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

namespace detail {

template <class Functor, class Value>
auto declared_state() {
    if constexpr (reduce::StatefulFunctor<Functor, Value>) {
        return std::type_identity<typename Functor::template State<Value>>{};
    } else {
        return std::type_identity<Value>{};
    }
}

/// The state as the functor declares it. Its monoid may keep more.
template <class T, class Functor>
using FunctorState = typename decltype(declared_state<Functor, accumulator_t<T>>())::type;

/// Whether a line's state is one number. That of any other functor travels as bits.
template <class T, class Functor>
inline constexpr bool carries_a_number =
    std::is_arithmetic_v<FunctorState<T, Functor>> || std::is_same_v<Functor, reduce::LogAddExp>;

}  // namespace detail

/// The length of the extra last dim of the state of `scan<Functor>` over `T`, or 0 if it has none.
/// Only a functor whose `State` is a struct of its own has one.
template <class T, class Functor>
inline constexpr int scan_state_words =
    detail::carries_a_number<detail::element_t<T>, Functor>
        ? 0
        : static_cast<int>(detail::ceil_div<std::size_t>(
              sizeof(typename reduce::Monoid<Functor, accumulator_t<detail::element_t<T>>>::State),
              8));

namespace detail {

/// The states of a call. A gradient runs the other way: it enters with the gradient of the final
/// state, leaves with that of the initial one, and needs the initial one as well.
enum StateRole { entering_state, forward_state, leaving_state, state_roles };

/// The tensor in each role, if the caller gave one.
using StateOperands = Array<std::optional<Operand>, state_roles>;

struct StateTensor {
    void* data = nullptr;
    bool given = false;
    bool narrow = false;  // its dtype is that of the scan
    std::int64_t word_stride = 0;
};

struct ScanStates {
    Array<StateTensor, state_roles> tensors;
    Batch<state_roles> lines;  // in the order in which the scan counts them
    Array<std::int64_t, state_roles> segment_stride;

    bool has_start() const { return tensors[entering_state].given || tensors[forward_state].given; }
    bool has_end() const { return tensors[leaving_state].given; }
    bool any() const { return has_start() || has_end(); }
};

inline constexpr std::int64_t most_segments_with_states = INT32_MAX - 1;

/// Checks a state of the lines of `x` along `dim`, with `words` in a last dim unless that is 0. It
/// keeps `dim` if the lines have `segments`.
inline Status check_state(const Operand& state, const Operand& x, int dim, int words,
                          std::optional<std::int64_t> segments) {
    const ops_dtype own = x.tensor.dtype;
    const ops_dtype wide = own == OPS_I32 || own == OPS_I64 ? OPS_I64 : OPS_F64;
    const bool is_narrow = words == 0 && state.tensor.dtype == own;
    if (Status status = check_layout(state, is_narrow ? own : wide); !status.ok()) return status;
    Dims shape;
    for (int each = 0; each < x.tensor.lengths.size(); ++each) {
        if (each != dim) shape.push_back(x.tensor.lengths[each]);
        if (each == dim && segments) shape.push_back(*segments);
    }
    if (segments && shape.size() == 0) shape.push_back(*segments);
    if (segments && *segments > most_segments_with_states) {
        return invalid(state.name, " is for ", *segments, " segments; the limit is 2^31 - 2");
    }
    if (words > 0) shape.push_back(words);
    if (state.tensor.lengths == shape) return {};
    return invalid(state.name, " has shape ", state.tensor.lengths, " but the state of ", x.name,
                   " of shape ", x.tensor.lengths, " along dim ", dim,
                   segments ? ", with these offsets," : "", " has shape ", shape);
}

/// Only two states may be one tensor: they are read and written before and after the `others`.
inline Status check_state_addresses(std::span<const Operand> states,
                                    std::span<const Operand> others) {
    if (Status status = check_addresses(states); !status.ok()) return status;
    for (const Operand& state : states) {
        for (const Operand& other : others) {
            const bool is_written = state.role != Role::input;
            if (!is_written && other.role == Role::input) continue;
            const Operand& read = is_written ? other : state;
            const Operand& written = is_written ? state : other;
            const Operand pair[] = {{read.name, read.tensor},
                                    {written.name, unbroadcast(written.tensor), Role::output}};
            if (Status status = check_addresses(pair); !status.ok()) return status;
        }
    }
    return {};
}

/// Folds checked states that are not empty. `order` has the dims of `x` but `dim`, fastest first.
inline ScanStates fold_states(const StateOperands& states, const InputTensor& x, int dim,
                              const Dims& order, int words, bool has_segments) {
    ScanStates folded{};
    Array<Axis<state_roles>, OPS_MAX_RANK> axes{};
    for (int i = 0; i < order.size(); ++i) axes[i].length = x.lengths[static_cast<int>(order[i])];
    for (int role = 0; role < state_roles; ++role) {
        const std::optional<Operand>& state = states[role];
        if (!state) continue;
        const InputTensor& tensor = state->tensor;
        folded.tensors[role] = {const_cast<void*>(tensor.data), true, dtype_size(tensor.dtype) < 8,
                                words > 1 ? tensor.strides[tensor.strides.size() - 1] : 0};
        for (int i = 0; i < order.size(); ++i) {
            const auto of_x = static_cast<int>(order[i]);
            axes[i].stride[role] = tensor.strides[of_x < dim || has_segments ? of_x : of_x - 1];
        }
        if (has_segments && tensor.lengths[dim] > 1) {
            folded.segment_stride[role] = tensor.strides[dim];
        }
    }
    folded.lines = Batch<state_roles>::of({axes.items, static_cast<std::size_t>(order.size())});
    return folded;
}

}  // namespace detail
}  // namespace ops
