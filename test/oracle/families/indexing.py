"""Slices, gathers, scatters and masks."""

import json
from collections.abc import Iterator

import numpy as np
import torch

from .cases import INF, NAN, Case, below, given, mask, signed, tied

SLICES = [
    [1],
    [-1, 2],
    [None, -2],
    [[1, 3]],
    [[1, None], [None, -1]],
    [[None, None, 2], [1, 5, 3]],
    [[None, None, -1]],
    [[3, 0, -2], [-1, None, -3]],
    [[-99, 99], [99, -99, -1]],
    [[2, 2]],
    [[3, 1], 0],
]


def positions(a: torch.Tensor, specs: list) -> torch.Tensor:
    """The flat positions that a slice picks. NumPy finds them, since PyTorch has no negative steps."""
    index = tuple(slice(*spec) if isinstance(spec, list) else slice(None) if spec is None else spec for spec in specs)
    return torch.tensor(np.array(np.arange(a.numel()).reshape(a.shape)[index]))


def with_slice(a: torch.Tensor, specs: list, value: torch.Tensor) -> torch.Tensor:
    picked = positions(a, specs)
    return a.flatten().index_put((picked.flatten(),), value.expand(picked.shape).flatten()).reshape(a.shape)


def take(a: torch.Tensor, indices: torch.Tensor, axis: int = 0) -> torch.Tensor:
    axis %= a.dim()
    picked = a.index_select(axis, indices.flatten().long() % a.shape[axis])
    return picked.reshape(a.shape[:axis] + indices.shape + a.shape[axis + 1 :])


def slicing() -> Iterator[Case]:
    for specs in SLICES:
        written = json.dumps(specs)
        yield Case(f"a.slice({written[1:-1]})", lambda a: a.flatten()[positions(a, specs)], signed(4, 5))
        shape = positions(torch.empty(4, 5), specs).shape
        yield Case(f"a.withSlice({written}, b)", lambda a, b: with_slice(a, specs, b), signed(4, 5), signed(*shape))
    yield Case("a.T.slice([1, 4]).slice([null, null, 2], 1)", lambda a: a.T[1:4][::2, 1], signed(3, 5))
    yield Case("a.slice([1, 3]).exp()", lambda a: a[1:3].exp(), signed(4), second=True)
    yield Case("a.withSlice([[1, 3]], b)", lambda a, b: with_slice(a, [[1, 3]], b), signed(4, 3), signed(3))
    yield Case("a.withSlice([1], 7)", lambda a: with_slice(a, [1], a.new_tensor(7)), given([INF, NAN, 1]))


def gathering() -> Iterator[Case]:
    yield Case("a.take(b)", take, signed(4, 3), given([3, 0, 3, 3, -1, -4], torch.int64))
    for axis, shape in [(0, (2, 2)), (1, (5,)), (-1, (2, 1)), (1, ()), (0, (0,))]:
        indices = below(3, *shape, dtype=torch.int32)
        yield Case(f"a.take(b, {axis})", lambda a, b: take(a, b, axis), signed(3, 3, 3), indices)
    yield Case("a.T.take(b)", lambda a, b: take(a.T, b), signed(2, 4), below(4, 5, dtype=torch.uint8))
    yield Case("a.take(b)", take, given([NAN, 1, INF]), given([1, 2, 1], torch.int64))
    yield Case("a.take(b)", take, tied(5, dtype=torch.int64), below(5, 7))
    yield Case("a.take(b).exp()", lambda a, b: take(a, b).exp(), signed(3), below(3, 5), second=True)
    for axis, shape in [(0, (5, 4)), (1, (3, 6)), (-1, (2, 2)), (0, (2, 3)), (1, (3, 0))]:
        yield Case(f"a.gather({axis}, b)", lambda a, b: a.gather(axis, b), signed(3, 4), below(3, *shape))
    yield Case(
        "a.gather(1, b)", lambda a, b: a.gather(1, b.long()), signed(2, 3, 2), below(3, 2, 4, 2, dtype=torch.int32)
    )
    yield Case("a.T.gather(0, b.T)", lambda a, b: a.T.gather(0, b.T), signed(2, 3), below(3, 2, 4))


def scattering() -> Iterator[Case]:
    distinct = given([[2, 0, 1], [0, 1, 2]], torch.int64)
    for name, op in {"scatter": torch.scatter, "scatterAdd": torch.scatter_add}.items():
        for axis in [0, -1]:
            yield Case(
                f"a.{name}({axis}, b, c)", lambda a, b, c: op(a, axis, b, c), signed(3, 4), distinct, signed(2, 3)
            )
        yield Case(f"a.{name}(0, b, c)", lambda a, b, c: op(a, 0, b, c), signed(3), below(3, 0), signed(0))
        yield Case(
            f"a.{name}(0, b, c)",
            lambda a, b, c: op(a, 0, b, c),
            given([NAN, INF, 1]),
            given([0], torch.int64),
            signed(1),
        )
        yield Case(
            f"a.{name}(1, b, c)", lambda a, b, c: op(a, 1, b, c), signed(2, 3), distinct, signed(3, 4), grad=False
        )
        integers = [tied(3, dtype=torch.int32), below(3, 8), tied(8, dtype=torch.int32)]
        yield Case(f"a.{name}(0, b, c)", lambda a, b, c: op(a, 0, b, c), *integers)
        yield Case(
            f"a.{name}(1, b, c).square()",
            lambda a, b, c: op(a, 1, b, c).square(),
            *[signed(2, 4), distinct, signed(2, 3)],
            second=True,
        )
    # PyTorch documents its gradient for repeated indices in scatter as wrong.
    yield Case(
        "a.scatter(1, b, c)", lambda a, b, c: a.scatter(1, b, c), signed(2, 3), below(3, 2, 7), signed(2, 7), grad=False
    )
    yield Case(
        "a.scatterAdd(1, b, c)", lambda a, b, c: a.scatter_add(1, b, c), signed(2, 3), below(3, 2, 7), signed(2, 7)
    )


def masking() -> Iterator[Case]:
    for shape, mask_shape in [((3, 4), (3, 4)), ((3, 4), (4,)), ((3, 4), (3, 1)), ((), ()), ((0, 2), (2,))]:
        yield Case("a.maskedFill(b, -Infinity)", lambda a, b: a.masked_fill(b, -INF), signed(*shape), mask(*mask_shape))
        yield Case("a.maskedSelect(b)", torch.masked_select, signed(*shape), mask(*mask_shape))
    yield Case("a.maskedFill(a.isNaN(), 0)", lambda a: a.masked_fill(a.isnan(), 0), given([NAN, 1, INF]))
    yield Case("a.maskedFill(b, 7)", lambda a, b: a.masked_fill(b, 7), tied(6, dtype=torch.int32), mask(6))
    yield Case("a.T.maskedSelect(a.T.gt(0))", lambda a: a.T[a.T > 0], signed(3, 4))
    yield Case("a.maskedSelect(a.gt(9))", lambda a: a[a > 9], signed(4))
    for a in [tied(2, 3, 2), mask(131), given([0, NAN, -0.0, INF]), given([[0, 0]]), signed(0, 2), given(3), given(0)]:
        yield Case("a.nonzero()", torch.nonzero, a)


def cases() -> Iterator[Case]:
    yield from slicing()
    yield from gathering()
    yield from scattering()
    yield from masking()
