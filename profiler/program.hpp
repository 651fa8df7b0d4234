// What the profiler and the benchmark do alike as programs.
#pragma once

namespace ops::profiler {

/// Throws if anything that was printed could not be written, as to a full disk.
void flush_output();

/// The exit status of `run`, or 1 after printing why it threw or why its output was lost.
int run_program(const char* name, int (*run)(int, char**), int argc, char** argv);

}  // namespace ops::profiler
