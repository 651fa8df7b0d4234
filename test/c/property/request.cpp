#include "test/c/property/request.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <iterator>
#include <string>

#include <gtest/gtest.h>

#include "src/table/c_layout.hpp"

namespace ops::test {
namespace {

using table::Kind;

/// Gives a C function each of its parameters by type, and owns what they point at.
class Arguments {
  public:
    Arguments(const Request& request, std::size_t* bytes) : request_(request), bytes_(bytes) {}

    void give(std::size_t*& bytes) const { bytes = bytes_; }
    void give(const ops_tensor*& tensor) { tensor = find(next().name); }
    void give(std::int64_t& integer) {
        integer = std::get<std::int64_t>(request_.options.at(next().name));
    }

    template <class Options>
    void give(const Options*& pointer) {
        auto* options = new (memory_.data()) Options{};
        fill(reinterpret_cast<std::byte*>(options));
        pointer = finish(options);
    }

    void give(const ops_call*& pointer) {
        for (const Descriptor& each : request_.tensors) {
            named_.push_back({in_c(each.parameter->name), find(each.parameter->name)});
        }
        for (const auto& [name, value] : request_.options) {
            ops_option& option = options_.emplace_back(ops_option{in_c(name), 0, 0, nullptr, 0});
            if (const auto* whole = std::get_if<std::int64_t>(&value)) option.integer = *whole;
            if (const auto* real = std::get_if<double>(&value)) option.real = *real;
            if (const auto* dims = std::get_if<Dims>(&value)) {
                option.list = dims->begin();
                option.count = request_.dim_count.value_or(dims->size());
            }
        }
        pointer = finish(new (memory_.data()) ops_call{in_c(request_.operation->name),
                                                       named_.data(),
                                                       static_cast<int>(named_.size()),
                                                       options_.data(),
                                                       static_cast<int>(options_.size()),
                                                       nullptr,
                                                       {}});
    }

  private:
    const table::Parameter& next() { return request_.operation->parameters()[next_++]; }

    const char* in_c(std::string_view name) { return names_.emplace_back(name).c_str(); }

    const ops_tensor* find(std::string_view name) {
        for (const Descriptor& from : request_.tensors) {
            if (from.parameter->name != name || from.is_null) continue;
            ops_tensor& tensor = tensors_.emplace_back();
            tensor = {from.data, OPS_F32, from.rank,
                      from.lengths.empty() ? nullptr : from.lengths.data(),
                      from.hides_strides ? nullptr : from.strides.data()};
            // C lets an enum hold any int.
            std::memcpy(&tensor.dtype, &from.dtype, sizeof from.dtype);
            return &tensor;
        }
        return nullptr;
    }

    template <class Struct>
    const Struct* finish(Struct* given) const {
        static_assert(sizeof(Struct) <= sizeof memory_);
        given->instance = request_.instance;
        if (const auto word = request_.reserved) {
            given->reserved[*word % std::size(given->reserved)] = std::uint64_t{1} << *word % 64;
        }
        return given;
    }

    void fill(std::byte* options) {
        const table::CLayout layout(request_.operation->schema);
        for (; next_ < request_.operation->parameters().size(); ++next_) {
            const table::Parameter& member = request_.operation->parameters()[next_];
            std::byte* place = options + layout.offsets[next_];
            const auto put = [&](auto value) {
                place =
                    std::copy_n(reinterpret_cast<const std::byte*>(&value), sizeof value, place);
            };
            // A gradient's positional tensor may have the name of an option that it refuses.
            if (member.is_tensor() && member.use == schema::Use::refused) continue;
            if (member.is_tensor()) put(reinterpret_cast<std::uintptr_t>(find(member.name)));
            const auto given = request_.options.find(member.name);
            if (given == request_.options.end()) continue;
            if (const auto* dims = std::get_if<Dims>(&given->second)) {
                put(request_.dim_count.value_or(dims->size()));
                for (const std::int64_t dim : *dims) put(static_cast<int>(dim));
            } else if (const auto* real = std::get_if<double>(&given->second)) {
                table::is_pointer_in_c(member) ? put(reinterpret_cast<std::uintptr_t>(real))
                                               : put(*real);
            } else {
                const auto whole = std::get<std::int64_t>(given->second);
                if (!table::is_pointer_in_c(member)) {
                    member.kind == Kind::integer ? put(whole) : put(static_cast<int>(whole));
                } else if (member.kind == Kind::integer) {
                    put(reinterpret_cast<std::uintptr_t>(&std::get<std::int64_t>(given->second)));
                } else {
                    put(reinterpret_cast<std::uintptr_t>(&dims_.emplace_back(whole)));
                }
            }
        }
    }

    const Request& request_;
    std::size_t* bytes_;
    std::size_t next_ = 0;
    std::deque<std::string> names_;
    std::deque<ops_tensor> tensors_;
    std::deque<int> dims_;
    std::vector<ops_named_tensor> named_;
    std::vector<ops_option> options_;
    std::array<std::uint64_t, 32> memory_{};
};

template <class... Parameters>
ops_status invoke(ops_status (*function)(ops_handle, Parameters...), ops_handle handle,
                  const Request& request, std::size_t* bytes) {
    Arguments arguments(request, bytes);
    return [&](Parameters... each) {
        (arguments.give(each), ...);
        return function(handle, each...);
    }(Parameters{}...);
}

table::Id id_of(const table::Operation* operation) {
    return static_cast<table::Id>(operation - table::operations().data());
}

}  // namespace

bool Descriptor::is_empty() const { return std::ranges::count(lengths, 0) > 0; }

ops_status Request::call(ops_handle handle) const {
    if (by_name) return invoke(ops_run, handle, *this, nullptr);
#define OPS_OPERATION(family, name, suffix, ...) \
    if (id_of(operation) == table::Id::name)     \
        return invoke(ops_##name##suffix, handle, *this, nullptr);
#define OPS_WIDENING(...)
#include "ops/ops.def"
    return OPS_UNSUPPORTED;
}

ops_status Request::query(ops_handle handle, std::size_t* bytes) const {
    if (by_name) return invoke(ops_workspace_size, handle, *this, bytes);
#define OPS_OPERATION(family, name, suffix, ...) \
    if (id_of(operation) == table::Id::name)     \
        return invoke(ops_##name##suffix##_workspace_size, handle, *this, bytes);
#define OPS_WIDENING(...)
#include "ops/ops.def"
    return OPS_UNSUPPORTED;
}

std::ostream& operator<<(std::ostream& out, const Request& request) {
    using testing::PrintToString;
    for (const Descriptor& each : request.tensors) {
        out << "\n  " << each.parameter->name << ": dtype " << each.dtype << ", rank " << each.rank
            << ", lengths " << PrintToString(each.lengths) << ", strides "
            << (each.hides_strides ? "null" : PrintToString(each.strides)) << " at " << each.data;
    }
    return out << "\n  " << (request.by_name ? "by name, " : "") << PrintToString(request.options)
               << ", instance " << PrintToString(request.instance);
}

}  // namespace ops::test
