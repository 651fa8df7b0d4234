#include "profiler/program.hpp"

#include <cerrno>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <system_error>

namespace ops::profiler {

void flush_output() {
    constexpr const char* failure = "cannot write the standard output";
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), failure);
    if (std::ferror(stdout) != 0) throw std::runtime_error(failure);
}

int run_program(const char* name, int (*run)(int, char**), int argc, char** argv) {
    try {
        const int status = run(argc, argv);
        flush_output();
        return status;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s: %s\n", name, error.what());
        return 1;
    }
}

}  // namespace ops::profiler
