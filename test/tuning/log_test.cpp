// What libops does with a call log.
#include <string>

#include "src/tuning/file.hpp"
#include "src/tuning/log.hpp"
#include "test/tuning/calls.hpp"
#include "test/tuning/support.hpp"

namespace ops::test {
namespace {

using tuning::read_text;

Lines expected_log() {
    Lines lines;
    for (const CCall& call : c_calls()) lines.push_back("ops_profiler " + call.command);
    return lines;
}

class Log : public TuningTest {};

TEST_F(Log, HasEachProblemOnceThoughProcessesShareIt) {
    const Outcome run =
        shell("export OPS_LOG=calls.txt; client & client & client && wait && client");
    ASSERT_TRUE(run.succeeded) << run.errors;
    EXPECT_EQ(run.errors, "");
    EXPECT_EQ(lines_of(read_text("calls.txt")), expected_log());
}

TEST_F(Log, GoesOnAfterAnEdit) {
    Lines expected = expected_log();
    expected[0] = "\xEF\xBB\xBF  " + c_calls()[0].command + "  # mine\r";
    expected.insert(expected.begin() + 1, "# no end of line");
    write_file("calls.txt", expected[0] + "\n" + expected[1]);
    ASSERT_TRUE(shell("export OPS_LOG=calls.txt; client").succeeded);
    EXPECT_EQ(lines_of(read_text("calls.txt")), expected);
}

TEST_F(Log, GoesOnAfterAnEditWhileTheProgramRuns) {
    tuning::LogWriter writer("calls.txt");
    writer.add("sum --shape 1");
    write_file("calls.txt", "#ops_profiler sum --shape 1");  // as long as it was
    writer.add("sum --shape 2");
    EXPECT_EQ(read_text("calls.txt"), "#ops_profiler sum --shape 1\nops_profiler sum --shape 2\n");
}

TEST_F(Log, KeepsNoPartOfALineThatDidNotFit) {
    const Outcome run =
        shell("trap '' XFSZ; ulimit -f 1; export OPS_LOG=calls.txt; client >/dev/null");
    EXPECT_TRUE(run.succeeded);
    EXPECT_TRUE(mentions(run.errors, "calls.txt: File too large"));
    EXPECT_TRUE(read_text("calls.txt").ends_with('\n'));
    ASSERT_TRUE(shell("export OPS_LOG=calls.txt; client").succeeded);
    EXPECT_EQ(lines_of(read_text("calls.txt")), expected_log());
}

TEST_F(Log, MayBeAPipeAndTellsOfNondeterminism) {
    const Outcome run = shell("export OPS_LOG=/dev/stdout; client lenient | grep ops_profiler");
    EXPECT_EQ(lines_of(run.output).size(), c_calls().size());
    EXPECT_TRUE(mentions(run.output, c_calls()[0].command + " --allow-nondeterministic\n"));
}

TEST_F(Log, ThatCannotBeWrittenIsOneWarning) {
    const Outcome run = shell("export OPS_LOG=missing/calls.txt; client");
    EXPECT_TRUE(run.succeeded);
    EXPECT_EQ(lines_of(run.errors).size(), 1U);
    EXPECT_TRUE(mentions(run.errors, "missing/calls.txt: No such file"));
}

TEST_F(Log, LeavesAFileOfAnotherKindAlone) {
    using namespace std::string_literals;
    for (const std::string& text :
         {read_text(OPS_FIXTURES "/format_1.json"), R"({"a": {"sum --shape 4": 1}})"s,
          "# train.py\nsum = 0\n"s, "\0\0\1"s}) {
        write_file("other", text);
        const Outcome run =
            shell("cp other before; export OPS_LOG=other; client && cmp other before");
        EXPECT_TRUE(run.succeeded) << text;
        EXPECT_EQ(lines_of(run.errors).size(), 1U);
        EXPECT_TRUE(mentions(run.errors, "the file is not a log"));
    }
}

}  // namespace
}  // namespace ops::test
