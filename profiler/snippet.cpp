#include "profiler/snippet.hpp"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "src/case/values.hpp"
#include "src/table/c_layout.hpp"

namespace ops::profiler {
namespace {

enum class Language { cpp, c };

/// The value of an option, or nothing if it has the library's default.
std::string value_in(Language language, const Parameter& option, const schema::Value& value) {
    const bool in_c = language == Language::c;
    if (option.kind == Kind::dims) {
        const Dims dims = value.index() == 0 ? Dims{} : std::get<Dims>(value);
        return in_c && dims.size() == 0 ? "" : fmt::format("{{{}}}", fmt::join(dims, ", "));
    }
    if (const auto* real = std::get_if<double>(&value)) {
        if (*real == option.preset) return "";
        return in_c && table::is_pointer_in_c(option) ? fmt::format("&(double){{{}}}", *real)
                                                      : fmt::to_string(*real);
    }
    const auto* whole = std::get_if<std::int64_t>(&value);
    if (whole == nullptr) return "";
    if (option.kind == Kind::choice) {
        std::string name(option.choices.names[static_cast<std::size_t>(*whole)]);
        if (!in_c) return fmt::format("ops::{}::{}", option.choices.type, name);
        std::ranges::transform(name, name.begin(),
                               [](char letter) { return std::toupper(letter); });
        return text_of(option.choices.c_prefix) + name;
    }
    const bool is_preset = static_cast<double>(*whole) == option.preset;
    if (is_preset && (option.kind == Kind::flag || option.kind == Kind::integer)) return "";
    if (in_c && table::is_pointer_in_c(option)) {
        return fmt::format("&({}){{{}}}", option.kind == Kind::dim ? "int" : "int64_t", *whole);
    }
    return option.kind == Kind::flag && !in_c ? "true" : fmt::to_string(*whole);
}

struct Snippet {
    std::vector<std::string> arguments, members;

    Snippet(Language language, const Case& which) {
        for (const Parameter& parameter : which.operation->parameters()) {
            if (!parameter.is_taken() || (parameter.is_tensor() && !which.has(parameter))) continue;
            const std::string value =
                parameter.is_tensor()
                    ? (language == Language::c ? "&" : "") + text_of(parameter.name)
                    : value_in(language, parameter, which.value(parameter));
            if (!parameter.is_member) arguments.push_back(value);
            if (!parameter.is_member || value.empty()) continue;
            if (parameter.kind == Kind::dims && language == Language::c) {
                members.push_back(
                    fmt::format(".dim_count = {}", std::get<Dims>(which.value(parameter)).size()));
            }
            members.push_back(fmt::format(".{} = {}", parameter.name, value));
        }
    }
};

/// C takes both dims of a matrix or neither.
Case with_both_dims(Case which) {
    const auto shapes = which.diagonals();
    if (shapes && (which.options.contains("dim1") || which.options.contains("dim2"))) {
        which.options.emplace("dim1", std::int64_t{shapes->builds ? -2 : 0});
        which.options.emplace("dim2", std::int64_t{shapes->builds ? -1 : 1});
    }
    return which;
}

bool has_options(const table::Operation& operation) {
    return !operation.parameters().c_options.empty();
}

}  // namespace

std::string cpp_call(const Case& which, const std::string& instance) {
    const table::Operation& operation = *which.operation;
    Snippet snippet(Language::cpp, which);
    if (has_options(operation)) {
        snippet.arguments.push_back(fmt::format("{{{}}}", fmt::join(snippet.members, ", ")));
    }
    return fmt::format(
        "ops::Status status = ops::{}({},\n    {{.stream = stream, {}.instance = \"{}\"}});",
        operation.schema.in_cpp.empty() ? operation.name : operation.schema.in_cpp,
        fmt::join(snippet.arguments, ", "),
        which.allow_nondeterministic ? ".allow_nondeterministic = true, " : "", instance);
}

std::string c_call(const Case& which, const std::string& instance) {
    const table::Operation& operation = *which.operation;
    Snippet snippet(Language::c, with_both_dims(which));
    std::string text =
        which.allow_nondeterministic ? "ops_allow_nondeterministic(handle, 1);\n" : "";
    if (has_options(operation)) {
        snippet.members.insert(snippet.members.begin(), ".instance = \"" + instance + '"');
        snippet.arguments.emplace_back("&options");
        text += fmt::format("const {} options = {{{}}};\n", operation.parameters().c_options,
                            fmt::join(snippet.members, ", "));
    }
    return text + fmt::format("ops_status status = {}(handle, {});", operation.c_function,
                              fmt::join(snippet.arguments, ", "));
}

}  // namespace ops::profiler
