using Functor = ops::reduce::Max;
const int edges = 7, nodes = 3, segments = nodes;
const auto ids = manual::tensor<std::int32_t>({edges});
const auto messages = manual::tensor({edges, 4}), data = messages, dx = messages;
const auto features = manual::tensor({nodes, 4}), output = features, dy = features;
const auto plan = manual::tensor<std::int64_t>({ops::segment_plan_length(edges, nodes)});
const ops::SegmentOptions options;
const ops::Execution execution;
