// What libops does with a tuning.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>

#include "ops/backend/platform.hpp"
#include "src/tuning/file.hpp"
#include "test/tuning/calls.hpp"
#include "test/tuning/support.hpp"

namespace ops::test {
namespace {

Lines instances_of(const std::string& function) {
    const char* const* names = nullptr;
    int count = 0;
    const ops_dtype dtype = function == "ops_plan_segments" ? OPS_I64 : OPS_F32;
    EXPECT_EQ(ops_list_instances(function.c_str(), dtype, &names, &count), OPS_SUCCESS);
    return {names, names + count};
}

class Tuned : public TuningTest {
  protected:
    static void load(const std::string& problem, const tuning::Picked& picked) {
        write_file("t.json", tuning::tuning_text({{current_architecture(), {{problem, picked}}}}));
        ASSERT_EQ(ops_load_tuning("t.json"), OPS_SUCCESS) << ops_last_error();
    }

    /// The instance that a query and then two calls agree on. `warnings` gets what they print.
    std::string pick(const CCall& call) {
        testing::internal::CaptureStderr();
        std::size_t bytes = 0;
        EXPECT_EQ(call.query(handle, &bytes), OPS_SUCCESS) << ops_last_error();
        std::string name = ops_last_instance(handle);
        for (int round = 0; round < 2; ++round) {
            EXPECT_EQ(call.run(handle), OPS_SUCCESS) << ops_last_error();
            EXPECT_EQ(ops_last_instance(handle), name);
        }
        warnings = testing::internal::GetCapturedStderr();
        return name;
    }

    /// Sizes a workspace under each pick, and runs with it under each other. Returns how often the
    /// default had to stand in.
    std::size_t count_fallbacks(std::int64_t length) {
        const ops_tensor* x = zeros(OPS_F32, {2, length});
        void* const scratch = zeros(OPS_I64, {1 << 16})->data;
        ops_scan_options options{};
        options.dim = 1;
        const auto size = [&](const char* instance) {
            ops_scan_options named = options;
            named.instance = instance;
            std::size_t bytes = SIZE_MAX;  // stays if the instance refuses
            ops_cumsum_forward_workspace_size(handle, x, x, &named, &bytes);
            return bytes;
        };
        size(nullptr);
        const std::string untuned = ops_last_instance(handle);
        const std::string problem =
            "cumsum --shape 2x" + std::to_string(length) + " --dim 1 --dtype f32";
        Lines names = instances_of("ops_cumsum_forward");
        std::erase_if(names,
                      [&](const std::string& name) { return size(name.c_str()) == SIZE_MAX; });
        std::size_t fallbacks = 0;
        for (const std::string& earlier : names) {
            load(problem, {earlier});
            const std::size_t bytes = size(nullptr);
            ops_set_workspace(handle, scratch, bytes);
            for (const std::string& later : names) {
                load(problem, {later});
                const bool fits = size(later.c_str()) <= bytes;
                EXPECT_EQ(ops_cumsum_forward(handle, x, x, &options), OPS_SUCCESS)
                    << ops_last_error();
                EXPECT_EQ(ops_last_instance(handle), fits ? later : untuned);
                fallbacks += fits ? 0U : 1U;
            }
        }
        return fallbacks;
    }

    const CCall& sum = c_calls().front();
    std::string warnings;
};

TEST_F(Tuned, EachInstanceRunsOrIsRefusedWithOneWarning) {
    std::size_t changed = 0;
    std::size_t refused = 0;
    for (const CCall& call : c_calls()) {
        ASSERT_EQ(ops_load_tuning(nullptr), OPS_SUCCESS);
        const std::string untuned = pick(call);
        for (const std::string& name : instances_of(call.function)) {
            SCOPED_TRACE(call.command + " " + name);
            load(call.command, {name});
            if (const std::string picked = pick(call); picked == name) {
                EXPECT_EQ(warnings, "");
                changed += name != untuned ? 1U : 0U;
            } else {
                EXPECT_EQ(picked, untuned);
                EXPECT_EQ(lines_of(warnings).size(), 1U);
                EXPECT_TRUE(mentions(warnings, name + " does not take this problem"));
                ++refused;
            }
        }
    }
    EXPECT_GT(changed, c_calls().size());
    EXPECT_GT(refused, 0U);
}

TEST_F(Tuned, ABatchInvariantCallPassesOverItsPick) {
    load("cumsum --shape 2x3000 --dim 1 --dtype f32", {"strided"});
    const ops_tensor* x = zeros(OPS_F32, {2, 3000});
    ops_scan_options options{};
    options.dim = 1;
    testing::internal::CaptureStderr();
    for (const int on : {1, 0}) {
        ops_set_batch_invariant(handle, on);
        EXPECT_EQ(ops_cumsum_forward(handle, x, x, &options), OPS_SUCCESS) << ops_last_error();
        EXPECT_STREQ(ops_last_instance(handle), on == 1 ? "invariant" : "strided");
    }
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(Tuned, TheEnvironmentAsksForInvarianceButNotOfAReplay) {
    EXPECT_TRUE(mentions(shell("export OPS_BATCH_INVARIANT=1; client").output, "invariant"));
    const Outcome bad = shell("export OPS_BATCH_INVARIANT=yes; client");
    EXPECT_FALSE(bad.succeeded);
    EXPECT_TRUE(mentions(bad.errors, "OPS_BATCH_INVARIANT is 'yes', expected 0 or 1"));

    const std::string on = "export OPS_BATCH_INVARIANT=1; profiler ";
    const Outcome timed = shell(on + "cumsum --shape 2x30");
    EXPECT_TRUE(mentions(timed.output, "invariant"));
    EXPECT_FALSE(mentions(timed.output, "short_rows"));
    write_file("calls.txt", "ops_profiler cumsum --shape 2x30\n");
    const Outcome replayed = shell(on + "replay calls.txt");
    EXPECT_TRUE(replayed.succeeded) << replayed.errors;
    for (const std::string& line : lines_of(replayed.output)) {
        EXPECT_FALSE(mentions(line, "invariant") && mentions(line, "(the default)")) << line;
    }
}

TEST_F(Tuned, AnUnknownInstanceFallsBackWithOneWarning) {
    const std::string untuned = pick(sum);
    load(sum.command, {"retired"});
    EXPECT_EQ(pick(sum), untuned);
    EXPECT_EQ(lines_of(warnings).size(), 1U);
    EXPECT_TRUE(mentions(warnings, "t.json: \"" + sum.command + "\""));
    EXPECT_TRUE(mentions(warnings, "no instance is called 'retired'"));
}

TEST_F(Tuned, AKeyThatMatchesNoCallIsAWarning) {
    const auto warning_of = [](const char* path) {
        testing::internal::CaptureStderr();
        EXPECT_EQ(ops_load_tuning(path), OPS_SUCCESS);
        return testing::internal::GetCapturedStderr();
    };
    EXPECT_EQ(warning_of(OPS_FIXTURES "/format_1.json"), "");
    EXPECT_EQ(warning_of(OPS_FIXTURES "/every_instance.json"), "");

    const std::string respelled = "is spelled \"sum --shape 6x50 --dim 1 --dtype f32\"";
    const std::pair<std::string, std::string> keys[] = {
        {"sum --shape 6x50 --dim -1", respelled},
        {"sum --dtype f32 --dim 1 --shape 6x50 --strides 50,1", respelled},
        {"sum --shape 6x50 --dim 1 --dtype f32 --allow-nondeterministic", respelled},
        {"sum --shape 6x50 --dim 1 --dtype f32 --reverse", "'--reverse' is not a flag"},
        {"", "no operation is called ''"},
        {"ops_profiler sum --shape 4", "no operation is called 'ops_profiler'"},
        {"sum --shape 4 --fast", "'--fast' is not a flag"},
        {"sum --shape", "--shape lacks its value"},
        {"sum --shape 0 --dtype f32", "no elements"},
        {"sum --shape 4 --dtype f8", "no dtype is called f8"},
        {"sum --shape 4x4 --dtype f32 --strides 2", "but strides"},
        {"cumsum --shape 4 --dim 1 --dtype f32", "dim 1 is out of range"},
        {"segment_softmax --shape 4 --id-rank -1", "is not between 0 and 8"},
        {std::string(5000, 'x'), "over 4096 bytes"},
    };
    tuning::Picks all;
    for (const auto& [key, cause] : keys) {
        write_file("t.json", tuning::tuning_text({{"gfx942", {{key, {"strided"}}}}}));
        EXPECT_TRUE(mentions(warning_of("t.json"), cause));
        all[key] = {"strided"};
    }
    for (const CCall& call : c_calls()) all[call.command] = {"strided"};
    write_file("t.json", tuning::tuning_text({{"gfx942", all}}));
    const std::string warning = warning_of("t.json");
    EXPECT_EQ(lines_of(warning).size(), 1U);
    EXPECT_TRUE(mentions(warning, "nor do " + std::to_string(std::size(keys) - 1) + " more keys"));
}

TEST_F(Tuned, OnlyACallerWhoAllowsItGetsAnAtomicInstance) {
    const std::string untuned = pick(sum);
    load(sum.command, {"atomic"});
    EXPECT_EQ(pick(sum), untuned);
    EXPECT_TRUE(mentions(warnings, "allow_nondeterministic is not set"));
    ops_allow_nondeterministic(handle, 1);
    EXPECT_EQ(pick(sum), "atomic");

    load(sum.command, {"strided", "atomic"});
    EXPECT_EQ(pick(sum), "atomic");
    ops_allow_nondeterministic(handle, 0);
    EXPECT_EQ(pick(sum), "strided");
    EXPECT_EQ(warnings, "");
}

TEST_F(Tuned, AnotherArchitecturesPicksAreNotUsed) {
    const std::string untuned = pick(sum);
    const std::string other = instances_of(sum.function).at(untuned == "strided" ? 1 : 0);
    write_file("t.json", tuning::tuning_text({{"gfx000", {{sum.command, {other}}}}}));
    ASSERT_EQ(ops_load_tuning("t.json"), OPS_SUCCESS);
    EXPECT_EQ(pick(sum), untuned);
    EXPECT_TRUE(mentions(warnings, "has no picks for " + current_architecture()));
}

TEST_F(Tuned, ANamedInstanceBeatsTheTuning) {
    load("sum --shape 9 --dtype f32", {"atomic"});
    ops_allow_nondeterministic(handle, 1);
    ops_reduce_options options{};
    for (const char* name : {"", "strided"}) {
        options.instance = name;
        ASSERT_EQ(ops_sum_forward(handle, zeros(OPS_F32, {9}), zeros(OPS_F32, {}), &options),
                  OPS_SUCCESS);
        EXPECT_STREQ(ops_last_instance(handle), *name == '\0' ? "atomic" : name);
    }
}

// The default needs no workspace for the shorter lines, and more than others for the longer.
TEST_F(Tuned, AWorkspaceSizedUnderAnyTuningServesUnderAnyOther) {
    EXPECT_GT(count_fallbacks(3000) + count_fallbacks(20'000), 0U);
}

TEST_F(Tuned, ADamagedFileIsAnErrorThatNamesThePlaceAndChangesNothing) {
    using namespace std::string_literals;
    const auto with_entry = [](const std::string& entry) {
        return R"({"format": 1, "architectures": {"gfx942": {"sum": )" + entry + "}}}";
    };
    const std::pair<std::string, std::string> files[] = {
        {"", "line 1, column 1"},
        {"{\n  \"format\": 1,\n  \"archi", "line 3, column 9"},
        {"\xFF\xFE{\0}\0"s, "bad.json:1: holds a zero byte, so it is UTF-16"},
        {std::string(100'000, '[') + std::string(100'000, ']'), "the top level is an array"},
        {R"({"a": )" + std::string(100'000, '['), "is nested over 32 levels deep"},
        {R"({"architectures": [[1]], "format": 2})", "has format 2"},
        {R"({"format": 1, "format": 1})", R"(["format"] is given twice)"},
        {with_entry(R"({"instance": "a", "instance": "a"})"), R"(["instance"] is given twice)"},
        {with_entry(R"({"instance": ["a"]})"), "is an array, expected the name"},
        {"{}", "the top level has no \"format\""},
        {R"({"format": "1"})", R"(["format"] is "1", expected a version)"},
        {R"({"format": 2, "other": 0})", "has format 2, but this release reads up to 1"},
        {R"({"format": 1})", "has no \"architectures\""},
        {with_entry("3"), R"(["architectures"]["gfx942"]["sum"] is 3, expected an object)"},
        {with_entry("{}"), R"(["sum"] has no "instance")"},
        {with_entry(R"({"instance": ""})"), R"(["sum"]["instance"] is "", expected the name)"},
        {with_entry(R"({"instance": "a"}, "sum": {"instance": "b"})"), R"(["sum"] is given twice)"},
        {with_entry(R"({"instance": "a"}}, "gfx942": {"mean": {"instance": "b"})"),
         R"(["architectures"]["gfx942"] is given twice)"},
        {with_entry(R"({"instnace": "a"})"), R"(["instnace"] is not part of the format)"},
    };
    ops_allow_nondeterministic(handle, 1);
    load(sum.command, {"atomic"});
    for (const auto& [text, cause] : files) {
        write_file("bad.json", text);
        EXPECT_EQ(ops_load_tuning("bad.json"), OPS_INVALID_ARGUMENT);
        EXPECT_TRUE(mentions(ops_last_error(), "bad.json:"));
        EXPECT_TRUE(mentions(ops_last_error(), cause));
    }
    EXPECT_EQ(ops_load_tuning("absent.json"), OPS_INVALID_ARGUMENT);
    EXPECT_TRUE(mentions(ops_last_error(), "absent.json: No such file"));
    EXPECT_EQ(ops_load_tuning("."), OPS_INVALID_ARGUMENT);
    EXPECT_TRUE(mentions(ops_last_error(), "Is a directory"));
    EXPECT_EQ(pick(sum), "atomic");

    const Outcome run = shell("export OPS_TUNING=bad.json; client");
    EXPECT_FALSE(run.succeeded);
    EXPECT_TRUE(mentions(run.errors, "OPS_TUNING: bad.json: [\"architectures\"]"));
}

TEST_F(Tuned, AHugeFileIsAnErrorEvenUnderAMemoryCap) {
    write_file("huge.json", "");
    std::filesystem::resize_file("huge.json", tuning::max_file_bytes + 1);
    EXPECT_EQ(ops_load_tuning("huge.json"), OPS_INVALID_ARGUMENT);
    EXPECT_TRUE(mentions(ops_last_error(), "is over the limit of 256 MiB"));

    const auto capped = [](int mib) {
        return "ulimit -v " + std::to_string(mib * 1024) + "; client";
    };
    // The client's own need depends on the libraries that its backend loads.
    int need = 500;
    if (!shell(capped(need)).succeeded) GTEST_SKIP() << "a GPU or a sanitizer needs more addresses";
    while (need > 50 && shell(capped(need - 50)).succeeded) need -= 50;
    // This holds 25 MB of text, but not a tree of its values.
    const std::string run = "export OPS_TUNING=huge.json; " + capped(need + 75);
    std::filesystem::resize_file("huge.json", tuning::max_file_bytes);
    EXPECT_TRUE(mentions(shell(run).errors, "huge.json: does not fit in memory"));
    ASSERT_TRUE(shell("{ echo [; yes 0, | head -c 25000002; echo 0]; } >huge.json").succeeded);
    EXPECT_TRUE(mentions(shell(run).errors, "huge.json: the top level is an array"));
}

TEST_F(Tuned, AChildThatIsForkedAmidCallsCanCall) {
    if (backend != Backend::host) GTEST_SKIP() << "a GPU's runtime serves no forked child";
#if defined(__SANITIZE_ADDRESS__)
    GTEST_SKIP() << "a fork may catch the sanitizer's own locks held";
#endif
    load(sum.command, {"strided"});
    const std::jthread caller([&](const std::stop_token& stop) {
        for (std::size_t bytes = 0; !stop.stop_requested();) sum.query(nullptr, &bytes);
    });
    for (int i = 0; i < 100; ++i) {
        const pid_t child = ::fork();
        ASSERT_GE(child, 0);
        if (child == 0) {
            ::alarm(20);
            ::_exit(sum.run(handle) == OPS_SUCCESS && ops_load_tuning("t.json") == OPS_SUCCESS ? 0
                                                                                               : 1);
        }
        int status = 0;
        ASSERT_EQ(::waitpid(child, &status, 0), child);
        ASSERT_EQ(status, 0);
    }
}

TEST_F(Tuned, LoadsMayRaceWithCalls) {
    ops_allow_nondeterministic(handle, 1);
    const std::string untuned = pick(sum);
    load(sum.command, {"atomic"});
    std::atomic<bool> done = false;
    std::thread loader([&] {
        for (int i = 0; i < 300; ++i) {
            EXPECT_EQ(ops_load_tuning(i % 2 == 0 ? nullptr : "t.json"), OPS_SUCCESS);
        }
        done = true;
    });
    for (std::size_t bytes = 0; !done;) {
        EXPECT_EQ(sum.query(handle, &bytes), OPS_SUCCESS);
        const std::string name = ops_last_instance(handle);
        EXPECT_TRUE(name == untuned || name == "atomic") << name;
    }
    loader.join();
    EXPECT_EQ(pick(sum), "atomic");
}

}  // namespace
}  // namespace ops::test
