// Properties of every operation of the C API. `--gtest_random_seed=N` starts from another seed.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iostream>
#include <set>
#include <string>
#include <vector>

#include "test/c/property/faults.hpp"

namespace ops::test {
namespace {

using Property = std::function<void(const ValidCall&, Generator&)>;

/// Stops at the first failure. Seeds are printed as they start, because a sanitizer's report ends
/// the program.
void for_all_calls(int seeds, const Property& property) {
    const int first = GTEST_FLAG_GET(random_seed);
    std::uint32_t position = 0;
    for (const table::Operation& operation : table::operations()) {
        std::cout << operation.name << ", seed";
        ++position;
        for (int seed = first; seed < first + seeds && !testing::Test::HasFailure(); ++seed) {
            std::cout << ' ' << seed << std::flush;
            SCOPED_TRACE(testing::Message()
                         << operation.name << " with --gtest_random_seed=" << seed);
            Generator random(static_cast<std::uint32_t>(seed) << 8 | position);
            const ValidCall call(operation, random);
            SCOPED_TRACE(testing::Message() << command_line(call.problem()) << call.request());
            property(call, random);
        }
        std::cout << '\n';
        if (testing::Test::HasFailure()) return;
    }
}

std::size_t workspace_size(ops_handle handle, const Request& request) {
    std::size_t bytes = SIZE_MAX;
    EXPECT_EQ(request.query(handle, &bytes), OPS_SUCCESS) << ops_last_error();
    return bytes;
}

/// Runs `attempt`, and expects a failure to leave a message of its own.
ops_status explained(const std::function<ops_status()>& attempt) {
    EXPECT_EQ(ops_create(nullptr), OPS_INVALID_ARGUMENT);
    const std::string stale = ops_last_error();
    const ops_status status = attempt();
    EXPECT_EQ(ops_last_error() == stale, status == OPS_SUCCESS) << ops_last_error();
    EXPECT_STRNE(ops_last_error(), "");
    return status;
}

TEST(CProperty, AValidCallWritesTheRightResultsAndNothingElse) {
    for_all_calls(50, [](const ValidCall& call, Generator& random) {
        Request layouts = call.request();
        for (Descriptor& tensor : layouts.tensors) tensor.data = nullptr;
        const std::size_t bytes = workspace_size(call.handle(), layouts);
        const std::string picked = ops_last_instance(call.handle());
        ASSERT_EQ(workspace_size(call.handle(), call.request()), bytes);
        ASSERT_LT(bytes, SIZE_MAX);

        const GuardedTensor workspace(OPS_I8, {bytes});
        if (!random.one_in(3)) {
            ASSERT_EQ(ops_set_workspace(call.handle(), detail::moved(workspace.view(), 0), bytes),
                      OPS_SUCCESS);
        }
        ASSERT_EQ(call.request().call(call.handle()), OPS_SUCCESS) << ops_last_error();
        EXPECT_EQ(ops_last_instance(call.handle()), picked);
        EXPECT_TRUE(workspace.surroundings_intact());
        call.expect_done();
    });
}

TEST(CProperty, AnInvalidCallIsRefusedAndWritesNothing) {
    std::set<std::string> applied;
    for_all_calls(20, [&](const ValidCall& call, Generator& random) {
        for (const Fault& fault : faults()) {
            Request request = call.request();
            Descriptor& tensor =
                request.tensors.begin()[random.below(static_cast<int>(request.tensors.size()))];
            if (!fault.apply({call, request, tensor, random})) continue;
            applied.insert(fault.name);
            std::size_t bytes = 77;
            EXPECT_EQ(explained([&] { return request.call(call.handle()); }), OPS_INVALID_ARGUMENT)
                << fault.name << request;
            if (fault.is_in_addresses) continue;
            EXPECT_EQ(explained([&] { return request.query(call.handle(), &bytes); }),
                      OPS_INVALID_ARGUMENT)
                << fault.name << request;
            EXPECT_EQ(bytes, 77U) << fault.name;
        }
        EXPECT_EQ(explained([&] { return call.request().query(nullptr, nullptr); }),
                  OPS_INVALID_ARGUMENT);
        call.expect_nothing_written();
    });
    for (const Fault& fault : faults()) {
        EXPECT_TRUE(HasFailure() || applied.contains(fault.name)) << fault.name << " never applied";
    }
}

TEST(CProperty, ABadWorkspaceIsRefusedAndNothingIsWritten) {
    int tried = 0;
    for_all_calls(20, [&](const ValidCall& call, Generator& random) {
        const std::size_t bytes = workspace_size(call.handle(), call.request());
        if (bytes == 0 || bytes == SIZE_MAX) return;
        ++tried;
        const GuardedTensor memory(OPS_I8, {bytes + 16});
        std::vector<Workspace> bad{{detail::moved(memory.view(), 0), bytes - 1},
                                   {detail::moved(memory.view(), 1 + random.below(15)), bytes},
                                   {nullptr, bytes}};
        for (const Descriptor& tensor : call.request().tensors) {
            if (tensor.is_output() && !tensor.is_empty()) bad.push_back({tensor.data, bytes});
        }
        for (const Workspace& workspace : bad) {
            const auto attempt = [&] {
                const ops_status set =
                    ops_set_workspace(call.handle(), workspace.data, workspace.bytes);
                return set != OPS_SUCCESS ? set : call.request().call(call.handle());
            };
            EXPECT_EQ(explained(attempt), OPS_INVALID_ARGUMENT)
                << workspace.bytes << " at " << workspace.data;
        }
        EXPECT_TRUE(memory.untouched());
        call.expect_nothing_written();
    });
    EXPECT_GT(tried, 0);
}

// A query touches no memory, so it can be asked about tensors of any size. Equal lengths change
// together, which keeps most shapes matched.
TEST(CProperty, AQueryOfAnySizeAnswersOrExplains) {
    const std::vector<std::int64_t> extremes{0,         0,         1,         1 << 18,   INT32_MAX,
                                             1LL << 31, 1LL << 32, 1LL << 37, 1LL << 62, INT64_MAX};
    for_all_calls(10, [&](const ValidCall& call, Generator& random) {
        for (int round = 0; round < 20; ++round) {
            Request request = call.request();
            for (const std::int64_t length : call.problem().shape) {
                if (random.one_in(3)) continue;
                const std::int64_t extreme = random.pick(extremes);
                for (Descriptor& tensor : request.tensors) {
                    std::ranges::replace(tensor.lengths, length, extreme);
                    tensor.hides_strides |= random.one_in(2);
                }
                if (request.options.contains("segments") && call.problem().segments() == length) {
                    request.options["segments"] = extreme;
                }
            }
            std::size_t bytes = 0;
            EXPECT_NE(explained([&] { return request.query(call.handle(), &bytes); }),
                      OPS_RUNTIME_ERROR)
                << request;
            EXPECT_LT(bytes, std::size_t{1} << 56) << request;
        }
    });
}

}  // namespace
}  // namespace ops::test
