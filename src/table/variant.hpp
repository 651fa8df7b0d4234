// Calls an operation's typed `describe` with the arguments of a `Call`.
#pragma once

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <typeindex>

#include "ops/diagonal/schemas.hpp"
#include "src/table/table.hpp"

namespace ops::table {

/// Gives each argument of `describe` in turn, by its type.
class Arguments {
  public:
    explicit Arguments(const Call& call) : call_(call) {}

    template <class T>
    decltype(auto) next() {
        if constexpr (std::is_constructible_v<T, const OutputTensor&> && !std::is_aggregate_v<T>) {
            // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only members may be absent.
            return *call_.arguments[next_++].tensor;
        } else if constexpr (std::is_same_v<T, std::int64_t>) {
            return std::get<T>(call_.arguments[next_++].value);
        } else if constexpr (std::is_same_v<T, DiagonalFunction>) {
            return function();
        } else if constexpr (std::is_empty_v<T>) {
            return T{};
        } else {
            T options;
            store_members(&options);
            return options;
        }
    }

  private:
    DiagonalFunction function() const;
    void store_members(void* options) const;

    const Call& call_;
    std::size_t next_ = 0;
};

template <class P>
class TypedProblem final : public Problem {
  public:
    TypedProblem(std::span<const detail::Instance<P>> instances,
                 const detail::Described<P>& checked)
        : Problem(checked), instances_(instances), described_(checked) {}

    Pick pick(const Execution& execution) const override {
        auto [status, instance, estimate] = detail::pick(instances_, described_, execution);
        if (instance == nullptr) return {std::move(status)};
        return {{},
                static_cast<std::size_t>(instance - instances_.data()),
                instance->name,
                estimate.workspace_bytes};
    }

    std::vector<std::pair<std::string_view, detail::Launches>> work(
        bool allow_nondeterministic) const override {
        std::vector<std::pair<std::string_view, detail::Launches>> all;
        for (const auto& each : instances_) {
            const auto estimate = detail::estimate_of(each, described_, allow_nondeterministic);
            if (!each.invariant && estimate.refusal == nullptr) {
                all.emplace_back(each.name, estimate.work);
            }
        }
        return all;
    }

    bool must_be_invariant(const Execution& execution) const override {
        return detail::required_pick(instances_, described_, execution).instance != nullptr;
    }

    Status run(const Pick& picked, const Execution& execution) const override {
        const detail::Pick<P> typed{
            picked.status, &instances_[picked.index], {nullptr, picked.workspace_bytes}};
        return detail::run(typed, described_, execution.workspace, execution.stream);
    }

  private:
    std::span<const detail::Instance<P>> instances_;
    const detail::Described<P>& described_;
};

template <class Describe>
class TypedVariant;

/// Operations with one signature share this code, and differ in two pointers.
template <class P, class... Parameters>
class TypedVariant<detail::Described<P>(Parameters...)> final : public Variant {
    using Describe = detail::Described<P>(Parameters...);
    using List = std::span<const detail::Instance<P>>;

  public:
    TypedVariant(Describe* check, List list, std::type_index type)
        : describe_(check), list_(list), type_(type) {
        for (const auto& instance : list) instances.push_back(instance.name.data());
    }

    void describe(const Call& call, const std::function<void(const Problem&)>& use) const override {
        const detail::Described<P> checked = described(call);
        use(TypedProblem<P>(list_, checked));
    }

    std::vector<std::unique_ptr<BaseOperator>> operators() const override {
        std::vector<std::unique_ptr<BaseOperator>> all;
        for (const auto& each : list_) {
            all.push_back(std::make_unique<detail::Operator<P>>(each, list_, type_));
        }
        return all;
    }

    std::unique_ptr<BaseArgument> argument(const Call& call) const override {
        return detail::Operator<P>(list_.front(), list_, type_).argument_of(described(call));
    }

  private:
    detail::Described<P> described(const Call& call) const {
        Arguments source(call);
        // Braces fix the order in which the arguments are taken.
        const std::tuple<decltype(source.next<std::decay_t<Parameters>>())...> arguments{
            source.next<std::decay_t<Parameters>>()...};
        return std::apply(describe_, arguments);
    }

    Describe* describe_;
    List list_;
    std::type_index type_;
};

}  // namespace ops::table
