#include "src/table/table.hpp"

#include <algorithm>

#include "src/table/dtypes.hpp"
#include "src/table/schemas.hpp"
#include "src/table/variant.hpp"

namespace ops::table {
namespace {

using namespace detail;

/// Those of an operation's dtypes whose instances this build holds.
constexpr DtypeSet built(std::string_view family, DtypeSet dtypes) {
    if (std::string_view(OPS_BUILT_FAMILIES).find(family) == std::string_view::npos) return 0;
    return (dtypes & in_any_build) != 0 ? dtypes : dtypes & OPS_BUILT_DTYPES;
}

template <class Describe, class List>
[[gnu::noinline]] void add_variant(table::Operation& operation, ops_dtype dtype,
                                   ops_dtype accumulator, Describe* describe, List instances,
                                   const std::type_info& type) {
    auto variant = std::make_unique<TypedVariant<Describe>>(describe, instances, type);
    variant->dtype = dtype;
    variant->accumulator = accumulator;
    operation.variants.push_back(std::move(variant));
}

/// It is never destroyed, because calls may come while the process exits.
const std::vector<Operation>& make_table() {
    auto& all = *new std::vector<Operation>;
#define OPS_VARIANTS(family, dtypes, widens, ...)                                     \
    for_each_element<built(#family, dtypes), widens>([&]<class T, class Value>() {    \
        add_variant(all.back(), dtype_of<T>, dtype_of<Value>, &__VA_ARGS__::describe, \
                    instances<__VA_ARGS__>(), typeid(__VA_ARGS__));                   \
    });
#define OPS_OPERATION(family, name, suffix, count, dtypes, ...) \
    all.push_back({#name, "ops_" #name #suffix, schema::name}); \
    OPS_VARIANTS(family, dtypes, false, __VA_ARGS__)
#define OPS_WIDENING(family, name, dtypes, ...) OPS_VARIANTS(family, dtypes, true, __VA_ARGS__)
#include "ops/ops.def"
    return all;
}

// Before the other objects of a program, which may list the operations as they are made.
struct Table {
    const std::vector<Operation>& all = make_table();
};
[[gnu::init_priority(1000)]] const Table the_table;

const Parameter* find_parameter(const Operation& operation, const auto& matches) {
    for (const Parameter& parameter : operation.parameters()) {
        if (parameter.is_taken() && matches(parameter)) return &parameter;
    }
    return nullptr;
}

}  // namespace

std::span<const Operation> operations() { return the_table.all; }

const Operation& operation(std::string_view name) {
    for (const Operation& each : operations()) {
        if (each.name == name || each.c_function == name) return each;
    }
    throw Error(invalid("no operation is called '", name.substr(0, 200), "'"));
}

const Parameter* Operation::find(std::string_view parameter) const {
    return find_parameter(*this, [&](const Parameter& each) { return each.name == parameter; });
}

const Parameter* Operation::find(Kind kind) const {
    return find_parameter(*this, [&](const Parameter& each) { return each.kind == kind; });
}

const Parameter* Operation::find(Content content) const {
    return find_parameter(
        *this, [&](const Parameter& each) { return each.is_tensor() && each.content == content; });
}

const Parameter* Operation::find(Shape shape) const {
    return find_parameter(
        *this, [&](const Parameter& each) { return each.is_tensor() && each.shape == shape; });
}

const Variant& Operation::variant(ops_dtype input, ops_dtype output) const {
    const Variant* found = nullptr;
    for (const auto& each : variants) {
        if (each->dtype != input) continue;
        if (each->accumulator == output || output == input) return *each;
        if (found == nullptr) found = each.get();
    }
    if (found != nullptr) return *found;

    std::string taken;
    for (const auto& each : variants) {
        const std::string word = std::string(" ").append(dtype_name(each->dtype));
        if (taken.find(word) == std::string::npos) taken += word;
    }
    throw Error({OPS_UNSUPPORTED, std::string(c_function) + " has no instances for dtype " +
                                      std::string(dtype_name(input)) + "; this build has" +
                                      (taken.empty() ? " none" : ":" + taken)});
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): only members may be absent.
const Variant& Operation::variant(const Call& call) const {
    ops_dtype input = call.arguments[0].tensor->dtype;
    // Ids of another dtype are a bad argument, not one that some build could take.
    if (parameters()[0].content == Content::ids && input != OPS_I32) input = OPS_I64;
    const Parameter* results = find(Content::results);
    return variant(input,
                   results != nullptr ? call.arguments[index_of(*results)].tensor->dtype : input);
}
// NOLINTEND(bugprone-unchecked-optional-access)

DiagonalFunction Arguments::function() const {
    const auto& parameters = call_.operation->parameters();
    return schema::diagonal_function(std::max(parameters[0].shape, parameters[1].shape))
        .value_or(DiagonalFunction::diag);
}

void Arguments::store_members(void* options) const {
    const auto& parameters = call_.operation->parameters();
    for (std::size_t i = next_; i < parameters.size(); ++i) {
        const schema::Argument& argument = call_.arguments[i];
        if (argument.tensor || argument.value.index() != 0) parameters[i].store(options, argument);
    }
}

}  // namespace ops::table
