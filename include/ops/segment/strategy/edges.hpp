// The sum of gathered rows is `sorted` over scaled rows. Its gradient by the weight is a sum of the
// reduce engine, over products that are worked out as they are read.
#pragma once

#include <cstdint>

#include "ops/core/locator.hpp"
#include "ops/reduce/instances.hpp"
#include "ops/segment/edge_problem.hpp"
#include "ops/segment/strategy/expand.hpp"
#include "ops/segment/strategy/sorted.hpp"

namespace ops::detail {

template <class T>
struct EdgeSum {
    using Reduction = Sorted<reduce::Monoid<reduce::Add, accumulator_t<T>>, T, true>;

    static Estimate estimate(const EdgeSumProblem& problem) {
        Estimate estimate = Reduction::estimate(problem);
        estimate.work.back().footprint =
            static_cast<double>(problem.sources.segments * problem.layout.width()) * sizeof(T);
        return estimate;
    }

    static RuntimeError run(const EdgeSumProblem& problem, void* workspace, Stream stream) {
        return Reduction::run_with(
            problem, SortedOutput::results, workspace, stream, [&](const auto& pass) {
                return pass.reduce_scaled_rows(problem.weight, &problem.sources);
            });
    }
};

/// An input of the reduce engine: x[source] · dy[id], and 0 for a dropped edge.
template <class T>
class EdgeProducts {
  public:
    using Element = T;
    using Cursor = std::int64_t;

    template <class Unit>
    struct Operands {
        Unit x, dy;
    };

    explicit EdgeProducts(const EdgeDotProblem& problem)
        : x_(problem.ends[0]),
          dy_(problem.ends[1]),
          places_(problem.places),
          reporter_(problem.errors.reporter()) {}

    static constexpr int in_flight(int wanted) { return wanted > 4 ? 4 : wanted; }

    OPS_HOST_DEVICE static Cursor at(std::int64_t place) { return place; }
    OPS_HOST_DEVICE static std::uintptr_t position(Cursor place) {
        return static_cast<std::uintptr_t>(place);
    }

    template <class Unit>
    OPS_DEVICE Operands<Unit> read(Cursor place) const {
        const auto offsets = places_.at(place).offsets;
        const std::int64_t source = x_.id_at(offsets[EdgeDotProblem::of_edge]);
        const std::int64_t id = dy_.id_at(offsets[EdgeDotProblem::of_edge]);
        if (!x_.ids.keeps(source) || !dy_.ids.keeps(id)) [[unlikely]] {
            const bool is_source = source >= x_.ids.segments;
            validate_id(is_source ? x_.ids : dy_.ids, is_source ? source : id, reporter_);
            return {};
        }
        return {Unit::load(x_.row(source) + offsets[EdgeDotProblem::of_x]),
                Unit::load(dy_.row(id) + offsets[EdgeDotProblem::of_dy])};
    }

    template <class Unit>
    OPS_DEVICE static accumulator_t<T> value(const Operands<Unit>& unit, int i) {
        return unit.x.get(i) * unit.dy.get(i);
    }

  protected:
    struct End {
        const T* rows;
        std::int64_t row_stride, id_stride;
        IdMemory ids;

        explicit End(const EdgeEnd& end)
            : rows(static_cast<const T*>(end.rows)),
              row_stride(end.row_stride),
              id_stride(end.ids.places.batch[0].stride[0]),
              ids(end.ids) {}

        OPS_DEVICE std::int64_t id_at(std::int64_t edge) const {
            return ids.at_offset(edge * id_stride);
        }
        OPS_DEVICE const T* row(std::int64_t id) const { return rows + id * row_stride; }
    };

    End x_, dy_;
    Locator<EdgeDotProblem::operands> places_;
    Reporter reporter_;
};

/// Feeds a sum with those products.
template <class T>
struct FromEdges {
    using Problem = EdgeDotProblem;

    static Footprint footprint(const Problem& /*problem*/) {
        Footprint footprint = footprint_of<Summing<T>>;
        footprint.tensors = 2;
        return footprint;
    }

    static bool has_vectors(const Problem& problem) {
        constexpr int width = Vector<T>::size;
        return problem.places.is_made_of_vectors(width, Problem::of_x) &&
               problem.places.is_made_of_vectors(width, Problem::of_dy) &&
               problem.ends[0].row_stride % width == 0 && problem.ends[1].row_stride % width == 0;
    }

    static RuntimeError read(const Problem& problem, const FirstPass<Summing<T>>& pass) {
        const bool in_vectors = pass.plan.reading == Reading::rows &&
                                is_aligned(problem.ends[0].rows) &&
                                is_aligned(problem.ends[1].rows);
        const EdgeProducts<T> products(problem);
        return in_vectors ? pass.in_rows(products) : pass.in_elements(products);
    }
};

template <class T>
struct EdgeDots : ReduceStrategy<Summing<T>, FromEdges<T>> {
    using Base = ReduceStrategy<Summing<T>, FromEdges<T>>;
    static constexpr Planner in_vectors = plan_rows<block_threads, true>;

    static Estimate estimate_strided(const EdgeDotProblem& problem) {
        return with_ids(
            problem, problem.writes ? Base::template estimate<plan_elements>(problem) : Estimate{});
    }

    /// Vectors save the look-ups of all their elements but one, so they always win.
    static Estimate estimate_rows(const EdgeDotProblem& problem) {
        if (!problem.writes) return with_ids(problem, {});
        if (!FromEdges<T>::has_vectors(problem)) return {"the rows are not made of whole vectors"};
        Estimate estimate = Base::template estimate<in_vectors>(problem);
        estimate.work = {};
        return with_ids(problem, estimate);
    }

    template <Planner Plan>
    static RuntimeError run(const EdgeDotProblem& problem, void* workspace, Stream stream) {
        if (!problem.offsets) return reduce<Plan>(problem, workspace, stream);
        EdgeDotProblem by_ids = problem;
        const RuntimeError error = ExpandedIds<>::make(problem.offsets, by_ids.ends[1].ids,
                                                       problem.errors, workspace, stream);
        // The reduce engine splits its lines if it is given a workspace.
        const bool splits =
            problem.writes && Base::template estimate<Plan>(problem).workspace_bytes > 0;
        void* rest = static_cast<std::byte*>(workspace) + ExpandedIds<>::bytes(problem.offsets);
        return error ? error : reduce<Plan>(by_ids, splits ? rest : nullptr, stream);
    }

  private:
    static Estimate with_ids(const EdgeDotProblem& problem, Estimate estimate) {
        estimate.workspace_bytes += ExpandedIds<>::bytes(problem.offsets);
        return estimate;
    }

    /// Without terms the reduction reads no edge, so the ends are validated apart.
    template <Planner Plan>
    static RuntimeError reduce(const EdgeDotProblem& problem, void* workspace, Stream stream) {
        for (const EdgeEnd& end : problem.ends.items) {
            if (problem.has_terms) break;
            if (auto error = ValidationKernel<SegmentIds>::start(end.ids, problem.errors, stream)) {
                return error;
            }
        }
        return problem.writes ? Base::template run<Plan>(problem, workspace, stream)
                              : RuntimeError{};
    }
};

}  // namespace ops::detail
