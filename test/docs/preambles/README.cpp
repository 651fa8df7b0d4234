const int batch = 2, time = 5, channels = 3;
float* d_x = manual::memory(30);
float* d_y = manual::memory(30);
float* d_totals = manual::memory(3);
const ops::Stream stream{};
