// Where C lays out the members of an operation's options, as its schema implies.
#pragma once

#include <array>
#include <cstddef>

#include "ops/core/schema.hpp"

namespace ops::table {

/// Zero is the default of every option in C, so another default needs a pointer.
constexpr bool is_pointer_in_c(const schema::Parameter& parameter) {
    return parameter.is_tensor() || parameter.has_default;
}

struct CLayout {
    std::array<std::size_t, schema::max_parameters>
        offsets{};                               // of the parameters that are members
    std::size_t reserved = sizeof(const char*);  // the members follow `instance`

    constexpr explicit CLayout(const schema::Schema& schema) {
        using enum schema::Kind;
        for (std::size_t i = 0; i < schema.parameters.size(); ++i) {
            const schema::Parameter& member = schema.parameters[i];
            if (!member.is_member) continue;
            const bool is_wide =
                is_pointer_in_c(member) || member.kind == integer || member.kind == real;
            offsets[i] = align(is_wide ? 8 : sizeof(int));
            reserved += is_wide ? 8 : sizeof(int) * (member.kind == dims ? 1 + OPS_MAX_RANK : 1);
        }
        align(8);
    }

  private:
    constexpr std::size_t align(std::size_t bytes) {
        return reserved = (reserved + bytes - 1) / bytes * bytes;
    }
};

}  // namespace ops::table
