// The checkpoints of a logcumsumexp, as the caller holds them: the state of each line after every
// 128 steps. A gradient starts its tiles from them, so it needs no upsweep and reads x once.
//
//     steps    0 .. 127 | 128 .. 255 | 256 .. 299
//     saved          m0 t0        m1 t1               the running maximum, and the tail beside it
//
// They depend on the line alone, not on the tiles of either call. They count in the order of the
// scan, and leave out any initial state.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/checks.hpp"
#include "ops/core/lines.hpp"
#include "ops/reduce/log_add_exp.hpp"

namespace ops {

namespace detail {

inline constexpr int checkpoint_steps = 128;
inline constexpr int checkpoint_words = 2;

template <class Functor>
inline constexpr bool saves_checkpoints = std::is_same_v<Functor, reduce::LogAddExp>;

}  // namespace detail

/// The length along `dim` of what `logcumsumexp` saves of lines of so many `steps`.
constexpr std::int64_t scan_saved_length(std::int64_t steps) {
    return steps > 0 ? (steps - 1) / detail::checkpoint_steps * detail::checkpoint_words : 0;
}

namespace detail {

/// The shape of `saved`. Segments have no checkpoints, and a scalar is a line of one step.
inline Dims saved_shape(Dims full, int dim, bool has_offsets) {
    if (full.size() == 0) return {0};
    full[dim] = has_offsets ? 0 : scan_saved_length(full[dim]);
    return full;
}

inline Status check_saved(const Operand& saved, const Operand& x, int dim, bool has_offsets) {
    const ops_dtype accumulator = x.tensor.dtype == OPS_F64 ? OPS_F64 : OPS_F32;
    if (Status status = check_layout(saved, accumulator); !status.ok()) return status;
    const Dims shape = saved_shape(x.tensor.lengths, dim, has_offsets);
    if (saved.tensor.lengths == shape) return {};
    return invalid(saved.name, " has shape ", saved.tensor.lengths, " but what is saved of ",
                   x.name, " of shape ", x.tensor.lengths, " along dim ", dim,
                   has_offsets ? ", with offsets," : "", " has shape ", shape);
}

/// Where the checkpoints lie.
struct SavedSteps {
    void* data = nullptr;
    std::uint32_t count = 0;  // in a line; 0 if the call has none
    std::int64_t stride = 0, word_stride = 0;
    Batch<1> lines{};

    /// Folds a checked tensor that is not empty. `order` is that of the scan's lines.
    static SavedSteps of(const Operand& saved, int dim, const Dims& order) {
        const Lines<1> folded = fold_lines({saved}, dim, order);
        return {folded.data[0], static_cast<std::uint32_t>(folded.step.length / checkpoint_words),
                checkpoint_words * folded.step.stride[0], folded.step.stride[0], folded};
    }

    OPS_HOST_DEVICE bool any() const { return count > 0; }
};

}  // namespace detail
}  // namespace ops
