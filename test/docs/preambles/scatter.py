import ops_torch

device = "cpu" if ops_torch.backend == "host" else "cuda"
