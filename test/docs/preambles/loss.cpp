const auto x = manual::tensor({4, 6}), target = x, dx = x, y = manual::tensor({}), dy = y;
const ops::SoftMargin term;
const ops::LossOptions options;
const ops::Execution execution;
