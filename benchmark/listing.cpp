#include "benchmark/listing.hpp"

#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>

#include <nlohmann/json.hpp>

#include "ops/profile/timing.hpp"
#include "profiler/report.hpp"

namespace ops::benchmark {
namespace {

using Json = nlohmann::ordered_json;

std::string title_of(const profiler::Case& call) {
    constexpr std::string_view dtype = " --dtype f32";
    std::string command = profiler::command_line(call);
    return command.erase(command.find(dtype), dtype.size());
}

Json describe(const profiler::Case& call) {
    const table::Operation& operation = *call.operation;
    const auto whole = [&](std::string_view name) {
        return static_cast<std::int64_t>(call.number(name));
    };
    const auto list = [](const Dims& dims) { return std::vector(dims.begin(), dims.end()); };
    Dims dims = operation.find("dim") != nullptr ? Dims{whole("dim")} : Dims{};
    if (call.options.contains("dims")) dims = std::get<Dims>(call.options.at("dims"));
    Json json{{"function", operation.name},
              {"shape", list(call.shape)},
              {"dims", list(dims)},
              {"input_strides", list(call.input_strides)},
              {"output_strides", list(call.output_strides)},
              {"misalign", call.misalign},
              {"exclusive", whole("exclusive") != 0},
              {"reverse", whole("reverse") != 0},
              {"carries", call.carries},
              {"segments", call.segments()},
              {"ids", profiler::id_pattern_names.at(static_cast<std::size_t>(call.ids))},
              {"planned", call.with.contains("plan")},
              {"saved", call.with.contains("saved")},
              {"offsets", call.has_offsets()},
              {"nondeterministic", call.allow_nondeterministic},
              {"weighted", call.weighting != profiler::Weighting::none},
              {"offset", whole("offset")}};
    if (const table::Parameter* choice = operation.find(table::Kind::choice)) {
        json[choice->name] = choice->choices.names[static_cast<std::size_t>(whole(choice->name))];
    }
    return json;
}

Json list_bounds(const Bounds& bounds) { return {bounds.f32, bounds.sixteen_bit, bounds.f64}; }

}  // namespace

std::string list_targets(const std::vector<Target>& targets, const std::vector<ops_dtype>& dtypes) {
    Json listing;
    for (const ops_dtype dtype : dtypes) listing["dtypes"].push_back(dtype_name(dtype));
    for (const Target& target : targets) {
        Json entry{{"group", target.group},
                   {"name", target.name},
                   {"function", target.function},
                   {"figure", name_of(target.figure)},
                   {"mean", list_bounds(target.mean)},
                   {"worst", list_bounds(target.worst)},
                   {"cases", Json::array()},
                   {"plain", Json::array()}};
        const auto add = [&](const char* key, const std::string& flags) {
            const profiler::Case call = case_of(target, flags);
            entry[key].push_back(title_of(call));
            listing["cases"][title_of(call)] = describe(call);
        };
        for (const Case& each : target.cases) {
            add("cases", each.call);
            if (target.figure == Figure::share_of_plain) add("plain", each.plain);
        }
        listing["targets"].push_back(entry);
    }
    return listing.dump();
}

std::string list_calls(const std::vector<Target>& targets, const std::vector<ops_dtype>& dtypes) {
    std::string log;
    std::set<std::string> listed;
    for (const Target& target : targets) {
        for (const Case& each : target.cases) {
            for (const ops_dtype dtype : dtypes) {
                if (!target.runs_in(dtype)) continue;
                const std::string command =
                    profiler::command_line(case_of(target, each.call, dtype));
                if (listed.insert(command).second) log += "ops_profiler " + command + "\n";
            }
        }
    }
    return log;
}

std::string list_yardsticks() {
    const std::string device = profiler::device_name();
    return Json{
        {"device", device}, {"copy", profiler::copy_speed()}, {"fill", profiler::fill_speed()}}
        .dump();
}

}  // namespace ops::benchmark
