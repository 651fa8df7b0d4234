#include "benchmark/listing.hpp"

#include <cstddef>
#include <set>
#include <string_view>

#include <nlohmann/json.hpp>

#include "profiler/report.hpp"
#include "profiler/timing.hpp"

namespace ops::benchmark {
namespace {

using Json = nlohmann::ordered_json;

std::string title_of(const profiler::Case& call) {
    constexpr std::string_view dtype = " --dtype f32";
    std::string command = profiler::command_line(call);
    return command.erase(command.find(dtype), dtype.size());
}

Json describe(const profiler::Case& call) {
    const Dims dims =
        call.function().family == profiler::Family::scan ? Dims{call.scan.dim} : call.reduce.dims;
    return {{"function", call.name},
            {"shape", call.shape},
            {"dims", std::vector(dims.begin(), dims.end())},
            {"input_strides", call.input_strides},
            {"output_strides", call.output_strides},
            {"misalign", call.misalign},
            {"exclusive", call.scan.exclusive},
            {"reverse", call.scan.reverse},
            {"carries", call.carries},
            {"segments", call.segments()},
            {"ids", profiler::id_pattern_names.at(static_cast<std::size_t>(call.segment.ids))},
            {"planned", call.segment.planned},
            {"nondeterministic", call.allow_nondeterministic},
            {"reduction", profiler::name_of(call.loss.reduction)},
            {"weighted", call.loss.is_weighted()},
            {"offset", call.diagonal.offset}};
}

}  // namespace

std::string list_targets(const std::vector<Target>& targets, const std::vector<ops_dtype>& dtypes) {
    Json listing;
    for (const ops_dtype dtype : dtypes) listing["dtypes"].push_back(dtype_name(dtype));
    for (const Target& target : targets) {
        Json entry{{"group", target.group},
                   {"name", target.name},
                   {"function", target.function},
                   {"figure", name_of(target.figure)},
                   {"mean", {target.mean.f32, target.mean.sixteen_bit}},
                   {"worst", {target.worst.f32, target.worst.sixteen_bit}},
                   {"cases", Json::array()},
                   {"plain", Json::array()}};
        const auto add = [&](const char* key, profiler::Case call) {
            call.name = target.function;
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
            profiler::Case call = each.call;
            call.name = target.function;
            for (const ops_dtype dtype : dtypes) {
                call.dtype = dtype;
                const std::string command = profiler::command_line(call);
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
