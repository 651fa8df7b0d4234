// The arguments of any operation of the C API, as plain values that may be wrong in any way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <string_view>
#include <vector>

#include "ops/ops.h"
#include "src/table/table.hpp"

namespace ops::test {

/// Each array is an allocation of its own, so a sanitizer sees a read past its end.
struct Descriptor {
    const table::Parameter* parameter;
    void* data;
    int dtype;
    int rank;
    std::vector<std::int64_t> lengths;  // null if empty
    std::vector<std::int64_t> strides;
    bool hides_strides = false;  // they are dense, and null is passed
    bool is_null = false;

    bool is_output() const { return parameter->is_written; }
    bool is_empty() const;
};

struct Request {
    const table::Operation* operation;
    bool by_name;  // it goes through `ops_run`, not the operation's own function
    std::vector<Descriptor> tensors{};
    std::map<std::string_view, schema::Value> options{};
    const char* instance = nullptr;
    std::optional<int> dim_count{};         // if not their number
    std::optional<std::size_t> reserved{};  // a word to set, modulo their number

    ops_status call(ops_handle handle) const;
    ops_status query(ops_handle handle, std::size_t* bytes) const;
};

std::ostream& operator<<(std::ostream& out, const Request& request);

}  // namespace ops::test
