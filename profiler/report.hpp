#pragma once

#include <string>
#include <vector>

#include "profiler/subject.hpp"

namespace ops::profiler {

/// The device that runs the kernels. Throws if there is none.
std::string device_name();

/// Lists one command's instances, or those of all if it is empty.
void list_instances(const std::string& command);

/// Prints the table, the winner and the call that uses it. `results` are sorted by time.
void print_report(const Case& which, const Workload& workload,
                  const std::vector<Measurement>& results);

/// Throws unless a report can go there and would replace nothing but an earlier report.
void check_json_destination(const std::string& path);

/// Writes the same results to a JSON file.
void write_json(const std::string& path, const Case& which, const Workload& workload,
                const std::vector<Measurement>& results);

}  // namespace ops::profiler
