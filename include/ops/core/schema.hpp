// An operation's arguments as constant data. The C API, the call log, the profiler, the tests and
// the torch operators all read this, and know nothing else of an operation.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <variant>

#include "ops/core/tensor_view.hpp"

namespace ops::schema {

/// The type of a parameter, with its type in C++ and then in C. There a number with a `by_default`
/// is passed by a pointer, since zero is the default of every member.
enum class Kind {
    tensor,        // a tensor; const ops_tensor*
    flag,          // bool; int
    dim,           // int
    dims,          // Dims; an int that counts them, and int[OPS_MAX_RANK]
    optional_dim,  // std::optional<int>; int, of which all being 0 means none is given
    integer,       // std::int64_t
    real,          // double
    choice,        // an enumeration
};

/// What a tensor holds, which gives its dtype and how test data is drawn.
enum class Content {
    values,   // of the call's dtype, as the next two are
    factors,  // which are multiplied together
    labels,   // from 0 to 1, of any dtype
    results,  // of the call's dtype or its accumulator's
    ids,      // i32 or i64, as the next is
    sources,
    classes,  // the same: a step of each line
    indices,  // i64, as the next two are
    count,
    plan,
    state,    // f64 or i64, or the call's dtype
    saved,    // by a forward call for its gradient, in the accumulator's dtype
    offsets,  // i32 or i64, which never fall
};

/// A tensor's lengths, from the `full` shape of the problem and from its options. It is data,
/// because the sizes of torch's fake tensors may be symbols.
enum class Shape {
    full,
    reduced,    // without `dims`, and then `words` unless that is 0
    lines,      // the same without `dim`, along which a state has the segments of any offsets
    along,      // a vector as long as `dim`
    total,      // a scalar, or if `reduction` is none without `dim`, which by default is the last
    terms,      // a scalar, or if `reduction` is none the full shape
    broadcast,  // any that broadcasts to the full one
    ids,        // the leading dims, or `offsets` if a flag of that name is set
    segments,   // the number of segments, and then the dims that the ids lack
    sources,    // any number of rows, and then all dims but the first
    prefix,     // the first one or more dims
    plan,
    scalar,
    diag,  // what each `DiagonalFunction` makes of the full shape
    diagonal,
    diag_embed,
    diagflat,
    offsets,  // a vector with one entry more than there are segments
    source_plan,
    checkpoints,  // the full shape, with `scan_saved_length` along `dim`, or 0 with offsets
};

/// How an option shows in a tuning key, and so which calls share a pick.
enum class Key {
    value,    // if it is not the default
    always,   // the default too
    nonzero,  // as 1 if it is not 0
    never,    // it changes no instance's work
};

/// The structs of options are shared, so an operation may have no use for a member.
enum class Use { taken, refused, ignored };

/// The value of an option, if it is given. Flags, dims and choices are integers.
using Value = std::variant<std::monostate, std::int64_t, double, Dims>;

struct Argument {
    std::optional<OutputTensor> tensor;
    Value value;
};

/// The names of an enumeration: of its type in C++, the prefix of its values in C, and its values.
struct Choices {
    std::string_view type, c_prefix;
    std::span<const std::string_view> names;
};

struct Parameter {
    std::string_view name;
    Kind kind = Kind::tensor;
    Use use = Use::taken;

    bool is_written = false;
    Content content = Content::values;
    Shape shape = Shape::full;
    int words = 0;
    bool sums = false;  // an output that may have strides of 0, and then receives sums over those
    bool may_be_narrow = false;  // in a call of f32, it may have 16 bits

    std::string_view flag{}, help{};  // of the profiler
    Key key = Key::value;
    double preset = 0;         // what it is without its flag
    bool has_default = false;  // that is also what the library takes it to be, in place of 0
    Choices choices{};

    /// Whether it is a member of the C++ options, which `store` sets, or an argument of its own.
    bool is_member = false;
    void (*store)(void* options, const Argument&) = nullptr;

    constexpr bool is_tensor() const { return kind == Kind::tensor; }
    constexpr bool is_taken() const { return use == Use::taken; }

    template <class T>
    constexpr Parameter with(T Parameter::* member, T value) const {
        Parameter changed = *this;
        changed.*member = value;
        return changed;
    }

    constexpr Parameter with_flag(std::string_view word, std::string_view text) const {
        return with(&Parameter::flag, word).with(&Parameter::help, text);
    }

    constexpr Parameter in_key(Key how) const { return with(&Parameter::key, how); }
    constexpr Parameter without_flag(double value) const { return with(&Parameter::preset, value); }
    constexpr Parameter by_default(double value) const {
        return without_flag(value).with(&Parameter::has_default, true);
    }
    constexpr Parameter among(Choices all) const { return with(&Parameter::choices, all); }
    constexpr Parameter in_words(int count) const { return with(&Parameter::words, count); }

    /// The operation's own checks refuse it unless it is `taken`.
    constexpr Parameter only_if(bool taken) const {
        return with(&Parameter::use, taken ? Use::taken : Use::refused);
    }
};

/// The default of a real that means something else when it is left out than any number does.
inline constexpr double absent = std::numeric_limits<double>::quiet_NaN();

inline constexpr std::size_t max_parameters = 16;

/// The arguments in their order, and then the members of the options in theirs. That is also the
/// order of the C struct, between its `instance` and its `reserved`.
class Parameters {
  public:
    constexpr Parameters(std::string_view in_c, std::initializer_list<Parameter> all)
        : c_options(in_c), size_(all.size()) {
        std::size_t i = 0;
        for (const Parameter& each : all) items_.at(i++) = each;
    }

    std::string_view c_options;  // the name of that struct, if there are members

    constexpr const Parameter* begin() const { return items_.data(); }
    constexpr const Parameter* end() const { return begin() + size_; }
    constexpr std::size_t size() const { return size_; }
    constexpr const Parameter& operator[](std::size_t i) const { return items_[i]; }

  private:
    std::array<Parameter, max_parameters> items_{};
    std::size_t size_;
};

/// A command of the profiler, and the flags that pick an operation within it.
struct Spelling {
    std::string_view command;
    std::string_view variant{};  // such as "ord=2"
    bool backward = false;

    bool operator==(const Spelling&) const = default;
};

struct Schema {
    std::string_view help;  // of its command
    Parameters parameters;
    Spelling spelling{};        // in logs and keys; its name if this is empty
    Spelling alias{};           // another that the profiler takes
    std::string_view in_cpp{};  // its one-call function, if that is not called by its name
};

constexpr Spelling gradient_of(std::string_view command, std::string_view variant = {}) {
    return {command, variant, true};
}

constexpr Parameter input(std::string_view name, Shape shape = Shape::full,
                          Content content = Content::values) {
    return {.name = name, .content = content, .shape = shape};
}

constexpr Parameter output(std::string_view name, Shape shape = Shape::full,
                           Content content = Content::values) {
    return {.name = name, .is_written = true, .content = content, .shape = shape};
}

/// An argument of its own that is an `std::int64_t`.
constexpr Parameter integer(std::string_view name) { return {name, Kind::integer}; }

/// A member of the C struct that the C++ options lack.
constexpr Parameter ignored(std::string_view name, Kind kind) {
    return {.name = name,
            .kind = kind,
            .use = Use::ignored,
            .is_member = true,
            .store = [](void*, const Argument&) {}};
}

template <class T>
constexpr Kind kind_of() {
    if (std::is_same_v<T, bool>) return Kind::flag;
    if (std::is_same_v<T, int>) return Kind::dim;
    if (std::is_same_v<T, Dims>) return Kind::dims;
    if (std::is_same_v<T, std::optional<int>>) return Kind::optional_dim;
    if (std::is_same_v<T, std::int64_t>) return Kind::integer;
    if (std::is_same_v<T, double> || std::is_same_v<T, std::optional<double>>) return Kind::real;
    return std::is_enum_v<T> ? Kind::choice : Kind::tensor;
}

template <auto Member>
struct MemberOf;

template <class Options, class T, T Options::* Member>
struct MemberOf<Member> {
    static constexpr Kind kind = kind_of<T>();
    static constexpr bool is_written = std::is_same_v<T, std::optional<OutputTensor>>;

    static void store(void* options, const Argument& argument) {
        T& member = static_cast<Options*>(options)->*Member;
        if constexpr (kind == Kind::tensor) {
            member = argument.tensor;
        } else if constexpr (kind == Kind::real) {
            member = std::get<double>(argument.value);
        } else if constexpr (kind == Kind::dims) {
            member = std::get<Dims>(argument.value);
        } else if constexpr (kind == Kind::flag) {
            member |= argument.tensor || std::get<std::int64_t>(argument.value) != 0;
        } else {
            using Whole = std::conditional_t<kind == Kind::optional_dim, int, T>;
            member = static_cast<Whole>(std::get<std::int64_t>(argument.value));
        }
    }
};

/// A member of the options, such as `option<&ScanOptions::reverse>("reverse")`.
template <auto Member>
constexpr Parameter option(std::string_view name) {
    static_assert(MemberOf<Member>::kind != Kind::tensor, "a tensor has a shape and a content");
    return {.name = name,
            .kind = MemberOf<Member>::kind,
            .is_member = true,
            .store = MemberOf<Member>::store};
}

/// One that is an optional tensor.
template <auto Member>
constexpr Parameter option(std::string_view name, Shape shape, Content content = Content::values) {
    return {.name = name,
            .is_written = MemberOf<Member>::is_written,
            .content = content,
            .shape = shape,
            .is_member = true,
            .store = MemberOf<Member>::store};
}

/// One that calls have only if the profiler is given its flag, which is its name.
template <auto Member>
constexpr Parameter optional(std::string_view name, Shape shape, std::string_view help,
                             Content content = Content::values) {
    return option<Member>(name, shape, content).with_flag(name, help);
}

/// The member `offsets`.
template <auto Member>
constexpr Parameter offsets() {
    return optional<Member>("offsets", Shape::offsets, "Give the segments by their offsets",
                            Content::offsets);
}

/// The member `dims` of a reduction's options.
template <auto Member>
constexpr Parameter reduced_dims() {
    return option<Member>("dims").with_flag("dim",
                                            "The axes to reduce, such as 0,2 (default: all)");
}

/// The member `saved`, with so many words for each line. With none it is refused.
template <auto Member>
constexpr Parameter saved(int words) {
    return option<Member>("saved", Shape::reduced, Content::saved)
        .in_words(words)
        .with_flag("saved", "Save what the gradient needs; with --backward, start from that")
        .only_if(words > 0);
}

}  // namespace ops::schema
