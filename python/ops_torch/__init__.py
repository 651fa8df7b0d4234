"""Reductions, scans, segments, a loss and diagonals for PyTorch, at the speed of a copy."""

from ._diagonal import diag, diag_embed, diagflat, diagonal
from ._graph import gather_segment_sum, segment_softmax
from ._library import BACKEND as backend
from ._library import VERSION as __version__
from ._library import load_tuning, synchronize
from ._loss import MultiLabelSoftMarginLoss, multilabel_soft_margin_loss
from ._plan import plan_segments
from ._recurrence import linear_recurrence
from ._reduce import amax, amin, argmax, argmin, logsumexp, mean, prod, sum, vector_norm
from ._scan import cummax, cummin, cumprod, cumsum, logcumsumexp
from ._segment import segment_reduce, unsorted_segment_sum

__all__ = [
    "MultiLabelSoftMarginLoss",
    "__version__",
    "amax",
    "amin",
    "argmax",
    "argmin",
    "backend",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "diag",
    "diag_embed",
    "diagflat",
    "diagonal",
    "gather_segment_sum",
    "linear_recurrence",
    "load_tuning",
    "logcumsumexp",
    "logsumexp",
    "mean",
    "multilabel_soft_margin_loss",
    "plan_segments",
    "prod",
    "segment_reduce",
    "segment_softmax",
    "sum",
    "synchronize",
    "unsorted_segment_sum",
    "vector_norm",
]
