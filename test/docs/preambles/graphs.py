import torch

nodes, edges, heads = 5, 12, 2
sources, targets = torch.randint(nodes, (2, edges))
scores = torch.randn(edges, heads)
x = torch.randn(nodes, heads, 4)
