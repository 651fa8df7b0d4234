"""The problems that a policy is fitted to, as commands of the profiler."""

from dataclasses import replace
from random import Random

from side_by_side.case import Case
from side_by_side.random_cases import FAMILY_OF, draw_case, title

# Commands that no random case has, by the function whose shapes they borrow.
KIN = {
    "sum": ("prod", "var"),
    "mean": ("var", "mean --backward"),
    "amax": ("amax --backward --saved",),
    "logsumexp": ("logsumexp --backward --saved", "logsumexp --saved"),
    "cumsum": ("cumprod", "cumprod --backward"),
    "cummax": ("cummax --backward", "cumprod --backward"),
    "unsorted_segment_sum": ("segment_reduce --reduce=max", "segment_reduce --reduce=mean"),
    "multilabel_soft_margin_loss": ("binary_cross_entropy_with_logits",),
}

# Those with more instances get more problems.
SHARES = {"reduce": 3, "scan": 5, "segment": 4, "loss": 3, "diagonal": 1}
LOG2_ELEMENTS = (12, 27)

# The host takes seconds to draw more.
MOST_IDS = 1 << 26
MOST_SKEWED_IDS = 1 << 22


def _vary(random: Random, case: Case) -> str:
    """One in three or so gets another operation, dtype, state or kind of segments."""
    if case.function in KIN and random.random() < 0.3:
        command = random.choice(KIN[case.function])
        if command == "mean --backward":  # which has no x to lay out
            case = replace(case, input_strides=())
        return title(case).replace(case.function, command, 1)
    if case.function == "segment_softmax" and random.random() < 0.4:
        return f"plan_segments --shape {max(case.shape)} --segments {case.segments}"
    if random.random() < 0.05:
        case = replace(case, dtype="f64")
    if case.function == "gather_segment_sum" and random.random() < 0.4:
        case = replace(case, nondeterministic=True)
    flags = ""
    if case.is_scan and random.random() < 0.12:
        segments = round(case.steps ** random.random())
        flags = random.choice((f" --offsets --segments {segments}",) * 2 + (" --carry",))
    elif case.forward == "logcumsumexp" and case.steps > 256 and random.random() < 0.4:
        flags = " --saved"
    elif case.ids == "sorted" and not case.is_gradient and random.random() < 0.25:
        flags = " --assume-sorted"
    elif case.segments and random.random() < 0.3:
        is_skewed = case.shape[0] <= MOST_SKEWED_IDS and random.random() < 0.5
        case = replace(case, ids="zipf" if is_skewed else "uniform")
        flags = random.choice(
            (" --offsets", " --offsets", "" if case.is_gradient else " --plan", "")
        )
    elif case.function in ("sum", "mean") and random.random() < 0.2:
        case = replace(case, nondeterministic=True)
    return title(case) + flags


def draw_problems(count: int) -> list[str]:
    """Their seed is a string, so that no `--seed` of the benchmark draws the same ones."""
    random = Random("fit")
    weights = [SHARES[family] for family in FAMILY_OF.values()]
    functions = random.choices(list(FAMILY_OF), weights, k=count)
    cases = [draw_case(random, each, LOG2_ELEMENTS) for each in functions]
    return [_vary(random, each) for each in cases if not each.segments or each.shape[0] <= MOST_IDS]
