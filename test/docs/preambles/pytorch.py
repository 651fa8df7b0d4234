import torch

pieces = torch.rand(3, 2, 4, 5, 6)
