"""Reductions, softmax and scans."""

from collections.abc import Callable, Iterator

import torch

from .cases import INF, NAN, Case, Input, given, js, mask, signed, tied

Axis = int | list[int] | None

ONE_AXIS = [((2, 3, 4), None), ((2, 3, 4), 0), ((2, 3, 4), 1), ((2, 3, 4), -1), ((3, 1), 1), ((), None), ((), 0)]
MANY_AXES = [((2, 3, 4), [0, 2]), ((2, 3, 2), [-1, -2])]
SPECIAL_ROWS = [[1, NAN, 2], [INF, 1, 2], [-INF, 1, 2], [INF, -INF, 1], [INF, INF, 1], [NAN] * 3, [-INF] * 3]
ZERO_ROWS = [[0, 2, 3], [0, 0, 3], [0, 0, 0]]


def over_each_axis(op: Callable) -> Callable:
    """Extends a PyTorch reduction that takes one axis to several."""

    def reduce(a: torch.Tensor, dim: list[int], keepdim: bool) -> torch.Tensor:
        for axis in sorted((axis % max(a.dim(), 1) for axis in dim), reverse=True):
            a = op(a, axis, keepdim)
        return a

    return reduce


def on_axes(op: Callable) -> Callable:
    def reduce(a: torch.Tensor, axis: Axis, keep: bool) -> torch.Tensor:
        axes = list(range(max(a.dim(), 1))) if axis is None else [axis] if isinstance(axis, int) else axis
        return op(a, dim=axes, keepdim=keep)

    return reduce


prod = over_each_axis(torch.prod)
SUMS = {
    "sum": on_axes(torch.sum),
    "nansum": on_axes(torch.nansum),
    "mean": on_axes(torch.mean),
    "nanmean": on_axes(torch.nanmean),
    "prod": on_axes(prod),
    "nanprod": on_axes(lambda a, **where: prod(torch.where(a.isnan(), 1, a), **where)),
}
EXTREMES = {"max": on_axes(torch.amax), "min": on_axes(torch.amin)}
POSITIONS = {"argmax": torch.argmax, "argmin": torch.argmin}
TRUTHS = {"any": on_axes(torch.any), "all": on_axes(torch.all)}
MOMENTS = {"var": on_axes(torch.var), "std": on_axes(torch.std)}
logsumexp = on_axes(torch.logsumexp)


def reduction(name: str, op: Callable, a: Input, axis: Axis, keep: bool = False, **checks: object) -> Case:
    options = {"keepDims": True} if keep else {}
    return Case(f"a.{name}({js(axis, options)})", lambda a: op(a, axis, keep), a, **checks)


def layouts(name: str, op: Callable, draw: Callable = signed, shapes: list = ONE_AXIS + MANY_AXES) -> Iterator[Case]:
    for shape, axis in shapes:
        yield reduction(name, op, draw(*shape), axis)
    yield reduction(name, op, draw(2, 3), None, keep=True)
    yield reduction(name, op, draw(2, 3, 2), -2, keep=True)
    yield reduction(name, op, draw(0, 3), 1)
    yield Case(f"a.T.{name}(1)", lambda a: op(a.T, 1, False), draw(4, 3))
    yield Case(f"a.T.{name}()", lambda a: op(a.T, None, False), draw(4, 3))
    yield Case(f"a.expand([3, 4]).{name}(0)", lambda a: op(a.expand(3, 4), 0, False), draw(4))


def over_nothing(name: str, op: Callable, draw: Callable = signed) -> Iterator[Case]:
    yield reduction(name, op, draw(0, 3), 0)
    yield reduction(name, op, draw(0), None)


def sums() -> Iterator[Case]:
    for name, op in SUMS.items():
        yield from layouts(name, op)
        yield from over_nothing(name, op)
        yield reduction(name, op, given(SPECIAL_ROWS), 1, grad="prod" not in name)
        yield reduction(name, op, given(ZERO_ROWS), 1)
        yield Case(f"a.{name}(0).square()", lambda a: op(a, 0, False).square(), signed(3, 2), second=True)
    yield reduction("nanprod", SUMS["nanprod"], given([[2, NAN, 3], [NAN, 0, 4]]), 1)
    for shape, axis in [((131,), 0), ((67, 3), 0), ((3, 67), 1)]:
        yield reduction("sum", SUMS["sum"], signed(*shape), axis)
    yield Case("a.sub(a.mean(0)).square().sum(1)", lambda a: (a - a.mean(0)).square().sum(1), signed(4, 3), second=True)


def extremes() -> Iterator[Case]:
    for name, op in EXTREMES.items():
        yield from layouts(name, op, tied)
        yield reduction(name, op, given(SPECIAL_ROWS), 1)
        yield reduction(name, op, tied(3, 67), 1)
        yield Case(f"a.{name}(0).square()", lambda a: op(a, 0, False).square(), signed(3, 2), second=True)
    for name, op in POSITIONS.items():
        yield from layouts(name, op, tied, ONE_AXIS)
        yield reduction(name, op, given(SPECIAL_ROWS), 1)
        yield reduction(name, op, given([2, NAN, 7, NAN]), None)
        yield reduction(name, op, tied(67, 3), 0)
        yield reduction(name, op, tied(131), None)
    for name, op in TRUTHS.items():
        yield from layouts(name, op, mask)
        yield from over_nothing(name, op, mask)
        yield reduction(name, op, given(ZERO_ROWS + [[NAN, 0, 0], [NAN, INF, 0.5]]), 1)


def moments() -> Iterator[Case]:
    for name, op in MOMENTS.items():
        yield from layouts(name, op)
        yield from over_nothing(name, op)
        yield reduction(name, op, given(SPECIAL_ROWS), 1)
        yield reduction(name, op, given([[3, 3, 3], [1, 2, 4]]), 1)
        yield reduction(name, op, given([100001, 100002, 100004, 100005]), None)
        yield reduction(name, op, signed(2, 67), 1)
        yield reduction(name, op, signed(2, 4), 1, second=True)
        for correction in [0, 2, 0.5, 4, 5]:
            yield Case(
                f"a.{name}(1, {js({'correction': correction})})",
                lambda a: getattr(torch, name)(a, 1, correction=correction),
                signed(2, 4),
                grad=correction < 4,
            )


def norm(p: float, a: Input, axis: Axis, keep: bool = False, **checks: object) -> Case:
    options = {"keepDims": True} if keep else {}
    return Case(f"a.norm({js(p, axis, options)})", lambda a: torch.linalg.vector_norm(a, p, axis, keep), a, **checks)


def norms() -> Iterator[Case]:
    yield Case("a.norm()", torch.linalg.vector_norm, signed(3, 4))
    yield Case("a.T.norm(2, 0)", lambda a: torch.linalg.vector_norm(a.T, 2, 0), signed(3, 4))
    for shape, axis in ONE_AXIS + MANY_AXES + [((2, 67), 1), ((0, 3), 1)]:
        yield norm(2, signed(*shape), axis)
    for p in [0, 1, 2, 3, 0.5, 2.5, -1, -2.5, INF, -INF]:
        yield norm(p, signed(3, 4), 1, second=p in [2, 3, 0.5, -1])
        yield norm(p, signed(2, 3, 2), [0, -1], keep=True)
        yield norm(p, given(ZERO_ROWS + [[-2, 2, 1], [-1, 1, 3]]), 1)
        yield norm(p, given(SPECIAL_ROWS), 1, grad=False)
        if 0 <= p < INF:
            yield norm(p, signed(0, 3), 0)


def softmax_and_scans() -> Iterator[Case]:
    large_rows = [[100, 101, 99], [-111, -110, -112], [1000, 0, -1000]]
    yield from layouts("logsumexp", logsumexp)
    yield from over_nothing("logsumexp", logsumexp)
    for a in [given(SPECIAL_ROWS), given(large_rows), signed(2, 67)]:
        yield reduction("logsumexp", logsumexp, a, 1)
    yield reduction("logsumexp", logsumexp, signed(2, 3), 1, second=True)
    for name, op in {"softmax": torch.softmax, "logSoftmax": torch.log_softmax, "cumsum": torch.cumsum}.items():
        for shape, axis in [((2, 3, 4), 0), ((2, 3, 4), -2), ((3, 1), 1), ((), 0), ((0, 3), 1), ((3, 0), 1)]:
            yield Case(f"a.{name}({axis})", lambda a: op(a, axis), signed(*shape))
        for a in [given(SPECIAL_ROWS), given(large_rows), signed(2, 67)]:
            yield Case(f"a.{name}(-1)", lambda a: op(a, -1), a)
        yield Case(f"a.T.{name}(1)", lambda a: op(a.T, 1), signed(4, 3))
        yield Case(f"a.{name}(1).square()", lambda a: op(a, 1).square(), signed(2, 3), second=True)
    yield Case("a.softmax()", lambda a: a.softmax(-1), signed(2, 2, 3))
    yield Case("a.logSoftmax()", lambda a: a.log_softmax(-1), signed(2, 2, 3))
