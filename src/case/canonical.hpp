// From the arguments of a call to the one case that stands for its problem. The profiler goes from
// a command line to arguments and comes back this way too, so every spelling ends as the same text.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ops/segment/edge_problem.hpp"
#include "src/case/case.hpp"

namespace ops::profiler {

/// All that tells the problems of a function apart, but for their tensors. Alpha and the size of
/// beta change no instance's work, and a program may pass new ones in every call.
struct Settings {
    Dims dims{};
    bool exclusive = false;
    bool reverse = false;
    bool has_beta = false;
    bool sorted = false;
    std::optional<std::int64_t> segments{};  // if no tensor has a row for each
    LossReduction reduction = LossReduction::mean;
    DiagonalOptions diagonal{};

    /// From the arguments of any operation.
    static Settings of(const auto&... arguments) {
        Settings settings;
        (settings.note(arguments), ...);
        return settings;
    }

    /// Calls `visit` with integers that are the same only for the same settings.
    void for_each_word(const auto& visit) const {
        visit(dims.size());
        for (const std::int64_t dim : dims) visit(dim);
        for (const bool flag : {exclusive, reverse, has_beta, sorted}) visit(flag);
        visit(segments.value_or(-1));
        visit(static_cast<int>(reduction));
        visit(diagonal.offset);
        for (const auto& dim : {diagonal.dim1, diagonal.dim2}) visit(dim.value_or(OPS_MAX_RANK));
    }

  private:
    void note(const ReduceOptions& options) {
        dims = options.dims;
        has_beta = options.beta != 0;
    }

    void note(const ScanOptions& options) {
        dims = {options.dim};
        exclusive = options.exclusive;
        reverse = options.reverse;
    }

    void note(const RecurrenceGradientOptions& options) {
        dims = {options.dim};
        reverse = options.reverse;
    }

    void note(const SegmentOptions& options) { sorted = options.sorted; }
    void note(const GatherOptions& options) { sorted = options.sorted; }
    void note(std::int64_t count) { segments = count; }
    void note(const LossOptions& options) { reduction = options.reduction; }
    void note(const DiagonalOptions& options) { diagonal = options; }
    void note(const auto& /*other*/) {}
};

/// The case of a call whose layouts are checked, from the tensors that `describe` kept. There is
/// none if one of its tensors is empty, which leaves nothing worth timing.
std::optional<Case> canonical_case(std::string_view function, const Settings& settings,
                                   std::span<const detail::Operand> tensors);

}  // namespace ops::profiler
