const int edges = 7, segments = 3;
const auto ids = manual::tensor<std::int32_t>({edges}), sources = ids;
const auto weight = manual::tensor({edges}), dweight = weight, data = weight, y = weight;
const auto x = manual::tensor({5, 4}), dx = x, dy = manual::tensor({segments, 4}), output = dy;
const ops::SegmentOptions options;
const ops::GatherOptions gather_options;
const ops::Execution execution;
