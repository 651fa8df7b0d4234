// The C functions that are not operations: errors, memory, streams and handles.
#include <exception>
#include <string>

#include "src/c/boundary.hpp"

namespace ops::c {
namespace {

thread_local std::string last_error;

ops_status note(ops_status code, const char* message) noexcept {
    try {
        last_error = message;
    } catch (const std::bad_alloc&) {
        last_error.clear();
    }
    return code;
}

Stream stream_of(ops_stream stream) { return static_cast<Stream>(stream); }

}  // namespace

ops_status note_failure() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return note(error.code(), error.what());
    } catch (const std::exception& error) {
        return note(OPS_RUNTIME_ERROR, error.what());
    } catch (...) {
        return note(OPS_RUNTIME_ERROR, "an unknown exception");
    }
}

}  // namespace ops::c

using namespace ops;
using namespace ops::c;

const char* ops_version() { return OPS_VERSION; }

const char* ops_backend() {
    return backend == Backend::hip ? "hip" : backend == Backend::cuda ? "cuda" : "host";
}

const char* ops_last_error() { return last_error.c_str(); }

ops_status ops_allocate(void** pointer, size_t bytes) {
    return guarded([&] {
        void*& result = required(pointer, "pointer");
        if (bytes > PTRDIFF_MAX) refuse("the size ", bytes, " overflows");
        void* memory = nullptr;
        throw_on_error(allocate(&memory, bytes));
        result = memory;
    });
}

ops_status ops_release(void* pointer) {
    return guarded([&] { throw_on_error(release(pointer)); });
}

ops_status ops_copy_memory(void* to, const void* from, size_t bytes) {
    return guarded([&] {
        if (bytes == 0) return;
        if (to == nullptr || from == nullptr) refuse(to == nullptr ? "to" : "from", " is null");
        throw_on_error(copy_memory(to, from, bytes));
    });
}

ops_status ops_create_stream(ops_stream* stream) {
    return guarded([&] {
        ops_stream& result = required(stream, "stream");
        Stream created{};
        throw_on_error(create_stream(&created));
        result = created;
    });
}

ops_status ops_destroy_stream(ops_stream stream) {
    return guarded([&] {
        if (stream != nullptr) throw_on_error(destroy_stream(stream_of(stream)));
    });
}

ops_status ops_synchronize(ops_stream stream) {
    return guarded([&] { throw_on_error(synchronize(stream_of(stream))); });
}

ops_status ops_create(ops_handle* handle) {
    return guarded([&] {
        ops_handle& result = required(handle, "handle");
        result = new ops_context;
    });
}

void ops_destroy(ops_handle handle) { delete handle; }

ops_status ops_set_stream(ops_handle handle, ops_stream stream) {
    return guarded([&] { required(handle, "handle").execution.stream = stream_of(stream); });
}

ops_status ops_set_workspace(ops_handle handle, void* data, size_t bytes) {
    return guarded([&] { required(handle, "handle").execution.workspace = {data, bytes}; });
}

ops_status ops_allow_nondeterministic(ops_handle handle, int allow) {
    return guarded(
        [&] { required(handle, "handle").execution.allow_nondeterministic = allow != 0; });
}

ops_status ops_set_batch_invariant(ops_handle handle, int on) {
    return guarded([&] { required(handle, "handle").execution.batch_invariant = on != 0; });
}

const char* ops_last_instance(ops_handle handle) {
    return handle != nullptr ? handle->last_instance : "";
}
