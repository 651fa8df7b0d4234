// The named C functions. Each makes a `Call` of its arguments, by its operation's schema.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "src/c/serve.hpp"
#include "src/table/c_layout.hpp"
#include "src/table/schemas.hpp"

namespace ops::c {
namespace {

using schema::Kind;

/// C lets an enum hold any int, which C++ may not load as an enum.
template <class T>
T member_at(const void* options, std::size_t offset) {
    T value;
    std::memcpy(static_cast<void*>(&value), static_cast<const std::byte*>(options) + offset,
                sizeof(T));
    return value;
}

void read_member(const schema::Parameter& member, const void* options, std::size_t offset,
                 schema::Argument& argument) {
    if (member.kind == Kind::tensor) {
        if (const auto* tensor = member_at<const ops_tensor*>(options, offset)) {
            // Of one that is ignored it matters only that it is there.
            argument.tensor = member.use == schema::Use::ignored ? OutputTensor{nullptr, {}, {}, {}}
                                                                 : view_of(tensor, member.name);
        }
    } else if (member.kind == Kind::dims) {
        const int count = member_at<int>(options, offset);
        check_count("dim_count", count);
        const auto dims = member_at<std::array<int, OPS_MAX_RANK>>(options, offset + sizeof count);
        argument.value = Dims(std::span(dims).first(static_cast<std::size_t>(count)));
    } else if (table::is_pointer_in_c(member)) {
        if (const auto* number = member_at<const void*>(options, offset)) {
            read_member(member.with(&schema::Parameter::has_default, false), number, 0, argument);
        }
    } else if (member.kind == Kind::real) {
        argument.value = member_at<double>(options, offset);
    } else if (member.kind == Kind::integer) {
        argument.value = member_at<std::int64_t>(options, offset);
    } else {
        argument.value = whole_value(member, member_at<int>(options, offset));
    }
}

/// Fills in a call from the arguments of its C function, in their order.
class CallReader {
  public:
    CallReader(table::Call& call, const table::CLayout& layout) : call_(call), layout_(layout) {}

    void take(const ops_tensor* tensor) {
        call_.arguments[next_].tensor = view_of(tensor, call_.operation->parameters()[next_].name);
        ++next_;
    }

    void take(std::int64_t integer) { call_.arguments[next_++].value = integer; }

    template <class Options>
    void take(const Options* options) {
        if (options == nullptr) return;
        check_reserved(options->reserved, "options");
        call_.instance = options->instance;
        take_members(options);
    }

  private:
    void take_members(const void* options) {
        const schema::Parameters& parameters = call_.operation->parameters();
        bool has_dims = false;
        for (std::size_t i = next_; i < parameters.size(); ++i) {
            has_dims |= parameters[i].kind == Kind::optional_dim &&
                        member_at<int>(options, layout_.offsets[i]) != 0;
        }
        for (std::size_t i = next_; i < parameters.size(); ++i) {
            if (parameters[i].kind == Kind::optional_dim && !has_dims) continue;
            read_member(parameters[i], options, layout_.offsets[i], call_.arguments[i]);
        }
    }

    table::Call& call_;
    const table::CLayout& layout_;
    std::size_t next_ = 0;
};

/// Functions with one signature share this code. `bytes` is that of a query.
template <class... Arguments>
[[gnu::noinline]] ops_status enter(table::Id id, const table::CLayout& layout, ops_handle handle,
                                   std::optional<std::size_t*> bytes, Arguments... arguments) {
    return guarded([&] {
        forget_instance(handle);
        if (bytes) required(*bytes, "bytes");
        table::Call call(table::operation(id));
        CallReader reader(call, layout);
        (reader.take(arguments), ...);
        serve(handle, call, bytes.value_or(nullptr));
    });
}

template <class... Arguments>
std::tuple<Arguments...> arguments_of(ops_status (*)(ops_handle, Arguments...));

template <auto Function, std::size_t I>
using ArgumentOf = std::tuple_element_t<I, decltype(arguments_of(Function))>;

/// Whether the options that end a C function's arguments have the members of its schema.
template <class Last>
constexpr bool agrees(const table::CLayout& layout) {
    using Options = std::remove_cv_t<std::remove_pointer_t<Last>>;
    if constexpr (requires { &Options::reserved; }) {
        return offsetof(Options, reserved) == layout.reserved;
    } else {
        return layout.reserved == sizeof(const char*);
    }
}

}  // namespace
}  // namespace ops::c

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and counts.
#define OPS_EACH_3(each, f) each(f, 0), each(f, 1), each(f, 2)
#define OPS_EACH_4(each, f) OPS_EACH_3(each, f), each(f, 3)
#define OPS_EACH_5(each, f) OPS_EACH_4(each, f), each(f, 4)
#define OPS_EACH_6(each, f) OPS_EACH_5(each, f), each(f, 5)
#define OPS_EACH_7(each, f) OPS_EACH_6(each, f), each(f, 6)
#define OPS_EACH_8(each, f) OPS_EACH_7(each, f), each(f, 7)
#define OPS_DECLARED(f, i) ops::c::ArgumentOf<f, i> argument##i
#define OPS_PASSED(f, i) argument##i

// The types of the arguments are those that ops.h declares.
#define OPS_OPERATION(family, name, suffix, count, ...) \
    OPS_DEFINE(name, ops_##name##suffix, ops_##name##suffix##_workspace_size, count)
#define OPS_DEFINE(name, call, query, count)                                                   \
    static constexpr ops::table::CLayout name##_layout(ops::schema::name);                     \
    static_assert(ops::c::agrees<ops::c::ArgumentOf<call, count - 1>>(name##_layout),          \
                  "the options of " #call " and its schema differ");                           \
    ops_status call(ops_handle handle, OPS_EACH_##count(OPS_DECLARED, call)) {                 \
        return ops::c::enter(ops::table::Id::name, name##_layout, handle, {},                  \
                             OPS_EACH_##count(OPS_PASSED, call));                              \
    }                                                                                          \
    ops_status query(ops_handle handle, OPS_EACH_##count(OPS_DECLARED, call), size_t* bytes) { \
        return ops::c::enter(ops::table::Id::name, name##_layout, handle, bytes,               \
                             OPS_EACH_##count(OPS_PASSED, call));                              \
    }
#define OPS_WIDENING(...)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#include "ops/ops.def"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int64_t ops_scan_saved_length(int64_t steps) { return ops::scan_saved_length(steps); }

int64_t ops_segment_plan_length(int64_t ids, int64_t segments) {
    const auto fits = [](int64_t count) {
        return count >= 0 && count <= ops::detail::max_elements;
    };
    return fits(ids) && fits(segments) ? ops::segment_plan_length(ids, segments) : -1;
}
