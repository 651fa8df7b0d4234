// The Composable Kernel protocol, as one adaptor over any operation's instances.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include "ops/core/instance.hpp"

namespace ops {

/// How an invoker runs. With `time_kernel` it runs `cold_niters` times to warm up, times `nrepeat`
/// more runs and waits for them. An argument that a second run would change, such as a scan in
/// place or a reduction with a `beta`, is run and timed once.
struct StreamConfig {
    Stream stream{};
    bool time_kernel = false;
    int cold_niters = 5;
    int nrepeat = 50;
};

/// The arguments of one call, from `MakeArgumentPointer`. Any instance of the same device op takes
/// it. It refers to the tensors' memory and does not own it.
class BaseArgument {
  public:
    virtual ~BaseArgument() = default;

    /// Where the call finds its workspace; see `BaseOperator::SetWorkSpacePointer`.
    Workspace workspace;

    /// Admits instances whose bits may differ between runs. Without it they refuse the argument.
    bool allow_nondeterministic = false;

    /// As in `Execution`. If the instance `invariant` takes the argument, the others then refuse
    /// it.
    bool batch_invariant = detail::is_invariant_by_default();
};

/// Runs one instance.
class BaseInvoker {
  public:
    virtual ~BaseInvoker() = default;

    /// Puts the work on the stream. Returns the mean milliseconds of a run if it was timed, else 0.
    /// Throws `Error` if the argument is not supported, if the platform refuses the launch, or if
    /// a kernel has found an error in its data.
    virtual float Run(const BaseArgument* argument, const StreamConfig& config = {}) = 0;
};

/// One instance of a device op, whatever the operation and the dtype.
class BaseOperator {
  public:
    virtual ~BaseOperator() = default;

    /// The instance's name: unique within its device op, stable, and safe to type in a shell.
    virtual std::string GetTypeString() const = 0;

    /// A success if this instance takes the argument, else the reason why not.
    virtual Status CheckArgument(const BaseArgument* argument) const = 0;

    /// Whether this instance takes the argument.
    bool IsSupportedArgument(const BaseArgument* argument) const {
        return CheckArgument(argument).ok();
    }

    /// Whether the one-call function would pick this instance for the argument.
    virtual bool IsDefaultPick(const BaseArgument* argument) const = 0;

    /// The bytes of workspace that this instance needs for the argument.
    virtual std::size_t GetWorkSpaceSize(const BaseArgument* argument) const = 0;

    /// Gives the argument a workspace. `bytes`, if given, is checked against what a run needs.
    /// Without a workspace, a run that needs one allocates it in stream order.
    void SetWorkSpacePointer(BaseArgument* argument, void* workspace,
                             std::size_t bytes = SIZE_MAX) const {
        argument->workspace = {workspace, workspace == nullptr ? 0 : bytes};
    }

    /// An invoker of this instance. It may outlive the operator.
    virtual std::unique_ptr<BaseInvoker> MakeInvokerPointer() const = 0;
};

namespace detail {

/// All of a device op but its arguments. Operations with one kind of problem share this code.
template <class Problem>
class Operator : public BaseOperator {
  public:
    using List = std::span<const Instance<Problem>>;

    Operator(const Instance<Problem>& instance, List all, std::type_index operation)
        : instance_(instance), all_(all), operation_(operation) {}

    std::string GetTypeString() const override { return std::string(instance_.name); }

    Status CheckArgument(const BaseArgument* argument) const override {
        const Status& status = open(argument).status();
        return status.ok() ? offer(argument).status : status;
    }

    bool IsDefaultPick(const BaseArgument* argument) const override {
        return pick(all_, open(argument), execution_of(argument)).instance == &instance_;
    }

    std::size_t GetWorkSpaceSize(const BaseArgument* argument) const override {
        return offer(argument).estimate.workspace_bytes;
    }

    std::unique_ptr<BaseInvoker> MakeInvokerPointer() const override {
        return std::make_unique<Invoker>(*this);
    }

    std::unique_ptr<BaseArgument> argument_of(Described<Problem>&& described) const {
        return std::make_unique<Argument>(operation_, std::move(described));
    }

  private:
    struct Argument final : BaseArgument {
        Argument(std::type_index maker, Described<Problem>&& problem)
            : operation(maker), described(std::move(problem)) {}

        std::type_index operation;
        Described<Problem> described;
    };

    class Invoker final : public BaseInvoker {
      public:
        explicit Invoker(const Operator& op) : op_(std::make_unique<Operator>(op)) {}

        float Run(const BaseArgument* argument, const StreamConfig& config) override {
            const Described<Problem>& described = op_->open(argument);
            const Pick<Problem> picked = op_->offer(argument);
            const auto repeat = [&](int runs) {
                for (int i = 0; i < runs; ++i) {
                    throw_on_error(run(picked, described, argument->workspace, config.stream));
                }
            };
            if (!config.time_kernel) {
                repeat(1);
                return 0;
            }
            const int runs = described.repeatable && config.nrepeat > 1 ? config.nrepeat : 1;
            if (described.repeatable) repeat(config.cold_niters);
            double seconds = 0;
            throw_on_error(time_on_device(seconds, config.stream, [&] { repeat(runs); }));
            throw_on_error(collect_error());
            return static_cast<float>(1e3 * seconds / runs);
        }

      private:
        std::unique_ptr<const Operator> op_;
    };

    const Described<Problem>& open(const BaseArgument* argument) const {
        const auto* own = dynamic_cast<const Argument*>(argument);
        return own != nullptr && own->operation == operation_ ? own->described : foreign_;
    }

    static Execution execution_of(const BaseArgument* argument) {
        if (argument == nullptr) return {};
        return {.allow_nondeterministic = argument->allow_nondeterministic,
                .batch_invariant = argument->batch_invariant};
    }

    Pick<Problem> offer(const BaseArgument* argument) const {
        return consider(instance_, all_, open(argument), execution_of(argument));
    }

    const Instance<Problem>& instance_;
    List all_;
    std::type_index operation_;
    Described<Problem> foreign_{invalid("the argument is null or was made by another device op")};
};

template <class Operation, class Describe = decltype(Operation::describe)>
class DeviceOperation;

template <class Operation, class Result, class... Arguments>
class DeviceOperation<Operation, Result(Arguments...)> final
    : public Operator<typename Operation::Problem> {
    using Problem = typename Operation::Problem;

  public:
    explicit DeviceOperation(const Instance<Problem>& instance)
        : Operator<Problem>(instance, all(), typeid(Operation)) {}

    static Instances<Operation> all() { return instances<Operation>(); }

    /// Takes what the one-call function takes. A bad argument is reported when it is used.
    std::unique_ptr<BaseArgument> MakeArgumentPointer(Arguments... arguments) const {
        return this->argument_of(Operation::describe(arguments...));
    }

    /// The same without the options, for an operation whose documentation lets them be left out.
    template <class... Leading>
        requires(sizeof...(Leading) + 1 == sizeof...(Arguments))
    std::unique_ptr<BaseArgument> MakeArgumentPointer(const Leading&... arguments) const {
        return this->argument_of(Operation::describe(arguments...));
    }
};

}  // namespace detail

/// Lists the instances of a device op, such as `DeviceLogCumSumExp<float>`. Instance 0 takes every
/// valid problem.
template <class DeviceOp>
struct DeviceOperationInstanceFactory {
    static std::vector<std::unique_ptr<DeviceOp>> GetInstances() {
        std::vector<std::unique_ptr<DeviceOp>> operators;
        for (const auto& each : DeviceOp::all()) {
            operators.push_back(std::make_unique<DeviceOp>(each));
        }
        return operators;
    }
};

}  // namespace ops
