// The host backend's device memory is ordinary memory.
enum { batch = 2, time = 5 };
float d_x[batch * time] = {0}, d_y[batch * time];
const int64_t shape[] = {batch, time};
const ops_tensor x = {d_x, OPS_F32, 2, shape, NULL}, y = {d_y, OPS_F32, 2, shape, NULL};
const ops_scan_options options = {.dim = 1};
const ops_stream stream = NULL;
