// From a log to a tuning file.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <stdexcept>
#include <thread>
#include <utility>

#include "profiler/choice.hpp"
#include "profiler/save.hpp"
#include "profiler/subject.hpp"
#include "src/tuning/file.hpp"
#include "src/tuning/log.hpp"
#include "test/tuning/calls.hpp"
#include "test/tuning/support.hpp"

namespace ops::test {
namespace {

namespace fs = std::filesystem;
using tuning::read_text;
using tuning::read_tuning;

constexpr const char* replay = "profiler replay calls.txt --save-tuning t.json";
constexpr const char* small = "diag --shape 4 --dtype f32";

Lines keys_of(const tuning::Picks& picks) {
    Lines keys;
    for (const auto& each : picks) keys.push_back(each.first);
    return keys;
}

Lines saved_keys() { return keys_of(read_tuning("t.json").at(current_architecture())); }

std::ptrdiff_t count_files() { return std::distance(fs::directory_iterator("."), {}); }

class Replay : public TuningTest {};

TEST_F(Replay, EveryFunctionGoesRoundFromItsCallToItsPick) {
    ASSERT_TRUE(shell("export OPS_LOG=calls.txt; client").succeeded);
    const Outcome run = shell(std::string(replay) + " --verify");
    ASSERT_TRUE(run.succeeded) << run.errors;
    const std::string count = std::to_string(c_calls().size());
    EXPECT_TRUE(mentions(run.output, "[2/" + count + "] " + c_calls()[1].command + "\n"));
    EXPECT_EQ(count_files(), 2);

    const tuning::Picks picks = read_tuning("t.json").at(current_architecture());
    EXPECT_EQ(picks.size(), c_calls().size());
    Lines strict, lenient;
    for (const CCall& call : c_calls()) {
        ASSERT_TRUE(picks.contains(call.command)) << call.command;
        strict.push_back(picks.at(call.command).instance);
        lenient.push_back(picks.at(call.command).nondeterministic);
    }
    for (const auto& [argument, expected] : {std::pair{"", strict}, {"lenient", lenient}}) {
        const Outcome tuned = shell(std::string("export OPS_TUNING=t.json; client ") + argument);
        EXPECT_EQ(lines_of(tuned.output), expected);
        EXPECT_EQ(tuned.errors, "");
    }
}

// Users hold files like these two, so they are never edited. The log spells its problems in many
// ways, and the tuning has the keys that libops gives them.
TEST_F(Replay, FilesOfFormat1StillOpen) {
    fs::copy_file(OPS_FIXTURES "/format_1.txt", "calls.txt");
    fs::copy_file(OPS_FIXTURES "/format_1.json", "stored.json");
    const tuning::Tuning stored = read_tuning("stored.json");
    EXPECT_EQ(stored.at("gfx942").at("sum --shape 6x50 --dim 1 --dtype f32"),
              (tuning::Picked{"strided", "atomic"}));
    EXPECT_EQ(ops_load_tuning("stored.json"), OPS_SUCCESS);
    const Outcome run = shell(replay);
    ASSERT_TRUE(run.succeeded) << run.errors;
    EXPECT_EQ(saved_keys(), keys_of(stored.at("host")));
}

void expect_to_take(const profiler::Case& which, const Execution& execution) {
    const auto slots = profiler::slots_of(which);
    which.variant().describe(profiler::call_of(which, slots), [&](const table::Problem& problem) {
        EXPECT_EQ(problem.pick(execution).status.message(), "");
    });
}

// Nor are these. The libops that first wrote format 1 logged those lines, which have each of its
// functions with each of its flags. It ran the picks, which are each instance of each function.
TEST_F(Replay, EveryStoredLineKeepsItsKeyAndItsPick) {
    const char* log = OPS_FIXTURES "/every_instance.txt";
    const tuning::Picks picks = read_tuning(OPS_FIXTURES "/every_instance.json").at("host");
    std::size_t lines = 0;
    tuning::for_each_command(log, read_text(log), [&](std::size_t, const std::string& command) {
        SCOPED_TRACE(command);
        ++lines;
        const profiler::Case which = profiler::case_in(command);
        const auto reads_it = [&](const auto& variant) { return variant->dtype == which.dtype; };
        const table::Operation& operation = *which.operation;
        if (profiler::has_dtype(operation) && std::ranges::none_of(operation.variants, reads_it)) {
            return;  // the build is trimmed
        }
        const auto found = picks.find(profiler::check(which));
        ASSERT_NE(found, picks.end());
        const auto& [strict, lenient] = found->second;
        expect_to_take(which, {.instance = strict, .batch_invariant = false});
        expect_to_take(
            which, {.allow_nondeterministic = true, .instance = lenient, .batch_invariant = false});
    });
    EXPECT_EQ(lines, picks.size());
}

TEST_F(Replay, AnEditedLogReadsTheSame) {
    write_file("calls.txt",
               "\xEF\xBB\xBF# mine\r\n\r\n \t\n#\r  ops_profiler \t diag   --shape 4 # small\r\n"
               "\xEF\xBB\xBF./bin/ops_profiler diag --shape \"5\"");
    const Outcome run = shell(replay);
    ASSERT_TRUE(run.succeeded) << run.errors;
    EXPECT_EQ(saved_keys(), (Lines{small, "diag --shape 5 --dtype f32"}));
}

TEST_F(Replay, ABadLineStopsItBeforeAnyTiming) {
    using namespace std::string_literals;
    const std::pair<std::string, std::string> lines[] = {
        {"cumfoo --shape 4", "no operation is called 'cumfoo'"},
        {"cumsum", "--shape is required"},
        {"cumsum --shape 4 --help", "--help"},
        {"cumsum --shape 4 --json out.json", "--json"},
        {"cumsum --shape 4 sum --shape 4", "--shape"},
        {"cumsum --shape 4x", "'4x' is not a list"},
        {"cumsum --shape 1,024", "has a leading zero"},
        {"cumsum --shape 4" + std::string(5000, ' ') + "--reverse", "limit of 4,096 bytes"},
        {"cumsum --shape 4 --dim 1", "dim 1 is out of range"},
        {"cumsum --shape 4 --dtype i8", "no instances for dtype i8"},
        {"cumsum --shape 4x0", "no elements"},
        {"cumsum --shape 4 --output-strides 0", "y overlaps itself"},
        {"cumsum --shape 4 --strides-of dy=1", "names 'dy', but the tensors are: x y"},
        {"cumsum --shape 4 --strides-of 1", "lacks the NAME="},
        {"cumsum --shape 4 --strides-of x=1 --strides-of x=2", "x is given twice"},
        {"cumsum --shape 4 --carry --without x", "names 'x', but the states are: initial final"},
        {"cumsum --shape 4 --carry --dtype-of final=i32", "final has dtype i32"},
        {"unsorted_segment_sum --shape 4 --assume-sorted", "needs --ids sorted"},
        {"s\0u\0m\0"s, "UTF-16"},
    };
    for (const auto& [line, cause] : lines) {
        write_file("calls.txt", small + "\r\n\n"s + line + "\n");
        const Outcome run = shell(replay);
        EXPECT_FALSE(run.succeeded) << line;
        EXPECT_TRUE(mentions(run.errors, "calls.txt:3: "));
        EXPECT_TRUE(mentions(run.errors, cause));
        EXPECT_EQ(run.output, "");
        EXPECT_EQ(count_files(), 1);
    }
}

TEST_F(Replay, ABadFileStopsItBeforeAnyTiming) {
    const std::map<std::string, std::string> files{
        {"calls.txt", small}, {"empty.txt", "# nothing\n"}, {"newer.json", R"({"format": 2})"}};
    for (const auto& [name, text] : files) write_file(name, text);
    fs::create_directory("../blocked.json.saving");
    fs::create_symlink("loop.json", "../loop.json");
    const std::pair<std::string, std::string> arguments[] = {
        {"absent.txt", "absent.txt: No such file"},
        {".", ".: Is a directory"},
        {"empty.txt --save-tuning t.json", "empty.txt: holds no calls"},
        {"calls.txt --save-tuning .", ".: is a directory"},
        {"calls.txt --save-tuning ''", "is not the name of a file"},
        {"calls.txt --save-tuning absent/t.json", "there is no directory"},
        {"calls.txt --save-tuning ../blocked.json", "blocked.json.saving: is a directory"},
        {"calls.txt --save-tuning ../loop.json", "Too many levels of symbolic links"},
        {"calls.txt --save-tuning newer.json", "newer.json: has format 2"},
        {"calls.txt --save-tuning calls.txt", "calls.txt: parse error at line 1"},
    };
    for (const auto& [rest, cause] : arguments) {
        const Outcome run = shell("profiler replay " + rest);
        EXPECT_FALSE(run.succeeded) << rest;
        EXPECT_TRUE(mentions(run.errors, cause));
        EXPECT_EQ(run.output, "");
    }
    EXPECT_EQ(count_files(), std::ssize(files));
    for (const auto& [name, text] : files) EXPECT_EQ(read_text(name), text);
}

TEST_F(Replay, TooManyLinesAreRefused) {
    write_file("calls.txt", small + std::string(tuning::max_log_lines + 1, '\n'));
    EXPECT_TRUE(mentions(shell(replay).errors, "calls.txt: is over the limit of 8,000,000 lines"));
    EXPECT_EQ(count_files(), 1);
}

TEST_F(Replay, AFullOutputIsAnErrorAndNothingIsWritten) {
    write_file("calls.txt", small);
    for (const std::string command : {replay, "profiler diag --shape 4 --json r.json",
                                      "profiler list diag", "profiler --help"}) {
        const Outcome run = shell(command + " >/dev/full");
        EXPECT_FALSE(run.succeeded) << command;
        EXPECT_TRUE(mentions(run.errors, "cannot write"));
    }
    EXPECT_EQ(count_files(), 1);
}

TEST_F(Replay, AProblemThatDoesNotFitCostsOnlyItself) {
    write_file("calls.txt",
               std::string(small) +
                   "\nsum --shape 2 --strides 9000000000000000\nplan_segments --shape 9000\n");
    const Outcome run =
        shell(std::string("export ASAN_OPTIONS=allocator_may_return_null=1; ") + replay);
    EXPECT_FALSE(run.succeeded);
    EXPECT_TRUE(mentions(run.errors, "calls.txt:2: skipped: "));
    EXPECT_EQ(saved_keys(), (Lines{small, "plan_segments --shape 9000 --segments 9000"}));
}

class Saving : public TuningTest {};

TEST_F(Saving, MergesAndKeepsTheLinkAndThePermissions) {
    write_file("real.json", "");
    fs::permissions("real.json", fs::perms{0640});
    fs::create_symlink("real.json", "t.json");
    write_file("real.json.saving", std::string(9999, 'x'));  // from a save that was killed
    profiler::save_picks("t.json", "gfx942", {{"a", {"1"}}});
    profiler::save_picks("t.json", "sm_90", {{"a", {"2", "3"}}, {"b", {"4", "5"}}});
    profiler::save_picks("t.json", "sm_90", {{"a", {"6"}}});
    EXPECT_EQ(
        read_tuning("real.json"),
        (tuning::Tuning{{"gfx942", {{"a", {"1"}}}}, {"sm_90", {{"a", {"6"}}, {"b", {"4", "5"}}}}}));
    EXPECT_EQ(fs::status("real.json").permissions(), fs::perms{0640});
    EXPECT_TRUE(fs::is_symlink("t.json"));
    EXPECT_EQ(count_files(), 2);
}

TEST_F(Saving, FollowsALinkToAFileThatIsNotThereYet) {
    fs::create_directory("shared");
    fs::create_symlink("real.json", "shared/t.json");
    fs::create_symlink("shared/t.json", "t.json");
    profiler::check_destination("t.json");
    profiler::save_picks("t.json", "gfx942", {{"a", {"1"}}});
    EXPECT_EQ(read_tuning("shared/real.json"), (tuning::Tuning{{"gfx942", {{"a", {"1"}}}}}));
    EXPECT_TRUE(fs::is_symlink("t.json"));
}

TEST_F(Saving, AsRootKeepsTheOwnerAndTheGroup) {
    write_file("t.json", "");
    if (::chown("t.json", 1234, 4321) != 0) GTEST_SKIP() << "only root can give a file away";
    profiler::save_picks("t.json", "gfx942", {{"a", {"1"}}});
    struct stat saved{};
    ASSERT_EQ(::stat("t.json", &saved), 0);
    EXPECT_GT(saved.st_size, 0);
    EXPECT_EQ(saved.st_uid, 1234U);
    EXPECT_EQ(saved.st_gid, 4321U);
}

TEST_F(Saving, AtOnceLosesNothingAndIsNeverSeenHalfDone) {
    std::vector<std::jthread> savers;
    savers.reserve(4);
    for (int saver = 0; saver < 4; ++saver) {
        savers.emplace_back([saver] {
            for (int i = 0; i < 10; ++i) {
                const std::string key = std::to_string(10 * saver + i);
                profiler::save_picks("t.json", "host", {{key, {"strided"}}});
                EXPECT_TRUE(read_tuning("t.json").at("host").contains(key));
            }
        });
    }
    savers.clear();
    EXPECT_EQ(read_tuning("t.json").at("host").size(), 40U);
    EXPECT_EQ(count_files(), 1);
}

TEST(Choice, TheDefaultStaysUnlessAnotherIsClearlyFasterTwice) {
    const auto chosen = [](double first, double second, bool rival_wrong, bool default_wrong) {
        const std::vector<profiler::Measurement> results{
            {.instance = "rival", .seconds = first, .wrong = rival_wrong},
            {.instance = "default", .is_default = true, .seconds = 1, .wrong = default_wrong}};
        const auto again = [&](const std::string& name) { return name == "rival" ? second : 1; };
        return profiler::choose(results, again).chosen.instance;
    };
    EXPECT_EQ(chosen(0.9, 0.9, false, false), "rival");
    EXPECT_EQ(chosen(0.99, 0.9, false, false), "default");
    EXPECT_EQ(chosen(0.9, 0.99, false, false), "default");
    EXPECT_EQ(chosen(0.5, 0.5, true, false), "default");
    EXPECT_EQ(chosen(0.99, 2, false, true), "rival");
    EXPECT_THROW(chosen(0.5, 0.5, true, true), std::runtime_error);
}

}  // namespace
}  // namespace ops::test
