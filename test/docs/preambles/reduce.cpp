using Functor = ops::reduce::Max;
const auto x = manual::tensor({4, 5, 6}), y = manual::tensor({5}), values = manual::tensor({5});
const auto indices = manual::tensor<std::int64_t>({4, 5});
const ops::map::Abs before;
const ops::map::Sqrt after;
const ops::Maps maps{before, after};
const ops::ReduceOptions options;
const ops::Execution execution;
