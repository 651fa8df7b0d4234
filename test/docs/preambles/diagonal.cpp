const auto x = manual::tensor({4, 4}), dy = x, y = manual::tensor({4}), dx = y;
const ops::DiagonalOptions options;
const ops::Execution execution;
