#include "profiler/replay.hpp"

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <new>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "profiler/choice.hpp"
#include "profiler/commands.hpp"
#include "profiler/program.hpp"
#include "profiler/report.hpp"
#include "profiler/save.hpp"
#include "src/hardware.hpp"
#include "src/tuning/file.hpp"
#include "src/tuning/log.hpp"

namespace ops::profiler {
namespace {

using Clock = std::chrono::steady_clock;

/// About the most work that an interrupted replay loses.
constexpr std::chrono::seconds save_interval{10};

struct Problem {
    std::string place;  // "file:line"
    std::string key;
    Case which;
};

/// Of the lines that say one problem, the first counts: libops appends after what was edited.
std::vector<Problem> read_problems(const std::string& path) {
    CaseParser parser;
    std::vector<Problem> problems;
    std::set<std::string> commands, keys;
    const auto read = [&](std::size_t line, const std::string& command) {
        if (!commands.insert(command).second) return;
        const std::string place = fmt::format("{}:{}", path, line);
        try {
            const Case which = parser.parse(command);
            const std::string key = check(which);
            if (keys.insert(key).second) problems.push_back({place, key, which});
        } catch (const std::exception& error) {
            tuning::refuse_file(place, std::string_view(error.what()).substr(0, 500));
        }
    };
    tuning::for_each_command(path, tuning::read_text(path), read);
    if (problems.empty()) tuning::refuse_file(path, "holds no calls");
    return problems;
}

std::string summary(const Choice& choice) {
    const auto& [chosen, fallback] = choice;
    const std::string text = fmt::format("{}, {:.2f} us", chosen.instance, 1e6 * chosen.seconds);
    if (chosen.instance == fallback.instance) return text + " (the default)";
    return fmt::format("{} ({:.2f}x as fast as the default, {})", text,
                       fallback.seconds / chosen.seconds, fallback.instance);
}

class Replay {
  public:
    explicit Replay(const ReplayOptions& options)
        : options_(options), problems_(read_problems(options.log)) {
        if (options.tuning) check_destination(*options.tuning);
    }

    bool run() {
        const std::string device = device_name();
        architecture_ = current_architecture();
        fmt::print("Timing on {}, for {}{}\n", device, architecture_,
                   on_gpu ? "" : "; these are not GPU times");
        for (std::size_t i = 0; i < problems_.size(); ++i) {
            fmt::print("[{}/{}] {}\n", i + 1, problems_.size(), problems_[i].key);
            flush_output();
            attempt(problems_[i]);
            if (Clock::now() - last_save_ >= save_interval) save();
        }
        save();
        fmt::print("Timed {} of {} problems; the default was beaten in {}.\n", timed_,
                   problems_.size(), improved_);
        if (options_.tuning && timed_ > 0) fmt::print("Saved the picks in {}\n", *options_.tuning);
        return succeeded_;
    }

  private:
    void attempt(const Problem& problem) {
        try {
            record(problem, tune(problem.which, options_.verify));
        } catch (const std::bad_alloc&) {
            complain(problem, "skipped: out of host memory");
        } catch (const std::exception& error) {
            complain(problem, std::string("skipped: ") + error.what());
            detail::forget_last_error();
        }
    }

    void record(const Problem& problem, const Choices& choices) {
        const auto& [strict, lenient, wrong] = choices;
        const tuning::Picked picked{strict.chosen.instance, lenient.chosen.instance};
        fmt::print("    {}\n", summary(strict));
        if (picked.nondeterministic != picked.instance) {
            fmt::print("    if nondeterministic: {}\n", summary(lenient));
        }
        for (const std::string& name : wrong) complain(problem, name + " failed verification");
        unsaved_[problem.key] = picked;
        ++timed_;
        if (!strict.chosen.is_default || !lenient.chosen.is_default) ++improved_;
    }

    void complain(const Problem& problem, const std::string& cause) {
        std::fflush(stdout);
        fmt::print(stderr, "ops_profiler: {}: {}\n", problem.place, cause);
        succeeded_ = false;
    }

    void save() {
        if (options_.tuning && !unsaved_.empty()) {
            save_picks(*options_.tuning, architecture_, unsaved_);
        }
        unsaved_.clear();
        last_save_ = Clock::now();
    }

    const ReplayOptions& options_;
    std::vector<Problem> problems_;
    std::string architecture_;
    tuning::Picks unsaved_;
    Clock::time_point last_save_ = Clock::now();
    std::size_t timed_ = 0;
    std::size_t improved_ = 0;
    bool succeeded_ = true;
};

}  // namespace

bool replay(const ReplayOptions& options) { return Replay(options).run(); }

}  // namespace ops::profiler
