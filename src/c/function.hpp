// From a C function and run-time dtypes to the operation that the C++ functions call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "src/c/boundary.hpp"
#include "src/c/tuning.hpp"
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
               const detail::Described<Problem>& described, const Watched* watched) const {
        Execution execution = handle != nullptr ? handle->execution : Execution{};
        if (instance != nullptr) execution.instance = instance;
        const bool is_problem = watched != nullptr && described.layouts.ok() && !described.empty;
        const auto picked = is_problem ? pick_tuned(instances, described, execution, *watched)
                                       : detail::pick(instances, described, execution);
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

  private:
    /// Logs a call, and picks the tuned instance if there is one that can serve it.
    template <class Problem>
    detail::Pick<Problem> pick_tuned(std::span<const detail::Instance<Problem>> instances,
                                     const detail::Described<Problem>& described,
                                     const Execution& execution, const Watched& watched) const {
        const bool is_query = bytes != nullptr;
        const auto advice = consult(watched, described.tensors, execution.allow_nondeterministic,
                                    !is_query && described.addresses.ok());
        const auto untuned = [&] { return detail::pick(instances, described, execution); };
        if (advice == nullptr || !execution.instance.empty()) return untuned();

        // As a named instance it passes the checks that a caller's would, that of determinism too.
        Execution naming = execution;
        naming.instance = advice->instance();
        detail::Pick<Problem> tuned = detail::pick(instances, described, naming);
        if (!tuned.status.ok()) {
            advice->reject(tuned.status.message());
            return untuned();
        }

        // With room for the default in every answer, no later load can make a workspace too small.
        std::size_t& needed = tuned.estimate.workspace_bytes;
        if (is_query) needed = std::max(needed, untuned().estimate.workspace_bytes);
        const Workspace& given = execution.workspace;
        return is_query || given.data == nullptr || given.bytes >= needed ? tuned : untuned();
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
        const Server server = servers_[find_variant(variants_, name_, input, output)];
        if (!is_watching()) return server(request, nullptr, arguments...);
        const Watched watched{listed_name(name_), profiler::Settings::of(arguments...)};
        server(request, &watched, arguments...);
    }

  private:
    using Server = void (*)(const Request&, const Watched*, Arguments...);

    template <class Operation>
    static void serve(const Request& request, const Watched* watched, Arguments... arguments) {
        request.serve(detail::instances<Operation>(), Operation::describe(arguments...), watched);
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

template <class Adaptor>
void enter(const FunctionOf<Adaptor>& function, Request request, const auto&... arguments) {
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
/// parentheses, and their names follow. Their `Function` is made as the library loads: a fork could
/// catch a first call making it, and the child would wait for that forever.
#define OPS_EXPORT(name, Adaptor, parameters, ...)                                              \
    static const ops::c::FunctionOf<Adaptor> name##_function(#name);                            \
    ops_status name(ops_handle handle, OPS_UNPACK parameters) {                                 \
        using namespace ops::c;                                                                 \
        return guarded([&] { enter<Adaptor>(name##_function, start(handle), __VA_ARGS__); });   \
    }                                                                                           \
    ops_status name##_workspace_size(ops_handle handle, OPS_UNPACK parameters, size_t* bytes) { \
        using namespace ops::c;                                                                 \
        return guarded(                                                                         \
            [&] { enter<Adaptor>(name##_function, start_query(handle, bytes), __VA_ARGS__); }); \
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
