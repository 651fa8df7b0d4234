const int rows = 4, columns = 6;
float* pointer = manual::memory(24);
const auto x = manual::tensor({rows, columns}), y = manual::tensor({rows, columns});
const ops::Stream stream{};
