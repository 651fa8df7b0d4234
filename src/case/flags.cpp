// Tuning files are keyed by the text of canonical cases, so that must never change: the flags keep
// their order, and a new one is left out where it has its default.
#include "src/case/flags.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>

#include "src/case/values.hpp"

namespace ops::profiler {
namespace {

Words word_if(bool given, std::string value = {}) {
    return given ? Words{std::move(value)} : Words{};
}

/// What to write of a member of a case, or of an option, that has no default or is not at it.
Words words_of(const Dims& dims) { return word_if(dims.size() > 0, joined(dims)); }

template <class T>
Words words_of(const std::optional<T>& value) {
    return value ? Words{text_of(*value)} : Words{};
}

auto within(IntegerRange range) {
    return [range](std::string_view text) { return integer_in(text, range); };
}

schema::Value option_in(const Parameter& option, std::string_view text) {
    switch (option.kind) {
        case Kind::flag:
            return std::int64_t{1};
        case Kind::dims:
            return integers_in(text);
        case Kind::real:
            return real_in(text);
        case Kind::choice:
            return choice_in(text, option.choices.names);
        default:
            return integer_in(text, option.kind == Kind::integer ? IntegerRange{} : any_int);
    }
}

Words words_of(const Parameter& option, const schema::Value& value) {
    if (const auto* dims = std::get_if<Dims>(&value)) return words_of(*dims);
    if (const auto* real = std::get_if<double>(&value)) {
        return word_if(*real != option.preset, text_of(*real));
    }
    const auto* whole = std::get_if<std::int64_t>(&value);
    if (whole == nullptr) return {};
    const bool shows = option.key == schema::Key::always || option.kind == Kind::optional_dim ||
                       static_cast<double>(*whole) != option.preset;
    if (option.kind == Kind::flag) return word_if(shows);
    return word_if(shows, option.kind == Kind::choice
                              ? text_of(option.choices.names[static_cast<std::size_t>(*whole)])
                              : text_of(*whole));
}

class FlagList {
  public:
    explicit FlagList(const table::Operation& operation) : operation_(operation) {
        flags.reserve(32);
        flags.push_back({"shape", "LIST", "Lengths, such as 64x4096x768",
                         [](Case& which, std::string_view text) { which.shape = lengths_in(text); },
                         [](const Case& which) { return Words{joined(which.shape, "x")}; }});
        add_options([](Kind kind) { return kind == Kind::dim || kind == Kind::dims; });
        add_layouts();
        if (has(Content::ids) || has(Content::offsets)) add_ids();
        add_options([](Kind kind) {
            return kind != Kind::dim && kind != Kind::dims && kind != Kind::tensor;
        });
        add_optional_tensors();
        add_by_tensor("dtype-of", "NAME=DTYPE", "Of one tensor, such as final=f32", &Case::dtype_of,
                      dtype_in);
        add_by_tensor("strides-of", "NAME=LIST", "Of one tensor, such as dy=0,0", &Case::strides_of,
                      integers_in);
        add_switch("allow-nondeterministic", "Admit instances whose bits may differ between runs",
                   &Case::allow_nondeterministic);
    }

    std::vector<Flag> flags;

  private:
    bool has(auto property) const { return operation_.find(property) != nullptr; }

    void add_layouts() {
        if (has_dtype(operation_)) {
            add("dtype", "DTYPE", "Element type (default: f32)", &Case::dtype, dtype_in,
                [](ops_dtype dtype) { return Words{text_of(dtype)}; });
        }
        if (has(Content::results)) {
            add("output-dtype", "DTYPE", "A wider element type for the output", &Case::output_dtype,
                dtype_in);
        }
        add("strides", "LIST", "Of the inputs, in elements (default: dense)", &Case::input_strides,
            integers_in);
        if (has_dtype(operation_)) {
            add("output-strides", "LIST", "Of the outputs (default: dense)", &Case::output_strides,
                integers_in);
        }
        add_small("misalign", "Start each tensor this many elements off alignment", &Case::misalign,
                  {0, 4096}, 0);
    }

    void add_ids() {
        add("segments", "INT",
            has(Content::ids) ? "How many (default: as many as ids)"
                              : "With --offsets: how many (default: as many as steps)",
            &Case::segment_count, within(any_count));
        add_choice("ids", "How they are drawn: uniform (the default), zipf, sorted or same",
                   &Case::ids, id_pattern_names);
        if (has(Shape::ids) && !has(Shape::sources)) {
            add_small("id-rank", "The leading dims that have an id (default: 1)", &Case::id_rank,
                      any_rank, 1);
        }
        add("id-dtype", "DTYPE", "i32 (the default) or i64", &Case::id_dtype, dtype_in,
            [](ops_dtype dtype) { return word_if(dtype != OPS_I32, text_of(dtype)); });
        if (has(Shape::sources)) {
            add("sources", "INT", "The rows of x (default: as many as segments)",
                &Case::source_count, within(any_count));
        }
        if (has(Shape::prefix)) {
            add_small("weight-rank",
                      "The leading dims that have a weight, or 0 for none (default: 1)",
                      &Case::weight_rank, any_rank, 1);
        }
    }

    void add_options(bool (*wanted)(Kind)) {
        for (const Parameter& option : operation_.parameters()) {
            if (!option.is_taken() || option.flag.empty() || !wanted(option.kind)) continue;
            const std::string_view type = option.kind == Kind::flag     ? ""
                                          : option.kind == Kind::dims   ? "LIST"
                                          : option.kind == Kind::real   ? "FLOAT"
                                          : option.kind == Kind::choice ? "NAME"
                                                                        : "INT";
            flags.push_back(
                {option.flag, type, option.help,
                 [&option](Case& which, std::string_view text) {
                     which.options[std::string(option.name)] = option_in(option, text);
                 },
                 [&option](const Case& which) { return words_of(option, which.value(option)); }});
        }
    }

    void add_optional_tensors() {
        if (has(Content::state)) {
            add_switch("carry", "Go on from a state, and leave the final one", &Case::carries);
            flags.push_back({"without", "NAMES",
                             "With --carry: the states to leave out, such as initial",
                             [](Case& which, std::string_view text) {
                                 if (!which.carries) {
                                     throw std::invalid_argument("--without requires --carry");
                                 }
                                 for (const std::string_view name : split(text, ',')) {
                                     which.without.emplace(name);
                                 }
                             },
                             [](const Case& which) {
                                 return word_if(!which.without.empty(), joined(which.without));
                             },
                             true});
        }
        if (has(Shape::broadcast)) {
            add_choice("weight", "What has a weight: none (the default), classes, rows or elements",
                       &Case::weighting, weighting_names);
        }
        for (const Parameter& tensor : operation_.parameters()) {
            if (!tensor.is_taken() || !tensor.is_tensor() || tensor.flag.empty()) continue;
            flags.push_back(
                {tensor.flag, "", tensor.help,
                 [&tensor](Case& which, std::string_view) { which.with.emplace(tensor.name); },
                 [&tensor](const Case& which) { return word_if(which.has(tensor)); }});
        }
    }

    template <class T>
    void add(std::string_view name, std::string_view type, std::string_view help, T Case::* member,
             auto read, auto write) {
        flags.push_back({name, type, help,
                         [member, read](Case& which, std::string_view text) {
                             which.*member = static_cast<T>(read(text));
                         },
                         [member, write](const Case& which) { return write(which.*member); }});
    }

    template <class T>
    void add(std::string_view name, std::string_view type, std::string_view help, T Case::* member,
             auto read) {
        add(name, type, help, member, read, [](const T& value) { return words_of(value); });
    }

    void add_small(std::string_view name, std::string_view help, int Case::* member,
                   IntegerRange range, int preset) {
        add(name, "INT", help, member, within(range),
            [preset](int value) { return word_if(value != preset, text_of(value)); });
    }

    void add_switch(std::string_view name, std::string_view help, bool Case::* member) {
        add(
            name, "", help, member, [](std::string_view) { return true; },
            [](bool given) { return word_if(given); });
    }

    /// The first of the `names` is the default.
    template <class Enum>
    void add_choice(std::string_view name, std::string_view help, Enum Case::* member,
                    std::span<const std::string_view> names) {
        add(
            name, "NAME", help, member,
            [names](std::string_view text) { return choice_in(text, names); },
            [names](Enum value) {
                return word_if(value != Enum{}, text_of(names[static_cast<std::size_t>(value)]));
            });
    }

    /// One that may come once for each tensor, as NAME=VALUE.
    template <class T>
    void add_by_tensor(std::string_view name, std::string_view type, std::string_view help,
                       ByName<T> Case::* member, T (*value_in)(std::string_view)) {
        const auto read = [member, value_in](Case& which, std::string_view text) {
            const std::size_t sign = text.find('=');
            if (sign == std::string_view::npos) {
                throw std::invalid_argument("'" + text_of(text) + "' lacks the NAME= of a tensor");
            }
            const std::string tensor(text.substr(0, sign));
            if (!(which.*member).emplace(tensor, value_in(text.substr(sign + 1))).second) {
                throw std::invalid_argument(tensor + " is given twice");
            }
        };
        const auto write = [member](const Case& which) {
            Words words;
            for (const auto& [tensor, value] : which.*member) {
                words.push_back(tensor + "=" + text_of(value));
            }
            return words;
        };
        flags.push_back({name, type, help, read, write, true});
    }

    const table::Operation& operation_;
};

}  // namespace

std::vector<Flag> flags_of(const table::Operation& operation) { return FlagList(operation).flags; }

void read_flag(Case& which, const Flag& flag, std::string_view value) {
    try {
        flag.read(which, value);
    } catch (const std::invalid_argument& error) {
        throw std::invalid_argument("--" + text_of(flag.name) + ": " + error.what());
    }
}

void read_flags(Case& which, std::string_view text, bool skips_others) {
    if (text.empty()) return;
    const std::vector<Flag> flags = flags_of(*which.operation);
    const std::vector<std::string_view> words = split(text, ' ');
    for (auto word = words.begin(); word != words.end();) {
        const std::string_view name = *word++;
        const bool has_value = word != words.end() && !word->starts_with("--");
        const auto flag = name.starts_with("--")
                              ? std::ranges::find(flags, name.substr(2), &Flag::name)
                              : flags.end();
        if (flag == flags.end() && skips_others) {
            word += has_value ? 1 : 0;
        } else if (flag == flags.end()) {
            throw std::invalid_argument("'" + text_of(name) + "' is not a flag of a problem");
        } else if (flag->type.empty()) {
            read_flag(which, *flag, {});
        } else if (has_value) {
            read_flag(which, *flag, *word++);
        } else {
            throw std::invalid_argument(text_of(name) + " lacks its value");
        }
    }
}

std::string command_line(const Case& which) {
    const auto [command, variant, backward] = which.operation->spelling();
    std::string text(command);
    for (const Flag& flag : flags_of(*which.operation)) {
        for (const std::string& value : flag.write(which)) {
            text.append(" --").append(flag.name).append(flag.type.empty() ? "" : " " + value);
        }
    }
    if (!variant.empty()) text.append(" --").append(variant);
    return backward ? text + " --backward" : text;
}

Case case_in(std::string_view command) {
    std::vector<std::string_view> words = split(command, ' ');
    const std::string_view name = words.front();
    words.erase(words.begin());
    const bool backward = std::erase(words, "--backward") > 0;
    const table::Operation* chosen = nullptr;
    for (const table::Operation& operation : table::operations()) {
        const schema::Spelling spelling = operation.spelling();
        if (spelling.command != name || spelling.backward != backward) continue;
        const bool is_picked = std::erase(words, "--" + text_of(spelling.variant)) > 0;
        if (is_picked || chosen == nullptr) chosen = &operation;
    }
    if (chosen == nullptr) {
        throw std::invalid_argument("no operation is called '" + text_of(name) + "'" +
                                    (backward ? " with --backward" : ""));
    }
    Case which(*chosen);
    read_flags(which, joined(words, " "));
    return which;
}

}  // namespace ops::profiler
