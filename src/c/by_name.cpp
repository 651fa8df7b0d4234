// The C functions that take an operation by its name.
#include <array>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "src/c/serve.hpp"

namespace ops::c {
namespace {

using schema::Kind;
using schema::Parameter;

template <class Enum, std::size_t Size>
const char* word_for(Enum value, const std::array<const char*, Size>& words) {
    return words.at(static_cast<std::size_t>(value));
}

nlohmann::ordered_json json_of(const Parameter& parameter) {
    constexpr std::array kinds{"tensor",       "flag",    "dim",  "dims",
                               "optional_dim", "integer", "real", "choice"};
    constexpr std::array contents{"values",  "factors", "labels",  "results", "ids",
                                  "sources", "classes", "indices", "count",   "plan",
                                  "state",   "saved",   "offsets"};
    constexpr std::array shapes{"full",       "reduced",   "lines",   "along",       "total",
                                "terms",      "broadcast", "ids",     "segments",    "sources",
                                "prefix",     "plan",      "scalar",  "diag",        "diagonal",
                                "diag_embed", "diagflat",  "offsets", "source_plan", "checkpoints"};
    nlohmann::ordered_json json{{"name", parameter.name},
                                {"kind", word_for(parameter.kind, kinds)},
                                {"optional", parameter.is_member}};
    if (parameter.is_tensor()) {
        json["written"] = parameter.is_written;
        json["content"] = word_for(parameter.content, contents);
        json["shape"] = word_for(parameter.shape, shapes);
    }
    if (parameter.words > 0) json["words"] = parameter.words;
    for (const std::string_view name : parameter.choices.names) json["choices"].push_back(name);
    return json;
}

struct Listing {
    std::vector<const char*> names;
    std::vector<std::string> schemas;
};

/// Made as the library loads, so that no fork finds it half made.
const Listing& listing = *new Listing([] {
    Listing all;
    for (const table::Operation& operation : table::operations()) {
        nlohmann::ordered_json json{{"name", operation.name},
                                    {"c_function", operation.c_function},
                                    {"dtypes", nlohmann::json::array()}};
        for (const auto& variant : operation.variants) {
            const bool is_first =
                &operation.variant(variant->dtype, variant->dtype) == variant.get();
            if (is_first) json["dtypes"].push_back(dtype_name(variant->dtype));
        }
        for (const Parameter& parameter : operation.parameters()) {
            if (parameter.is_taken()) json["parameters"].push_back(json_of(parameter));
        }
        all.names.push_back(operation.name.data());
        all.schemas.push_back(json.dump());
    }
    return all;
}());

/// The parameter of a named argument, which must not have come before.
const Parameter& parameter_for(const table::Call& call, const char* name, bool is_tensor) {
    const table::Operation& operation = *call.operation;
    const char* what = is_tensor ? "tensor" : "option";
    if (name == nullptr) refuse("the name of a ", what, " is null");
    const Parameter* found = operation.find(name);
    if (found == nullptr || found->is_tensor() != is_tensor) {
        refuse(operation.name, " has no ", what, " called '", name, "'");
    }
    const schema::Argument& known = call.arguments[operation.index_of(*found)];
    if (known.tensor || known.value.index() != 0) refuse(name, " is given twice");
    return *found;
}

schema::Value value_of(const Parameter& parameter, const ops_option& option) {
    const bool is_real = parameter.kind == Kind::real;
    const bool is_list = parameter.kind == Kind::dims;
    if ((option.integer != 0 && (is_real || is_list)) || (option.real != 0 && !is_real) ||
        ((option.count != 0 || option.list != nullptr) && !is_list)) {
        refuse("the value of ", parameter.name, " belongs in ",
               is_real   ? "real"
               : is_list ? "list and count"
                         : "integer");
    }
    if (is_real) return option.real;
    if (!is_list) return whole_value(parameter, option.integer);
    check_count("the count of a list", option.count);
    if (option.count > 0) required(option.list, "list");
    return Dims(std::span(option.list, static_cast<std::size_t>(option.count)));
}

template <class T>
std::span<const T> array_of(const T* first, int count, std::string_view name) {
    if (count < 0) refuse("the count of ", name, " is ", count);
    if (count > 0) required(first, name);
    return {first, static_cast<std::size_t>(count)};
}

void serve_named(ops_handle handle, const ops_call* pointer, std::size_t* bytes) {
    const ops_call& given = required(pointer, "call");
    check_reserved(given.reserved, "call");
    const table::Operation& operation = table::operation(&required(given.operation, "operation"));
    table::Call call(operation);
    call.instance = given.instance;
    for (const auto& [name, tensor] : array_of(given.tensors, given.tensor_count, "tensors")) {
        const Parameter& parameter = parameter_for(call, name, true);
        if (tensor == nullptr) continue;
        call.arguments[operation.index_of(parameter)].tensor = view_of(tensor, parameter.name);
    }
    for (const ops_option& option : array_of(given.options, given.option_count, "options")) {
        const Parameter& parameter = parameter_for(call, option.name, false);
        call.arguments[operation.index_of(parameter)].value = value_of(parameter, option);
    }
    for (const Parameter& parameter : operation.parameters()) {
        const schema::Argument& argument = call.arguments[operation.index_of(parameter)];
        if (!parameter.is_member && !argument.tensor && argument.value.index() == 0) {
            refuse(operation.name, " needs ", parameter.name);
        }
    }
    serve(handle, call, bytes);
}

}  // namespace
}  // namespace ops::c

using namespace ops;
using namespace ops::c;

ops_status ops_operations(const char* const** names, int* count) {
    return guarded([&] {
        required(names, "names");
        required(count, "count") = static_cast<int>(listing.names.size());
        *names = listing.names.data();
    });
}

ops_status ops_schema(const char* operation, const char** json) {
    return guarded([&] {
        const table::Operation& found = table::operation(&required(operation, "operation"));
        const auto position = static_cast<std::size_t>(&found - table::operations().data());
        required(json, "json") = listing.schemas[position].c_str();
    });
}

ops_status ops_run(ops_handle handle, const ops_call* call) {
    return guarded([&] {
        forget_instance(handle);
        serve_named(handle, call, nullptr);
    });
}

ops_status ops_workspace_size(ops_handle handle, const ops_call* call, size_t* bytes) {
    return guarded([&] {
        forget_instance(handle);
        serve_named(handle, call, &required(bytes, "bytes"));
    });
}

ops_status ops_list_instances(const char* function, ops_dtype dtype, const char* const** names,
                              int* count) {
    return guarded([&] {
        const table::Operation& operation = table::operation(&required(function, "function"));
        required(names, "names");
        required(count, "count");
        const ops_dtype input = checked_enum(dtype, OPS_I64, "dtype");
        if (operation.variants.empty()) {
            refuse("this build has no operation called '", function, "'");
        }
        const std::vector<const char*>& listed = operation.variant(input, input).instances;
        *names = listed.data();
        *count = static_cast<int>(listed.size());
    });
}
