"""What the tests share: the device, and each function beside a model of it in plain torch."""

import math
from functools import partial
from itertools import pairwise

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.func import grad, vmap
from torch.testing import assert_close

import ops_torch as ops
from ops_torch import _native, _schema

DEVICE = "cpu" if ops.backend == "host" else "cuda"
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")
SEGMENTS = 4


def tensor(values, **options):
    return torch.tensor(values, device=DEVICE, **options)


def random(*shape, dtype=torch.float64, requires_grad=False):
    return torch.randn(shape, device=DEVICE).to(dtype).requires_grad_(requires_grad)


def gradient(function, x, dy=None):
    x = x.detach().requires_grad_()
    y = function(x)
    return torch.autograd.grad(y, x, torch.ones_like(y) if dy is None else dy)[0]


def check_all(function, *tensors):
    """Forward mode, and both modes over the gradient."""
    tensors = [each.requires_grad_() for each in tensors]
    options = {"fast_mode": True, "check_undefined_grad": False}
    assert gradcheck(function, tensors, check_forward_ad=True, check_backward_ad=False, **options)
    assert gradgradcheck(function, tensors, check_fwd_over_rev=True, **options)


def check_batch(function, *arguments, dims=0):
    """Against a loop, with the gradient of each entry by its first argument."""
    dims = dims if isinstance(dims, tuple) else (dims,) * len(arguments)
    pairs = list(zip(arguments, dims, strict=True))
    size = next(x.shape[dim] for x, dim in pairs if dim is not None)
    entries = [[x if dim is None else x.select(dim, i) for x, dim in pairs] for i in range(size)]
    for each in (function, grad(lambda *given: function(*given).sin().sum())):
        expected = torch.stack([each(*entry) for entry in entries])
        assert_close(vmap(each, dims)(*arguments), expected)


def ids_for(x):
    """Some are dropped, and the last segment is empty."""
    return torch.arange(x.shape[0], device=x.device) * 3 % SEGMENTS - 1


def offsets_for(x):
    """The second segment is empty, and the last step is padding."""
    return (torch.arange(4, device=x.device) + 1) // 2 * (x.shape[0] - 1) // 2


def by_segments(function, dim, offsets, *tensors):
    """Of each segment alone, with zeros in the padding."""
    y = torch.zeros_like(tensors[-1])
    for i, j in pairwise(offsets.tolist()):
        if j > i:
            y = y.slice_scatter(function(*(x.narrow(dim, i, j - i) for x in tensors)), dim, i, j)
    return y


def labels_for(x):
    steps = torch.arange(x.numel(), device=x.device).view(x.shape)
    return (steps % 3 / 2).to(x.dtype)


def model_scan(scan, identity, x, dim, exclusive=False, reverse=False):
    y = scan(x.flip(dim) if reverse else x, dim)
    if exclusive:
        first = torch.full_like(y.narrow(dim, 0, 1), identity)
        y = torch.cat([first, y.narrow(dim, 0, y.shape[dim] - 1)], dim)
    return y.flip(dim) if reverse else y


def model_segments(reduce, x):
    fold, empty = {
        "sum": (torch.sum, 0),
        "mean": (torch.mean, 0),
        "prod": (torch.prod, 1),
        "max": (torch.amax, -math.inf),
        "min": (torch.amin, math.inf),
        "logsumexp": (torch.logsumexp, -math.inf),
    }[reduce]
    groups = [x[ids_for(x) == segment] for segment in range(SEGMENTS)]
    return torch.stack([fold(g, 0) if len(g) else x.new_full(x.shape[1:], empty) for g in groups])


def model_recurrence(a, b, dim, initial=0, reverse=False):
    steps = list(zip(a.unbind(dim), b.unbind(dim), strict=True))
    h = initial
    states = [h := factor * h + term for factor, term in (steps[::-1] if reverse else steps)]
    return torch.stack(states[::-1] if reverse else states, dim)


def model_softmax(x):
    y = torch.zeros_like(x)
    for segment in range(SEGMENTS):
        y[ids_for(x) == segment] = x[ids_for(x) == segment].softmax(0)
    return y


def model_gather(x, sources, ids, segments, weight=None):
    kept = (sources >= 0) & (sources < len(x)) & (ids >= 0) & (ids < segments)
    rows = x[sources[kept]]
    if weight is not None:
        rows = rows * weight[kept].view(-1, *weight.shape[1:], *[1] * (x.ndim - weight.ndim))
    return x.new_zeros(segments, *x.shape[1:]).index_add(0, ids[kept], rows)


def model_gather_reduce(x, sources, ids, segments, reduce, weight=None, fill=0):
    fold = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax, "min": torch.amin}[reduce]
    rows = x[sources]
    if weight is not None:
        rows = rows * weight.view(*weight.shape, *[1] * (x.ndim - weight.ndim))
    groups = [rows[(ids == segment) & (sources >= 0)] for segment in range(segments)]
    return torch.stack([fold(g, 0) if len(g) else x.new_full(x.shape[1:], fill) for g in groups])


def model_spread(fold, x, ids):
    groups = [x[ids == segment] for segment in range(SEGMENTS)]
    return torch.stack(
        [fold(g, 0, correction=0.5) if len(g) else x.new_zeros(x.shape[1:]) for g in groups]
    )


def _aggregations():
    """Their segments have several rows, even among three."""

    def ids(x):
        return ids_for(x).clamp(max=1)

    for name in ("var", "std"):
        ours = partial(getattr(ops, f"segment_{name}"), num_segments=SEGMENTS, correction=0.5)
        yield (
            f"segment_{name}",
            lambda x, ours=ours: ours(x, ids(x)),
            lambda x, name=name: model_spread(getattr(torch, name), x, ids(x)),
        )

    def gather(function, reduce, x):
        return function(x, ids_for(x).flip(0).roll(1), ids(x), SEGMENTS, reduce, fill=0)

    for reduce in ("mean", "max", "min"):
        ours, model = ops.gather_segment_reduce, model_gather_reduce
        yield f"gather_{reduce}", partial(gather, ours, reduce), partial(gather, model, reduce)


def in_two_pieces(scan, x, reverse=False, **options):
    """A scan along dim 1, as a stream."""
    first, second = (x[:, 2:], x[:, :2]) if reverse else (x[:, :2], x[:, 2:])
    start, state = scan(first, 1, return_state=True, reverse=reverse, **options)
    rest = scan(second, 1, initial=state, reverse=reverse, **options)
    pieces = [each[0] if isinstance(each, tuple) else each for each in (start, rest)]
    return torch.cat(pieces[::-1] if reverse else pieces, 1)


def _packed_functions():
    def first(scan, x, **options):
        found = scan(x, 0, **options)
        return found[0] if isinstance(found, tuple) else found

    def recurrence(scan, gates, x, dim, **options):
        return scan(torch.full_like(x, -0.5) if gates is None else gates, x, dim, **options)

    names = "cumsum", "cumprod", "logcumsumexp", "cummax", "cummin"
    scans = {name: (getattr(ops, name), getattr(torch, name)) for name in names}
    model = partial(recurrence, model_recurrence, None)
    scans["recurrence"] = partial(recurrence, ops.linear_recurrence, None), model
    scans["recurrence_fading"] = partial(recurrence, ops.linear_recurrence, -0.5), model
    for name, (ours, theirs) in scans.items():
        yield (
            f"{name}_packed",
            lambda x, scan=ours: first(scan, x, offsets=offsets_for(x)),
            lambda x, scan=theirs: by_segments(partial(first, scan), 0, offsets_for(x), x),
        )


def _reductions():
    """Those in the table that have a gradient, and the name and the dims of one of torch's."""
    for name in _native.operations():
        known = _schema.parameters_of(name)
        reduces = "dims" in known and any(each.content == "results" for each in known.values())
        if (
            reduces and hasattr(ops, name) and hasattr(torch, name) and name != "prod"
        ):  # of which torch takes one dim
            yield name


def joined(function, x, **options):
    results = function(x, **options)
    return torch.stack(results) if isinstance(results, tuple) else results


def classes_for(x, dim=1):
    """Some are -100."""
    rows = x.select(dim, 0)
    steps = torch.arange(rows.numel(), device=x.device).view(rows.shape)
    return (steps % x.shape[dim]).masked_fill(steps % 5 == 3, -100)


def model_tokens(logits, target, temperature=1.0):
    logs = (logits / temperature).log_softmax(-1)
    return logs.gather(-1, target.unsqueeze(-1)).squeeze(-1), -(logs.exp() * logs).sum(-1)


def _row_functions():
    """Weights come from x, so that their derivatives are tested with it."""
    of_functional = {
        "softmax": lambda f, x: f.softmax(x, 1),
        "log_softmax": lambda f, x: f.log_softmax(x, -1),
        "layer_norm": lambda f, x: f.layer_norm(x, x.shape[1:], x[0], x[1]),
        "layer_norm_plain": lambda f, x: f.layer_norm(x, x.shape[2:]),
        "rms_norm": lambda f, x: f.rms_norm(x, x.shape[2:], x[0, 0], 1e-3),
        "cross_entropy": lambda f, x: f.cross_entropy(
            x, classes_for(x), labels_for(x[0, :, 0]) + 1, label_smoothing=0.25
        ),
        "cross_entropy_none": lambda f, x: f.cross_entropy(x, classes_for(x), reduction="none"),
        "cross_entropy_soft": lambda f, x: f.cross_entropy(
            x, x.flip(0).abs(), x[0, :, 0].abs(), label_smoothing=0.25
        ),
    }
    for name, function in of_functional.items():
        yield name, partial(function, ops), partial(function, torch.nn.functional)
    yield (
        "add_rms_norm",
        lambda x: torch.stack(ops.add_rms_norm(x, x.flip(0) / 2, x[0, 0], 1e-3)),
        lambda x: torch.stack(
            [torch.rms_norm(x + x.flip(0) / 2, x.shape[2:], x[0, 0], 1e-3), x + x.flip(0) / 2]
        ),
    )

    def tokens(function, x):
        return torch.stack(function(x, classes_for(x, 2).clamp(min=0), temperature=0.5)).to(x.dtype)

    ours = partial(ops.token_log_probs, return_entropy=True)
    yield "token_log_probs", partial(tokens, ours), partial(tokens, model_tokens)


def binary_loss(module, reduction, x):
    pos_weight = torch.arange(2, 2 + x.shape[-1], device=x.device).to(x.dtype)
    return module.binary_cross_entropy_with_logits(
        x, labels_for(x), reduction=reduction, pos_weight=pos_weight
    )


def _functions():
    """(name, ours, the model), each of one tensor of rank 3."""
    yield from _row_functions()
    yield from _aggregations()
    for name in _reductions():
        for suffix, options in (("", {"dim": 1}), ("_kept", {"dim": (-1, 0), "keepdim": True})):
            ours, theirs = getattr(ops, name), getattr(torch, name)
            yield (
                name + suffix,
                partial(joined, ours, **options),
                partial(joined, theirs, **options),
            )
    yield "sum_all", ops.sum, torch.sum
    yield "prod", partial(ops.prod, dim=1), partial(torch.prod, dim=1)
    yield "prod_two", partial(ops.prod, dim=(2, 0)), lambda x: x.prod(2).prod(0)
    for order in (1, 2, math.inf):
        ours, theirs = ops.vector_norm, torch.linalg.vector_norm
        yield f"norm_{order}", partial(ours, ord=order, dim=2), partial(theirs, ord=order, dim=2)

    for name, identity in (("cumsum", 0), ("cumprod", 1), ("logcumsumexp", -math.inf)):
        for flags in ((), ("exclusive",), ("reverse",), ("exclusive", "reverse")):
            options = {"dim": 1, **dict.fromkeys(flags, True)}
            model = partial(model_scan, getattr(torch, name), identity, **options)
            yield "_".join((name, *flags)), partial(getattr(ops, name), **options), model
    yield "cummax", lambda x: ops.cummax(x, 0).values, lambda x: x.cummax(0).values
    yield (
        "cummin_reverse",
        lambda x: ops.cummin(x, 1, reverse=True).values,
        lambda x: x.flip(1).cummin(1).values.flip(1),
    )

    for name, identity in (("cumsum", 0), ("cumprod", 1), ("logcumsumexp", -math.inf)):
        options = {"exclusive": name != "cumsum", "reverse": name != "cumprod"}
        model = partial(model_scan, getattr(torch, name), identity, dim=1, **options)
        yield f"{name}_streamed", partial(in_two_pieces, getattr(ops, name), **options), model
    yield "cummax_streamed", partial(in_two_pieces, ops.cummax), lambda x: x.cummax(1).values
    yield (
        "cummin_streamed",
        partial(in_two_pieces, ops.cummin, reverse=True),
        lambda x: x.flip(1).cummin(1).values.flip(1),
    )

    yield from _packed_functions()

    constant = partial(torch.full_like, fill_value=-0.5)
    for name, recurrence in (
        ("recurrence_of_b", lambda scan, x: scan(constant(x), x, 1)),
        ("recurrence_reverse", lambda scan, x: scan(constant(x), x, 0, reverse=True)),
    ):
        yield (
            name,
            partial(recurrence, ops.linear_recurrence),
            partial(recurrence, model_recurrence),
        )
    yield "segment_softmax", lambda x: ops.segment_softmax(x, ids_for(x), SEGMENTS), model_softmax
    yield (
        "gather",
        lambda x: ops.gather_segment_sum(x, ids_for(x).flip(0), ids_for(x), SEGMENTS),
        lambda x: model_gather(x, ids_for(x).flip(0), ids_for(x), SEGMENTS),
    )

    for name in ("sum", "mean", "prod", "max", "min", "logsumexp"):
        yield (
            f"segment_{name}",
            lambda x, name=name: ops.segment_reduce(x, ids_for(x), SEGMENTS, name),
            partial(model_segments, name),
        )
    for name in ("mean", "sum", "none"):
        model = torch.nn.functional.multilabel_soft_margin_loss
        yield (
            f"loss_{name}",
            lambda x, name=name: ops.multilabel_soft_margin_loss(x, labels_for(x), None, name),
            lambda x, name=name, model=model: model(x, labels_for(x), reduction=name),
        )
    for name in ("mean", "none"):
        yield (
            f"loss_binary_{name}",
            partial(binary_loss, ops, name),
            partial(binary_loss, torch.nn.functional, name),
        )

    yield "diag_vector", lambda x: ops.diag(x[0, 0], -1), lambda x: x[0, 0].diag(-1)
    yield "diag_matrix", lambda x: ops.diag(x[0], 1), lambda x: x[0].diag(1)
    yield "diagonal", lambda x: ops.diagonal(x, -1, 2, 0), lambda x: x.diagonal(-1, 2, 0)
    yield "diag_embed", lambda x: ops.diag_embed(x, 1, 3, 1), lambda x: x.diag_embed(1, 3, 1)
    yield "diagflat", lambda x: ops.diagflat(x[:2], 1), lambda x: x[:2].diagflat(1)


OURS = {name: ours for name, ours, _ in _functions()}
MODELS = {name: model for name, _, model in _functions()}
each_function = pytest.mark.parametrize("name", OURS)


def finite(name):
    """The function with its infinite results, which are constants, set to 0."""
    return lambda x: OURS[name](x).nan_to_num(math.nan, 0, 0)
