// The operations of ops.def at run time, with their types erased.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/core/device_operation.hpp"
#include "ops/core/schema.hpp"

namespace ops::table {

using schema::Content;
using schema::Kind;
using schema::Parameter;
using schema::Shape;

struct Operation;

/// An argument for each of an operation's parameters. Options that are not given have their
/// defaults.
struct Call {
    // Not defaulted, which would fill all the empty arguments with zeros.
    explicit Call(const Operation& called) : operation(&called) {}

    const Operation* operation;
    std::array<schema::Argument, schema::max_parameters> arguments;
    const char* instance = nullptr;
};

struct Pick {
    Status status{};
    std::size_t index = 0;  // among the variant's instances
    std::string_view instance{};
    std::size_t workspace_bytes = 0;
};

/// A call that the operation's own checks have seen.
class Problem {
  public:
    const Status& layouts;
    const Status& addresses;
    bool is_empty;

    /// The instance that `execution` names, or else the cheapest that it allows.
    virtual Pick pick(const Execution& execution) const = 0;
    virtual Status run(const Pick& picked, const Execution& execution) const = 0;

    /// That of each instance which the default pick compares, by its name.
    virtual std::vector<std::pair<std::string_view, detail::Launches>> work(
        bool allow_nondeterministic) const = 0;

    /// Whether the invariant instance is the pick whatever the others cost.
    virtual bool must_be_invariant(const Execution& execution) const = 0;

  protected:
    template <class Described>
    explicit Problem(const Described& described)
        : layouts(described.layouts), addresses(described.addresses), is_empty(described.empty) {}
    ~Problem() = default;
};

/// An operation for one dtype.
class Variant {
  public:
    virtual ~Variant() = default;

    /// Checks a call, and lends the problem to `use`.
    virtual void describe(const Call& call,
                          const std::function<void(const Problem&)>& use) const = 0;

    /// Its device ops, and an argument that they take.
    virtual std::vector<std::unique_ptr<BaseOperator>> operators() const = 0;
    virtual std::unique_ptr<BaseArgument> argument(const Call& call) const = 0;

    ops_dtype dtype{};
    ops_dtype accumulator{};
    std::vector<const char*> instances;
};

struct Operation {
    std::string_view name;
    std::string_view c_function;
    const schema::Schema& schema;
    std::vector<std::unique_ptr<const Variant>> variants{};  // those that this build holds

    const schema::Parameters& parameters() const { return schema.parameters; }

    schema::Spelling spelling() const {
        return schema.spelling.command.empty() ? schema::Spelling{name} : schema.spelling;
    }

    /// The first parameter that it takes with such a name, kind, content or shape, or null.
    const Parameter* find(std::string_view parameter) const;
    const Parameter* find(Kind kind) const;
    const Parameter* find(Content content) const;
    const Parameter* find(Shape shape) const;

    std::size_t index_of(const Parameter& parameter) const {
        return static_cast<std::size_t>(&parameter - parameters().begin());
    }

    /// The variant that reads one dtype and writes the other. If only the output is wrong it is any
    /// for the input, whose own checks then say so. Throws if there is none.
    const Variant& variant(ops_dtype input, ops_dtype output) const;

    /// That of a call, whose first tensor chooses the dtype.
    const Variant& variant(const Call& call) const;
};

/// The position of each operation in the table.
enum class Id : std::size_t {
#define OPS_OPERATION(family, name, ...) name,
#define OPS_WIDENING(...)
#include "ops/ops.def"
};

/// It is made as the library loads: a fork could catch a first call making it, and the child would
/// wait for that forever.
std::span<const Operation> operations();

inline const Operation& operation(Id id) { return operations()[static_cast<std::size_t>(id)]; }

/// By its name or that of its C function. Throws if there is none.
const Operation& operation(std::string_view name);

}  // namespace ops::table
