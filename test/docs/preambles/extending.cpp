const auto x = manual::tensor({4, 6}), y = manual::tensor({4, 6}), per_row = manual::tensor({4});
const auto target = manual::tensor({4, 6}), dx = manual::tensor({4, 6});
const auto total = manual::tensor({}), d_total = manual::tensor({});
