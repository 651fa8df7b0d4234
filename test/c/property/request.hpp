// The arguments of any operation of the C API, as plain values that may be wrong in any way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string_view>
#include <vector>

#include "ops/ops.h"

namespace ops::test {

/// Each array is an allocation of its own, so a sanitizer sees a read past its end.
struct Descriptor {
    std::string_view name;
    bool is_output;
    bool is_option;
    void* data;
    int dtype;
    int rank;
    std::vector<std::int64_t> lengths;  // null if empty
    std::vector<std::int64_t> strides;
    bool hides_strides = false;  // they are dense, and null is passed
    bool is_null = false;

    bool is_empty() const;
};

/// An operation takes those fields that it has.
struct Request {
    std::vector<Descriptor> tensors{};  // the arguments among them are in order
    std::int64_t segments = 0;
    const char* instance = nullptr;
    std::vector<int> dims{};         // a scan's one, a reduction's, or a diagonal's two
    std::optional<int> dim_count{};  // if not their number
    double alpha = 1, beta = 0;
    int exclusive = 0, reverse = 0, sorted = 0, drop_out_of_range = 0, reduction = 0;
    std::int64_t offset = 0;
    std::optional<std::size_t> reserved{};  // a word to set, modulo their number
};

std::ostream& operator<<(std::ostream& out, const Request& request);

struct Operation {
    using Entry = std::function<ops_status(ops_handle, const Request&, std::size_t* bytes)>;

    const char* name;
    Entry call;  // which takes no notice of `bytes`
    Entry query;
};

/// All that libops exports.
const std::vector<Operation>& operations();

}  // namespace ops::test
