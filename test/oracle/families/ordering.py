"""Sorting, order statistics and counting."""

from collections.abc import Iterator

import torch

from .cases import INF, NAN, Case, below, constant, given, js, signed, tied
from .reductions import ONE_AXIS, reduction

SPECIAL = [[2, NAN, -INF, 0, INF, NAN, 2], [5, 1, INF, -1, 3, -INF, 0]]


def median(a: torch.Tensor, axis: int | None, keep: bool) -> torch.Tensor:
    if axis is not None:
        return a.median(axis, keep).values
    return a.median().reshape([1] * a.dim() if keep else [])


def sorting() -> Iterator[Case]:
    samples = [(tied(2, 3, 4), axis) for axis in [0, 1, -1]]
    samples += [(given(SPECIAL), 1), (signed(), 0), (signed(0, 3), 0), (signed(0, 3), 1), (tied(131), 0)]
    samples += [(tied(9, dtype=dtype), 0) for dtype in [torch.int32, torch.int64, torch.float16, torch.bfloat16]]
    samples += [(below(256, 9, dtype=torch.uint8), 0), (below(2, 9, dtype=torch.bool), 0)]
    samples += [(given([0.0, -0.0, 0.0, -0.0, -1]), 0), (given([2**60 + 1, 2**60, -(2**62)], torch.int64), 0)]
    for a, axis in samples:
        for options in [{}, {"descending": True}]:
            yield Case(f"a.sort({js(axis, options)})", lambda a: a.sort(dim=axis, stable=True, **options), a)
    yield Case("a.T.sort()", lambda a: a.T.sort(stable=True), tied(5, 3))
    yield Case("a.sort().values.square()", lambda a: a.sort().values.square(), signed(5), second=True)
    yield Case("a.argsort()", lambda a: a.argsort(stable=True), tied(2, 7))
    yield Case(
        "a.argsort(0, { descending: true })", lambda a: a.argsort(dim=0, descending=True, stable=True), tied(7, 2)
    )
    yield Case("a.topk(2)", lambda a: a.topk(2), signed(3, 5))
    for options in [{}, {"largest": False}]:
        for k, axis in [(0, 1), (1, 0), (3, -2), (4, -1)]:
            yield Case(f"a.topk({js(k, axis, options)})", lambda a: a.topk(k, axis, **options), signed(2, 3, 4))
        # PyTorch leaves the order of equal entries open, so these compare values only.
        yield Case(
            f"a.topk({js(3, 1, options)}).values", lambda a: a.topk(3, 1, **options).values, constant(given(SPECIAL))
        )


def order_statistics() -> Iterator[Case]:
    for shape, axis in ONE_AXIS + [((0, 3), 1)]:
        yield reduction("median", median, signed(*shape), axis)
    yield reduction("median", median, signed(3, 4), 1, keep=True)
    yield reduction("median", median, signed(3, 4), None, keep=True)
    yield reduction("median", median, tied(3, 6), 1, grad=False)
    yield reduction("median", median, given([1, 2, 2, 2, 3]), None)
    yield reduction("median", median, tied(8, dtype=torch.int32), None)
    yield reduction("median", median, given(SPECIAL), 1, grad=False)
    for q in [0, 0.3, 0.5, 1, [0.25, 0.9], [0.5]]:
        for axis, keep in [(None, False), (0, False), (-1, True)]:
            options = {"keepDims": True} if keep else {}
            yield Case(
                f"a.quantile({js(q, axis, options)})",
                lambda a: a.quantile(torch.tensor(q, dtype=a.dtype), axis, keep),
                signed(3, 4),
            )
    yield Case("a.quantile(0.4)", lambda a: a.quantile(0.4), signed())
    yield Case("a.quantile(0.4, 1)", lambda a: a.quantile(0.4, 1), constant(given(SPECIAL)))


def counting() -> Iterator[Case]:
    for a in [tied(3, 5), signed(), signed(0), given([INF, 1, -INF, INF, 0.0, -0.0]), tied(9, dtype=torch.int64)]:
        yield Case("a.unique()", torch.unique, constant(a))
    yield Case("a.unique()", torch.unique, below(2, 6, dtype=torch.bool))
    for dtype in [torch.int32, torch.int64, torch.uint8]:
        yield Case("a.bincount()", torch.bincount, below(6, 14, dtype=dtype))
    yield Case("wb.bincount(a)", torch.bincount, below(6, 0))
    for length in [2, 9]:
        yield Case(f"wb.bincount(a, {{ minLength: {length} }})", lambda a: a.bincount(minlength=length), below(6, 14))
    yield Case("a.bincount({ minLength: 3 })", lambda a: a.bincount(minlength=3), below(6, 0))
    yield Case("a.bincount({ weights: b })", torch.bincount, below(4, 14), constant(signed(14)))


def cases() -> Iterator[Case]:
    yield from sorting()
    yield from order_statistics()
    yield from counting()
