"""The charts of the performance page, as SVG text."""

from io import StringIO

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from .results import NAMES, Results
from .tables import SAMPLED_DTYPES, published_timings

# A case or two of each operation that is bound by a copy.
HEADLINES = {
    "sum --shape 65536x4096 --dim 1": "sum, 65536×4096",
    "logsumexp --shape 65536x4096 --dim 0": "logsumexp, 65536×4096, dim 0",
    "cumsum --shape 65536x4096 --dim -1": "cumsum, 65536×4096",
    "cumsum --shape 268435456 --dim -1": "cumsum, 2^28",
    "logcumsumexp --shape 512x256x28x28 --dim -1": "logcumsumexp, 512×256×28×28",
    "logcumsumexp --shape 512x256x28x28 --dim -1 --backward": "its gradient",
    "logcumsumexp --shape 64x4096x768 --dim 1": "logcumsumexp, 64×4096×768, dim 1",
    "softmax --shape 2048x131072 --dim -1": "softmax, 2048×131072",
    "layer_norm --shape 65536x4096 --dim -1 --weight --bias": "layer_norm, 65536×4096",
    "token_log_probs --shape 2048x131072 --dim -1 --entropy": "token_log_probs, 2048×131072",
    "unsorted_segment_sum --shape 2315598x128 --segments 169343": "segment sum, 2315598×128",
    "unsorted_segment_sum --shape 131072x4096 --segments 50257 --ids zipf": (
        "segment sum, 131072×4096, Zipf"
    ),
    "multilabel_soft_margin_loss --shape 912345x14 --reduction none": "loss, 912345×14",
    "multilabel_soft_margin_loss --shape 4096x30000 --reduction mean": "loss, 4096×30000",
}

# Text stays text, and the same results give the same file.
matplotlib.rcParams.update(
    {"svg.fonttype": "none", "svg.hashsalt": "ops", "text.parse_math": False}
)
matplotlib.rcParams.update({"font.size": 9, "axes.spines.top": False, "axes.spines.right": False})


def _svg(figure: Figure) -> str:
    text = StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()


def share_of_copy(results: Results) -> Figure:
    figure = Figure(figsize=(9.5, 6.4), layout="constrained")
    figure.suptitle(f"ops and the fastest peer, on an {results.runs[-1].device}")
    for axes, dtype in zip(figure.subplots(1, 2, sharey=True), SAMPLED_DTYPES, strict=True):
        axes.axvline(100, color="0.85", zorder=0)
        for row, case in enumerate(HEADLINES):
            if (timing := results.timings.get((case, dtype))) is None:
                continue
            for name, shift, colour in (("ops", -0.2, "#1f6fb5"), (timing.best_peer, 0.2, "0.65")):
                if name is not None:
                    share = 100 * timing.speed(name) / timing.run.copy
                    bars = axes.barh(row + shift, share, height=0.38, color=colour)
                    axes.bar_label(bars, [f"{share:.0f}  {NAMES[name]}"], padding=3, fontsize=8)
        axes.set(title=dtype, xlabel="% of the speed of a copy", xlim=(0, 145))
        axes.set(xticks=range(0, 101, 25), ylim=(len(HEADLINES) - 0.4, -0.6))
        axes.set_yticks(range(len(HEADLINES)), HEADLINES.values())
    return figure


def speed_up(results: Results) -> Figure:
    figure = Figure(figsize=(9.5, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.set(xscale="log", yscale="log", xlabel="bytes moved", ylabel="speed-up over eager PyTorch")
    axes.xaxis.set_major_formatter(EngFormatter("B"))
    axes.yaxis.set_major_formatter("{x:g}×")
    axes.tick_params(which="minor", labelbottom=False, labelleft=False)
    axes.axhline(1, color="0.5", linewidth=0.8)
    found = published_timings(results)
    for function, timings in found.items():
        ratios = [each.us["torch"] / each.us["ops"] for each in timings]
        axes.plot([each.moved for each in timings], ratios, ".", markersize=5, label=function)
    if found:
        figure.legend(loc="outside right upper", frameon=False)
    return figure


def draw(results: Results) -> dict[str, str]:
    """The text of each chart, by the name of its file."""
    return {f"{chart.__name__}.svg": _svg(chart(results)) for chart in (share_of_copy, speed_up)}
