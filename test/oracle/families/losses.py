"""The losses and their options."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F

from .cases import INF, NAN, Case, Input, below, constant, given, js, positive, probabilities, signed, tied

REDUCTIONS = ["mean", "sum", "none"]
TORCH_NAMES = {
    "posWeight": "pos_weight",
    "logTarget": "log_target",
    "ignoreIndex": "ignore_index",
    "labelSmoothing": "label_smoothing",
}


def categorical_cross_entropy(a: torch.Tensor, b: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    each = -(b * a.log().clamp(min=-100)).sum(1 if a.dim() > 1 else 0)
    return {"mean": each.mean(), "sum": each.sum(), "none": each}[reduction]


def with_class_axis(op: Callable) -> Callable:
    """PyTorch's class axis is 1, and Warpbook's is the last unless `axis` says otherwise."""

    def apply(a: torch.Tensor, b: torch.Tensor, axis: int = -1, **options: object) -> torch.Tensor:
        def moved(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.movedim(axis, 1) if tensor.dim() > 1 else tensor

        return op(moved(a), moved(b) if b.is_floating_point() else b.long(), **options)

    return apply


LOSSES = {
    "mseLoss": F.mse_loss,
    "l1Loss": F.l1_loss,
    "huberLoss": F.huber_loss,
    "klDiv": F.kl_div,
    "bceLoss": F.binary_cross_entropy,
    "bceWithLogitsLoss": F.binary_cross_entropy_with_logits,
    "nllLoss": with_class_axis(F.nll_loss),
    "crossEntropy": with_class_axis(F.cross_entropy),
    "categoricalCrossEntropy": with_class_axis(categorical_cross_entropy),
}


def loss(name: str, a: Input, b: Input, grad: bool = True, second: bool = False, **options: object) -> Case:
    """Options that are tensors become the inputs c and d."""
    tensors = {key: constant(value) for key, value in options.items() if isinstance(value, Input)}
    written = {key: js(value) for key, value in options.items() if key not in tensors} | dict(zip(tensors, "cd"))
    tail = ", { " + ", ".join(f"{key}: {value}" for key, value in written.items()) + " }" if options else ""

    def reference(a: torch.Tensor, b: torch.Tensor, *rest: torch.Tensor) -> torch.Tensor:
        named = {TORCH_NAMES.get(key, key): value for key, value in (options | dict(zip(tensors, rest))).items()}
        return LOSSES[name](a, b, **(named | {"reduction": named.get("reduction", "mean").lower()}))

    return Case(f"wb.{name}(a, b{tail})", reference, a, b, *tensors.values(), grad=grad, second=second)


def elementwise() -> Iterator[Case]:
    draws = {
        "mseLoss": (signed, signed),
        "l1Loss": (signed, signed),
        "huberLoss": (signed, signed),
        "klDiv": (signed, probabilities),
        "bceLoss": (probabilities, probabilities),
        "bceWithLogitsLoss": (signed, probabilities),
    }
    for name, (predicted, target) in draws.items():
        yield loss(name, predicted(5), constant(target(5)), second=True)
        yield loss(name, predicted(), target())
        for reduction in REDUCTIONS:
            yield loss(name, predicted(2, 3), target(2, 3), reduction=reduction)
            yield loss(name, predicted(0, 3), target(0, 3), reduction=reduction)
        yield Case(f"wb.{name}(a.T, b)", lambda a, b: LOSSES[name](a.T, b), predicted(3, 2), constant(target(2, 3)))
    for name in ["mseLoss", "l1Loss", "huberLoss"]:
        yield loss(name, tied(12), tied(12), reduction="none")
        yield loss(name, given([NAN, INF, -INF, INF]), given([1, 1, 1, INF]), reduction="none")
    for delta in [0.25, 2]:
        yield loss("huberLoss", signed(8), signed(8), delta=delta)
    yield loss("klDiv", signed(2, 3), probabilities(2, 3), reduction="batchMean")
    yield loss("klDiv", signed(2, 3), signed(2, 3), logTarget=True, reduction="batchMean")
    yield loss("klDiv", signed(3), signed(3), logTarget=True, reduction="none")
    yield loss("klDiv", given([-1, -2, -INF]), constant(given([0, 1, 0.5])), reduction="none")
    yield loss("bceLoss", given([0, 1, 0, 1, 1e-30, 1e-7]), constant(given([1, 1, 0, 0, 1, 0])), reduction="none")
    extreme = given([-200, 200, -200, 200, 0, 0, 20, NAN])
    yield loss("bceWithLogitsLoss", extreme, given([1, 0, 0, 1, 0, 1, 1, 1]), reduction="none")
    yield loss("bceWithLogitsLoss", given([0, 0]), constant(given([0, 1])), second=True)
    for reduction in REDUCTIONS:
        yield loss("bceLoss", probabilities(2, 3), probabilities(2, 3), weight=positive(3), reduction=reduction)
        logits = partial(loss, "bceWithLogitsLoss", signed(2, 3), probabilities(2, 3), reduction=reduction)
        yield logits(weight=positive(2, 3))
        yield logits(posWeight=positive(3))
        yield logits(weight=positive(2, 1), posWeight=positive(3))


def with_labels(name: str) -> Iterator[Case]:
    some_ignored = given([0, -100, 2, 2], torch.int64)
    for reduction in REDUCTIONS:
        case = partial(loss, name, reduction=reduction)
        yield case(signed(4, 3), below(3, 4))
        yield case(signed(4, 3), some_ignored, weight=positive(3))
        yield case(signed(3), below(3), weight=positive(3))
        yield case(signed(2, 3, 4), below(4, 2, 3, dtype=torch.int32))
        yield case(signed(2, 3, 4), below(3, 2, 4), axis=1, weight=positive(3), ignoreIndex=1)
        yield case(signed(0, 3), below(3, 0))
        yield case(signed(2, 3), given([-100, -100], torch.int64))
    yield loss(name, signed(4, 3), some_ignored, second=True)
    yield loss(name, signed(3, 3), given([0, 255, 2], torch.uint8), ignoreIndex=255)
    yield loss(name, signed(3, 4), below(3, 4), axis=0)
    yield loss(name, signed(3, 1), below(1, 3))
    yield loss(name, signed(2, 67), below(67, 2))
    yield loss(name, signed(37, 2), below(2, 37))
    special = given([[1, -INF, 2], [1, -INF, 2], [1, NAN, 2], [1, INF, 2], [1000, 0, -1000]])
    yield loss(name, special, given([0, 1, 0, 0, 2], torch.int64), reduction="none")
    yield Case(f"wb.{name}(a, [2, 0])", lambda a: LOSSES[name](a, torch.tensor([2, 0])), signed(2, 3))
    yield Case(f"wb.{name}(a.T, b)", lambda a, b: LOSSES[name](a.T, b), signed(3, 4), below(3, 4))
    yield Case(f"wb.{name}(a, b).square()", lambda a, b: LOSSES[name](a, b).square(), signed(4, 3), below(3, 4))


def classes() -> Iterator[Case]:
    yield from with_labels("nllLoss")
    yield from with_labels("crossEntropy")
    for reduction in REDUCTIONS:
        case = partial(loss, "crossEntropy", reduction=reduction)
        yield case(signed(4, 3), below(3, 4), labelSmoothing=0.1)
        yield case(signed(4, 3), given([0, -100, 2, 1], torch.int64), labelSmoothing=0.2, weight=positive(3))
        yield case(signed(4, 3), probabilities(4, 3))
        yield case(signed(4, 3), probabilities(4, 3), labelSmoothing=0.2, weight=positive(3))
        for shape in [(4, 3), (3,), (2, 2, 3), (0, 3)]:
            yield loss("categoricalCrossEntropy", probabilities(*shape), probabilities(*shape), reduction=reduction)
    yield loss("crossEntropy", signed(4, 3), below(3, 4), labelSmoothing=1)
    yield loss("crossEntropy", signed(3), probabilities(3), second=True)
    yield loss("crossEntropy", signed(2, 3, 4), probabilities(2, 3, 4), axis=1, weight=positive(3))
    yield loss("crossEntropy", signed(2, 3), below(3, 2), labelSmoothing=0.1, weight=positive(3), second=True)
    yield loss("categoricalCrossEntropy", probabilities(2, 3), constant(probabilities(2, 3)), second=True)
    certain = given([[0, 1], [0, 1]])
    yield loss("categoricalCrossEntropy", certain, given([[0, 1], [1, 0]]), grad=False, reduction="none")
