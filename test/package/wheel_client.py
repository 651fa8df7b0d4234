"""Uses the wheel that holds only the diagonals of f32."""

from importlib import metadata

import pytest
import torch

import ops_torch

assert ops_torch.__version__ == metadata.version("ops_torch")
assert {path.parts[0] for path in metadata.files("ops_torch")} == {
    "ops_torch",
    f"ops_torch-{ops_torch.__version__}.dist-info",
}

x = torch.arange(4.0, device="cpu" if ops_torch.backend == "host" else "cuda")
assert torch.equal(ops_torch.diag(x, 1), torch.diag(x, 1))
with pytest.raises(NotImplementedError, match="this build has none"):
    ops_torch.sum(x)
