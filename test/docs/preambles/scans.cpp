const int batch = 2, channels = 3;
const auto piece = [&] { return manual::tensor({batch, 5, channels}); };
const auto x1 = piece(), y1 = piece(), x2 = piece(), y2 = piece();
