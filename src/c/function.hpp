// From a C function and run-time dtypes to the operation that the C++ functions call.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "src/c/boundary.hpp"
#include "src/catalogue.hpp"

namespace ops::c {

/// The catalogue's name for a C function.
constexpr std::string_view listed_name(std::string_view function) {
    constexpr std::string_view prefix = "ops_";
    constexpr std::string_view suffix = "_forward";
    if (function.starts_with(prefix)) function.remove_prefix(prefix.size());
    if (function.ends_with(suffix)) function.remove_suffix(suffix.size());
    return function;
}

/// What the catalogue says of one dtype of a function.
struct Variant {
    ops_dtype dtype, accumulator;
};

/// The position of the variant that reads one dtype and writes the other. If only the output is
/// wrong it is that of any for the input, whose own checks then say so.
std::size_t find_variant(std::span<const Variant> variants, std::string_view function,
                         ops_dtype input, ops_dtype output);

/// A call, or a workspace query if it has somewhere to put the answer.
struct Request {
    ops_handle handle;
    std::size_t* bytes;
    const char* instance = nullptr;

    template <class Options>
    const Options& take(const Options* given) {
        const Options& options = options_or_defaults(given);
        instance = options.instance;
        return options;
    }

    template <class Problem>
    void serve(std::span<const detail::Instance<Problem>> instances,
               const detail::Described<Problem>& described) const {
        Execution execution = handle != nullptr ? handle->execution : Execution{};
        if (instance != nullptr) execution.instance = instance;
        const auto picked = detail::pick(instances, described, execution);
        if (handle != nullptr && picked.instance != nullptr) {
            handle->last_instance = picked.instance->name.data();
        }
        if (bytes == nullptr) {
            throw_on_error(detail::run(picked, described, execution.workspace, execution.stream));
        } else {
            throw_on_error(picked.status);
            *bytes = picked.estimate.workspace_bytes;
        }
    }
};

template <class Signature>
class Function;

/// The variants of one function, whose operations take these arguments.
template <class... Arguments>
class Function<void(Arguments...)> {
  public:
    explicit Function(std::string_view name) : name_(name) {
        detail::for_each_operation([&]<class Operation>(const detail::Listed<Operation>& listed) {
            if constexpr (std::is_same_v<typename Operation::Signature, void(Arguments...)>) {
                add(listed.name, {listed.dtype, listed.accumulator}, &serve<Operation>);
            }
        });
    }

    void operator()(const Request& request, ops_dtype input, ops_dtype output,
                    Arguments... arguments) const {
        servers_[find_variant(variants_, name_, input, output)](request, arguments...);
    }

  private:
    using Server = void (*)(const Request&, Arguments...);

    template <class Operation>
    static void serve(const Request& request, Arguments... arguments) {
        request.serve(detail::instances<Operation>(), Operation::describe(arguments...));
    }

    [[gnu::noinline]] void add(std::string_view listed, Variant variant, Server server) {
        if (listed != listed_name(name_)) return;
        variants_.push_back(variant);
        servers_.push_back(server);
    }

    std::string_view name_;
    std::vector<Variant> variants_;
    std::vector<Server> servers_;
};

/// `Adaptor` has the `Signature` of an operation, and `call(function, request, arguments...)`,
/// which turns the arguments of the C function into those.
template <class Adaptor>
using FunctionOf = Function<typename Adaptor::Signature>;

/// Every C function has an `Id` of its own, and so a `Function` of its own.
template <class Adaptor, auto Id>
void enter(const char* name, Request request, const auto&... arguments) {
    static const FunctionOf<Adaptor> function(name);
    Adaptor::call(function, request, arguments...);
}

inline Request start(ops_handle handle) {
    if (handle != nullptr) handle->last_instance = "";
    return {handle, nullptr};
}

inline Request start_query(ops_handle handle, std::size_t* bytes) {
    Request request = start(handle);
    request.bytes = &required(bytes, "bytes");
    return request;
}

}  // namespace ops::c

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, types and parameter lists.
#define OPS_UNPACK(...) __VA_ARGS__

/// Defines a C function and its workspace query. `parameters` are those after the handle, in
/// parentheses, and their names follow.
#define OPS_EXPORT(name, Adaptor, parameters, ...)                                              \
    ops_status name(ops_handle handle, OPS_UNPACK parameters) {                                 \
        using namespace ops::c;                                                                 \
        return guarded([&] { enter<Adaptor, name>(#name, start(handle), __VA_ARGS__); });       \
    }                                                                                           \
    ops_status name##_workspace_size(ops_handle handle, OPS_UNPACK parameters, size_t* bytes) { \
        using namespace ops::c;                                                                 \
        return guarded(                                                                         \
            [&] { enter<Adaptor, name>(#name, start_query(handle, bytes), __VA_ARGS__); });     \
    }                                                                                           \
    static_assert(true)

/// The same for so many tensors and then the adaptor's `Options`.
#define OPS_EXPORT_2(name, Adaptor) \
    OPS_EXPORT(name, Adaptor, (Tensor a, Tensor b, const Adaptor::Options* options), a, b, options)
#define OPS_EXPORT_3(name, Adaptor)                                                               \
    OPS_EXPORT(name, Adaptor, (Tensor a, Tensor b, Tensor c, const Adaptor::Options* options), a, \
               b, c, options)
#define OPS_EXPORT_4(name, Adaptor)                                                                \
    OPS_EXPORT(name, Adaptor,                                                                      \
               (Tensor a, Tensor b, Tensor c, Tensor d, const Adaptor::Options* options), a, b, c, \
               d, options)
#define OPS_EXPORT_5(name, Adaptor)                                                                \
    OPS_EXPORT(                                                                                    \
        name, Adaptor,                                                                             \
        (Tensor a, Tensor b, Tensor c, Tensor d, Tensor e, const Adaptor::Options* options), a, b, \
        c, d, e, options)
// NOLINTEND(bugprone-macro-parentheses)
