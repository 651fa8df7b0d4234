"""Reductions, scans, softmax, norms, losses, segments and diagonals at the speed of a copy."""

from . import _abi, _library  # noqa: F401  (`_abi` must come before libops is loaded)
from . import scatter as scatter
from ._accelerate import accelerate as accelerate
from ._cross_entropy import *
from ._diagonal import *
from ._gather_reduce import *
from ._geometric import accelerate_pyg as accelerate_pyg
from ._graph import *
from ._layer_norm import *
from ._library import load_tuning as load_tuning
from ._library import set_batch_invariant as set_batch_invariant
from ._library import synchronize as synchronize
from ._loss import *
from ._norm import *
from ._plan import *
from ._recurrence import *
from ._reduce import *
from ._scan import *
from ._segment import *
from ._segment_indices import *
from ._segment_variance import *
from ._softmax import *
from ._token_log_probs import *

__version__ = _library.VERSION
backend = _library.BACKEND
