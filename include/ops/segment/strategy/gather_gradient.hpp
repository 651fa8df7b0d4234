// The instance of the gradients of the mean and the extremes of gathered rows, in four steps:
//
//   1. `sorted` by id finds each segment's extreme and counts its ties. For a mean all edges tie,
//      so one column tells their number.
//   2. dy over that count is a *share*, for each segment and column.
//   3. `sorted` by source sums weight · share over the edges that tie, which gives dx.
//   4. The reduce engine sums x · share over the columns in which an edge ties, which gives
//   dweight.
//
// The last two work each term out again, and compare it with the extreme. The workspace holds the
// ids of any offsets, the shares, a mean's counts, and then what each step needs.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/core/for_each.hpp"
#include "ops/core/locator.hpp"
#include "ops/segment/gather_gradient.hpp"
#include "ops/segment/strategy/gather_reduce.hpp"

namespace ops::detail {

/// The matrix of shares. Unless it `averages`, each has its extreme beside it.
template <class T>
struct Shares {
    using Share = typename ExtremeDerivative<T>::Slope;

    void* data;
    bool averages;
    ExtremeKey<T> keys;

    template <int Size>
    OPS_DEVICE Array<Share, Size> load(std::int64_t first) const {
        if (!averages) return at<Share, Size>(first);
        const auto alone = at<T, Size>(first);
        return generate_array<Size>([&](int i) { return Share{0, alone[i]}; });
    }

    OPS_DEVICE void store(std::int64_t place, Share share) const {
        if (averages) {
            static_cast<T*>(data)[place] = share.share;
        } else {
            static_cast<Share*>(data)[place] = share;
        }
    }

    /// The gradient by one factor of the term `own` · `other`.
    OPS_DEVICE T gradient(Share share, T own, T other) const {
        return keys(own * other) < share.max ? 0 : share.share * other;
    }

  private:
    template <class Item, int Size>
    OPS_DEVICE Array<Item, Size> at(std::int64_t first) const {
        const auto read = *reinterpret_cast<const UnitStates<Item, Size>*>(
            static_cast<const Item*>(data) + first);
        return read.all;
    }
};

/// Step 2. The shares of an extreme replace its states.
template <class T>
struct DivideAmongTies {
    using Value = accumulator_t<T>;
    using Rule = ExtremeDerivative<Value>;

    const T* dy;
    const typename Rule::M::State* states;
    Locator<2> places;
    Shares<Value> shares;

    OPS_DEVICE void operator()(std::int64_t place) const {
        const auto offsets = places.at(place).offsets;
        const auto line = LineGradient<Value>::of(Rule::save(states[offsets[1]]),
                                                  Scalar<T>::load(dy + offsets[0]).value());
        shares.store(place, Rule{{}, {~typename Rule::Bits{0}, 0}}.slope(line));
    }
};

/// The terms of step 3, for units of `Size`. A segment is a source, whose row of x each edge reads.
template <class T, int Size>
struct SharedRows {
    using Value = accumulator_t<T>;
    using Share = typename Shares<Value>::Share;
    using Edges = ScaledRows<T, Scalar<T>>;
    static constexpr int vectors = 1;  // since the shares take most of the registers

    Edges edges;  // which gather by the ids
    Shares<Value> shares;
    std::int64_t width;

    template <int Units>
    struct Columns {
        Array<std::int64_t, Units> of_weight, of_shares;
    };

    template <int Depth, int Units>
    struct Rows {
        Array<std::int64_t, Depth> rows;
        Array<Array<Scalar<T>, Units>, Depth> weights;
        Array<Array<Array<Share, Size>, Units>, Depth> read;
        Shares<Value> shares;

        OPS_DEVICE bool has(int /*d*/) const { return !shares.averages; }

        template <class Unit>
        OPS_DEVICE Value value(const Unit& x, int d, int u, int i) const {
            return shares.gradient(read[d][u][i], x.get(i), weights[d][u].value());
        }
    };

    struct OfSource {
        const SharedRows& all;
        std::int64_t source;

        template <int Units>
        OPS_DEVICE Columns<Units> columns(const Array<std::int64_t, Units>& own) const {
            return {all.edges.columns(own), own};
        }

        /// A dropped edge has the weight 0 and the share 0.
        template <int Units, int Depth>
        OPS_DEVICE Rows<Depth, Units> issue(const Columns<Units>& own,
                                            const Array<std::int64_t, Depth>& rows) const {
            const auto ends = all.edges.issue(own.of_weight, rows);
            const auto read = generate_array<Depth>([&](int d) {
                const std::int64_t row = ends.rows[d] * all.width;
                return load_if<Units>(
                    [&](int /*u*/) { return ends.has(d); },
                    [&](int u) { return all.shares.template load<Size>(row + own.of_shares[u]); });
            });
            return {generate_array<Depth>([&](int /*d*/) { return source; }), ends.factors, read,
                    all.shares};
        }
    };

    OPS_DEVICE OfSource of_segment(std::int64_t source) const { return {*this, source}; }
};

/// Step 4, as a problem of the reduce engine.
template <class T>
struct SharedDotProblem : EdgeDotProblem {
    Shares<accumulator_t<T>> shares;
    const T* weight;
    Batch<1> weight_places;
};

/// Its input: x[source] · share, and 0 for an edge that is dropped or does not tie.
template <class T>
class SharedProducts : public EdgeProducts<T> {
    using Value = accumulator_t<T>;

  public:
    template <class Unit>
    struct Operands {
        Unit x;
        Scalar<T> weight;
        Array<typename Shares<Value>::Share, Unit::size> shares;
    };

    explicit SharedProducts(const SharedDotProblem<T>& problem)
        : EdgeProducts<T>(problem),
          shares_(problem.shares),
          weight_(problem.weight),
          weight_places_(problem.weight_places) {}

    /// A 16-bit vector has four vectors of shares.
    static constexpr int in_flight(int wanted) { return std::min(wanted, sizeof(T) == 2 ? 1 : 2); }

    template <class Unit>
    OPS_DEVICE Operands<Unit> read(std::int64_t place) const {
        const auto offsets = this->places_.at(place).offsets;
        const std::int64_t source = this->x_.id_at(offsets[EdgeDotProblem::of_edge]);
        const std::int64_t id = this->dy_.id_at(offsets[EdgeDotProblem::of_edge]);
        if (!this->x_.ids.keeps(source) || !this->dy_.ids.keeps(id)) return {};
        return {Unit::load(this->x_.row(source) + offsets[EdgeDotProblem::of_x]),
                Scalar<T>::load(weight_ + weight_places_.offset(place)),
                shares_.template load<Unit::size>(id * this->dy_.row_stride +
                                                  offsets[EdgeDotProblem::of_dy])};
    }

    template <class Unit>
    OPS_DEVICE Value value(const Operands<Unit>& unit, int i) const {
        return shares_.gradient(unit.shares[i], unit.weight.value(), unit.x.get(i));
    }

  private:
    Shares<Value> shares_;
    const T* weight_;
    Locator<1> weight_places_;
};

template <class T>
struct FromShares : FromEdges<T> {
    using Problem = SharedDotProblem<T>;

    /// A vector must have one weight.
    static bool has_vectors(const Problem& problem) {
        const Axis<1>& fastest = problem.weight_places.batch[0];
        return FromEdges<T>::has_vectors(problem) && fastest.stride[0] == 0 &&
               fastest.length % Vector<T>::size == 0;
    }

    static RuntimeError read(const Problem& problem, const FirstPass<Summing<T>>& pass) {
        const SharedProducts<T> products(problem);
        return pass.plan.reading == Reading::rows && is_aligned(problem.ends[0].rows)
                   ? pass.in_rows(products)
                   : pass.in_elements(products);
    }
};

template <class T>
class EdgeGradient {
    using Value = accumulator_t<T>;
    using Problem = EdgeGradientProblem;
    using M = EdgeExtreme<Value>;
    using State = typename M::State;
    using ById = Counting<SortedEdges<M, T, SortedOutput::states>, EdgeReduceProblem>;
    using Sum = reduce::Monoid<reduce::Add, Value>;
    using BySource = Sorted<Sum, T, true>;
    using Dots = ReduceStrategy<Summing<T>, FromShares<T>>;

  public:
    static Estimate estimate(const Problem& problem) {
        const std::size_t scratch = std::max(
            {ById::estimate(ties_of(problem, nullptr)).workspace_bytes,
             problem.backward.writes ? BySource::estimate(problem.backward).workspace_bytes : 0,
             dot_bytes(dots_of(problem, {}))});
        return {nullptr, ExpandedIds<>::bytes(problem.forward.offsets) + share_bytes(problem) +
                             count_bytes(problem) + scratch};
    }

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        const auto& offsets = problem.forward.offsets;
        auto* first = static_cast<std::byte*>(workspace) + ExpandedIds<>::bytes(offsets);
        const Shares<Value> shares{first, averages(problem), keys_of<Value>(problem.reduction)};
        void* states = shares.averages ? first + share_bytes(problem) : first;
        void* scratch = first + share_bytes(problem) + count_bytes(problem);

        SegmentIds ids = problem.forward.layout.ids;
        ids.validation = Validation::none;  // as step 1 does that
        RuntimeError error = ExpandedIds<>::make(offsets, ids, problem.errors, workspace, stream);
        if (!error) error = ById::run(ties_of(problem, states), scratch, stream);
        if (!error && problem.forward.writes) {
            const DivideAmongTies<T> divide{static_cast<const T*>(problem.dy),
                                            static_cast<const State*>(states),
                                            Locator(problem.share_places), shares};
            error = for_each<2>(problem.share_places.count, divide, stream);
        }
        if (!error) error = sum_by_source(problem, ids, shares, scratch, stream);
        if (error || !problem.dots.writes) return error;

        SharedDotProblem<T> dots = dots_of(problem, shares);
        dots.ends[1].ids = ids;
        if (dot_bytes(dots) == 0) scratch = nullptr;  // which says that the lines are whole
        return instance_for(dots).run(dots, scratch, stream);
    }

  private:
    static bool averages(const Problem& problem) {
        return problem.reduction == EdgeReduction::mean;
    }

    static std::size_t share_bytes(const Problem& problem) {
        const auto count = static_cast<std::size_t>(problem.share_places.count);
        return padded(count * (averages(problem) ? sizeof(Value) : sizeof(State)));
    }

    static std::size_t count_bytes(const Problem& problem) {
        const auto segments = static_cast<std::size_t>(problem.forward.layout.ids.segments);
        return averages(problem) && problem.forward.writes ? padded(segments * sizeof(State)) : 0;
    }

    static EdgeReduceProblem ties_of(const Problem& problem, void* states) {
        EdgeReduceProblem ties{problem.forward, problem.reduction};
        ties.errors = problem.errors;
        ties.layout.data[by_segment] = states;
        if (averages(problem)) {
            ties.layout.columns = Batch<2>::of({});
            ties.weight = {};
        }
        return ties;
    }

    static RuntimeError sum_by_source(const Problem& problem, const SegmentIds& ids,
                                      const Shares<Value>& shares, void* scratch, Stream stream) {
        EdgeSumProblem sums = problem.backward;
        if (!sums.writes) return {};
        sums.errors = problem.errors;
        return BySource::run_with(
            sums, SortedOutput::results, scratch, stream, [&](const SortedPass<Sum, T>& pass) {
                const auto in = [&]<class Unit>(Unit /*unit*/) {
                    return pass.template start<Sum, T, Unit>(SharedRows<T, Unit::size>{
                        {sums.weight, true, ids}, shares, sums.layout.width()});
                };
                return gathers_vectors<T>(sums) ? in(Vector<T>{}) : in(Scalar<T>{});
            });
    }

    static SharedDotProblem<T> dots_of(const Problem& problem, const Shares<Value>& shares) {
        return {problem.dots, shares, static_cast<const T*>(problem.backward.weight.data),
                problem.weight_places};
    }

    template <Planner Plan>
    static constexpr Instance<SharedDotProblem<T>> dots_by{"", &Dots::template estimate<Plan>,
                                                           &Dots::template run<Plan>};

    static Instance<SharedDotProblem<T>> instance_for(const SharedDotProblem<T>& dots) {
        const auto& rows = dots_by<EdgeDots<T>::in_vectors>;
        const bool takes =
            FromShares<T>::has_vectors(dots) && rows.estimate(dots).refusal == nullptr;
        return takes ? rows : dots_by<plan_elements>;
    }

    static std::size_t dot_bytes(const SharedDotProblem<T>& dots) {
        return dots.writes ? instance_for(dots).estimate(dots).workspace_bytes : 0;
    }
};

template <class T, EdgeReduction How>
struct InstanceList<GatherSegmentReduceBackward<T, How>> {
    static constexpr std::array all{
        Instance<EdgeGradientProblem>{"sorted", &EdgeGradient<T>::estimate, &EdgeGradient<T>::run}};
};

}  // namespace ops::detail
