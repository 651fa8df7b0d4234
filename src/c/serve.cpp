#include "src/c/serve.hpp"

#include <algorithm>
#include <climits>

#include "src/c/tuning.hpp"

namespace ops::c {
namespace {

struct Request {
    ops_handle handle;
    const table::Call& call;
    std::size_t* bytes;

    void operator()(const table::Problem& problem) const {
        Execution execution = handle != nullptr ? handle->execution : Execution{};
        if (call.instance != nullptr) execution.instance = call.instance;
        const bool is_watched = is_watching() && problem.layouts.ok() && !problem.is_empty;
        const table::Pick picked =
            is_watched ? pick_tuned(problem, execution) : problem.pick(execution);
        if (handle != nullptr && picked.status.ok()) handle->last_instance = picked.instance.data();
        if (bytes == nullptr) return throw_on_error(problem.run(picked, execution));
        throw_on_error(picked.status);
        *bytes = picked.workspace_bytes;
    }

    /// Logs a call, and picks the tuned instance if there is one that can serve it.
    table::Pick pick_tuned(const table::Problem& problem, const Execution& execution) const {
        const bool is_query = bytes != nullptr;
        const auto advice =
            consult(call, execution.allow_nondeterministic, !is_query && problem.addresses.ok());
        if (advice == nullptr || !execution.instance.empty() ||
            problem.must_be_invariant(execution)) {
            return problem.pick(execution);
        }

        // As a named instance it passes the checks that a caller's would, that of determinism too.
        Execution naming = execution;
        naming.instance = advice->instance();
        table::Pick tuned = problem.pick(naming);
        if (!tuned.status.ok()) {
            advice->reject(tuned.status.message());
            return problem.pick(execution);
        }

        // With room for the default in every answer, no later load can make a workspace too small.
        std::size_t& needed = tuned.workspace_bytes;
        if (is_query) needed = std::max(needed, problem.pick(execution).workspace_bytes);
        const Workspace& given = execution.workspace;
        const bool fits = is_query || given.data == nullptr || given.bytes >= needed;
        return fits ? tuned : problem.pick(execution);
    }
};

}  // namespace

void serve(ops_handle handle, const table::Call& call, std::size_t* bytes) {
    const Request request{handle, call, bytes};
    call.operation->variant(call).describe(call, std::cref(request));
}

schema::Value whole_value(const schema::Parameter& parameter, std::int64_t value) {
    using enum schema::Kind;
    const auto choices = std::ssize(parameter.choices.names);
    if (parameter.kind == choice && (value < 0 || value >= choices)) {
        refuse(parameter.name, " is ", value, ", expected 0 to ", choices - 1);
    }
    const bool is_dim = parameter.kind == dim || parameter.kind == optional_dim;
    if (is_dim && (value < INT_MIN || value > INT_MAX)) {
        refuse(parameter.name, " ", value, " is out of range");
    }
    return parameter.kind == flag ? std::int64_t{value != 0} : value;
}

void check_count(std::string_view name, int count) {
    if (count < 0 || count > OPS_MAX_RANK) {
        refuse(name, " is ", count, ", expected 0 to ", +OPS_MAX_RANK);
    }
}

}  // namespace ops::c
