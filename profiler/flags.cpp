#include "profiler/flags.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <vector>

#include <CLI/CLI.hpp>

#include "profiler/dtypes.hpp"
#include "src/case/values.hpp"

namespace ops::profiler {
namespace {

/// What `read` makes of a flag's value. Its refusal gets the name of the flag.
auto value_of(const std::string& flag, const std::string& text, const auto& read) {
    try {
        return read(text);
    } catch (const std::invalid_argument& error) {
        throw CLI::ValidationError(flag, error.what());
    }
}

/// CLI11's own conversions take 010 for 8, and what overflows for the largest value.
CLI::Option* add_value(CLI::App& app, const std::string& flag, auto& target, auto read,
                       const std::string& help) {
    const auto parse = [flag, read, &target](const std::string& text) {
        target = value_of(flag, text, read);
    };
    return app.add_option_function<std::string>(flag, parse, help);
}

void add_integers(CLI::App& app, const std::string& flag, auto& values, const std::string& help) {
    add_value(app, flag, values, integers_in, help)->type_name("LIST");
}

/// `range` must be within that of `Integer`.
template <class Integer = int>
void add_integer(CLI::App& app, const std::string& flag, auto& target, IntegerRange range,
                 const std::string& help) {
    const auto read = [range](std::string_view text) {
        return static_cast<Integer>(integer_in(text, range));
    };
    add_value(app, flag, target, read, help)->type_name("INT");
}

void add_real(CLI::App& app, const std::string& flag, double& target, const std::string& help) {
    add_value(app, flag, target, real_in, help)->type_name("FLOAT");
}

/// Adds an option that may come once for each tensor, as NAME=VALUE. `read` takes the value.
template <class Map>
CLI::Option* add_by_tensor(CLI::App& app, const std::string& flag, Map& values,
                           typename Map::mapped_type (*read)(std::string_view),
                           const std::string& help) {
    const auto parse = [flag, read, &values](const std::vector<std::string>& all) {
        for (const std::string& text : all) {
            const std::size_t sign = text.find('=');
            if (sign == std::string::npos) {
                throw CLI::ValidationError(flag, "'" + text + "' lacks the NAME= of a tensor");
            }
            const auto value = value_of(flag, text.substr(sign + 1), read);
            if (!values.emplace(text.substr(0, sign), value).second) {
                throw CLI::ValidationError(flag, text.substr(0, sign) + " is given twice");
            }
        }
    };
    return app.add_option_function<std::vector<std::string>>(flag, parse, help);
}

/// Adds an option that sets `target` to one of some named values.
template <class Value, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& flag,
                        const std::map<std::string, Value>& values, Target& target,
                        const std::string& help) {
    const auto choose = [values, &target](const std::string& name) { target = values.at(name); };
    return app.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(values));
}

/// The values of an enumeration, from their names in order.
template <class Enum>
std::map<std::string, Enum> choices(std::span<const std::string_view> names) {
    std::map<std::string, Enum> values;
    for (const std::string_view name : names) {
        values.emplace(name, static_cast<Enum>(values.size()));
    }
    return values;
}

template <class Target>
void add_dtype(CLI::App& app, const std::string& flag, Target& dtype, const std::string& help) {
    std::map<std::string, ops_dtype> dtypes;
    for (const ops_dtype each : all_dtypes) dtypes.emplace(dtype_name(each), each);
    add_choice(app, flag, dtypes, dtype, help);
}

void add_tensor_flags(CLI::App& app, const Function& function, Case& which) {
    add_value(app, "--shape", which.shape, lengths_in, "Lengths, such as 64x4096x768")
        ->type_name("LIST")
        ->required();
    if (!function.is_plan()) {
        add_dtype(app, "--dtype", which.dtype, "Element type (default: f32)");
        add_integers(app, "--output-strides", which.output_strides,
                     "Of the outputs (default: dense)");
    }
    add_integers(app, "--strides", which.input_strides,
                 "Of the inputs, in elements (default: dense)");
    add_by_tensor(app, "--strides-of", which.strides_of, integers_in,
                  "Of one tensor, such as dy=0,0")
        ->type_name("NAME=LIST");
    add_integer(app, "--misalign", which.misalign, {0, 4096},
                "Start each tensor this many elements off alignment");
    app.add_flag("--allow-nondeterministic", which.allow_nondeterministic,
                 "Admit instances whose bits may differ between runs");
}

void add_scan_flags(CLI::App& app, const Function& function, Case& which) {
    add_integer(app, "--dim", which.scan.dim, any_int, "The axis to scan (default: the last)");
    app.add_flag("--reverse", which.scan.reverse, "Scan from the last element to the first");
    app.add_flag("--carry", which.carries, "Go on from a state, and leave the final one");
    app.add_option("--without", which.without, "The states to leave out, such as initial")
        ->delimiter(',')
        ->type_name("NAMES")
        ->needs("--carry");
    add_by_tensor(app, "--dtype-of", which.dtype_of, dtype_in, "Of one state, such as final=f32")
        ->type_name("NAME=DTYPE");
    if (function.indexed || function.is_recurrence()) return;
    app.add_flag("--exclusive", which.scan.exclusive, "Leave each input out of its own output");
}

void add_reduce_flags(CLI::App& app, const Function& function, Case& which) {
    add_integers(app, "--dim", which.reduce.dims, "The axes to reduce, such as 0,2 (default: all)");
    if (function.indexed && !function.is_extreme_with_index()) return;
    add_dtype(app, "--output-dtype", which.output_dtype, "A wider element type for the output");
    add_real(app, "--alpha", which.reduce.alpha, "The factor of the result (default: 1)");
    add_real(app, "--beta", which.reduce.beta, "The factor of what the output held (default: 0)");
}

void add_segment_flags(CLI::App& app, const Function& function, Case& which) {
    SegmentCase& segment = which.segment;
    add_integer<std::int64_t>(app, "--segments", segment.segments, any_count,
                              "How many (default: as many as ids)");
    add_choice(app, "--ids", choices<IdPattern>(id_pattern_names), segment.ids,
               "How they are drawn (default: uniform)");
    add_dtype(app, "--id-dtype", segment.id_dtype, "i32 (the default) or i64");
    if (function.is_plan()) return;
    if (function.is_gather()) {
        add_integer<std::int64_t>(app, "--sources", segment.sources, any_count,
                                  "The rows of x (default: as many as segments)");
        add_integer(app, "--weight-rank", segment.weight_rank, any_rank,
                    "The leading dims that have a weight, or 0 for none (default: 1)");
        add_by_tensor(app, "--dtype-of", which.dtype_of, dtype_in,
                      "Of one tensor, such as sources=i64")
            ->type_name("NAME=DTYPE");
    } else {
        app.add_flag("--count-dropped", segment.counts_dropped,
                     "Count the ids that name no segment");
        add_integer(app, "--id-rank", segment.id_rank, any_rank,
                    "The leading dims that have an id (default: 1)");
    }
    app.add_flag("--assume-sorted", segment.assume_sorted,
                 "Tell the library that the ids are sorted");
    app.add_flag("--plan", segment.planned, "Use a plan, which is made before the timing");
}

void add_loss_flags(CLI::App& app, const Function& /*function*/, Case& which) {
    add_choice(app, "--reduction", choices<LossReduction>(loss_reduction_names),
               which.loss.reduction, "What becomes of the losses of the rows (default: mean)");
    add_choice(app, "--weight", choices<Weighting>(weighting_names), which.loss.weight,
               "What has a weight of its own (default: none)");
}

void add_diagonal_flags(CLI::App& app, const Function& function, Case& which) {
    add_integer<std::int64_t>(app, "--offset", which.diagonal.offset, {},
                              "How far above the main diagonal (default: 0)");
    if (function.command == "diag" || function.command == "diagflat") return;
    add_integer(app, "--dim1", which.diagonal.dim1, any_int, "The dim of the rows of the matrices");
    add_integer(app, "--dim2", which.diagonal.dim2, any_int, "The dim of their columns");
}

}  // namespace

// A command runs the first of its functions, unless a flag picks another.
std::vector<CLI::App*> add_commands(CLI::App& app, Case& which) {
    std::vector<CLI::App*> commands;
    const std::map<Family, void (*)(CLI::App&, const Function&, Case&)> add_own_flags{
        {Family::reduce, add_reduce_flags},
        {Family::scan, add_scan_flags},
        {Family::segment, add_segment_flags},
        {Family::loss, add_loss_flags},
        {Family::diagonal, add_diagonal_flags}};
    for (const Function& function : functions) {
        const std::string name(function.command);
        const auto choose = [&] { which.name = function.name; };
        if (function.is_gradient()) {
            app.get_subcommand(name)->add_flag_callback("--backward", choose, "Run the gradient");
        }
        if (function.help == nullptr) continue;
        CLI::App& command = *app.add_subcommand(name, function.help);
        command.preparse_callback([choose](std::size_t /*arguments*/) { choose(); });
        add_tensor_flags(command, function, which);
        add_own_flags.at(function.family)(command, function, which);
        commands.push_back(&command);
    }
    for (const char* name : {"unsorted_segment_sum", "gather_segment_sum"}) {
        CLI::Option* gathers = app.get_subcommand(name)->get_option("--backward");
        gathers->excludes("--plan")->excludes("--assume-sorted");
    }
    app.get_subcommand("logcumsumexp")->get_option("--backward")->excludes("--carry");
    app.get_subcommand("unsorted_segment_sum")
        ->get_option("--backward")
        ->excludes("--count-dropped");

    const std::map<std::string, std::string> norms{
        {"1", "norm1"}, {"2", "norm2"}, {"inf", "abs_max"}};
    add_choice(*app.get_subcommand("vector_norm"), "--ord", norms, which.name,
               "Which norm (default: 2)");
    std::map<std::string, std::string> reductions;
    for (const std::string name : {"sum", "mean", "prod", "max", "min", "logsumexp"}) {
        reductions.emplace(name, "unsorted_segment_" + name);
    }
    add_choice(*app.get_subcommand("segment_reduce"), "--reduce", reductions, which.name,
               "Which reduction")
        ->required();
    return commands;
}

CaseParser::CaseParser() : app_(std::make_unique<CLI::App>()) {
    app_->set_help_flag();
    app_->require_subcommand(1);
    add_commands(*app_, case_);
}

CaseParser::~CaseParser() = default;

Case CaseParser::parse(const std::string& arguments) {
    const std::string command = arguments.substr(0, arguments.find(' '));
    if (std::ranges::count(functions, command, &Function::command) == 0) {
        throw std::invalid_argument("no operation is called '" + command + "'");
    }
    case_ = {};
    app_->parse(arguments);
    return case_;
}

}  // namespace ops::profiler
