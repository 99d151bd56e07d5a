"""Making tensors, and changing their shapes."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F

from .cases import INF, NAN, Case, below, constant, given, js, mask, signed, tied


def creation() -> Iterator[Case]:
    for shape in [[], [0, 2], [2, 3]]:
        yield Case(f"wb.zeros({shape}, {{ dtype }})", lambda: torch.zeros(shape))
        yield Case(f"wb.ones({shape})", lambda: torch.ones(shape))
        yield Case(f"wb.full({shape}, 0.1, {{ dtype }})", lambda: torch.full(shape, 0.1))
    yield Case("wb.full([2], -Infinity)", lambda: torch.full([2], -INF))
    yield Case("wb.full([2], 7, { dtype: 'int64' })", lambda: torch.full([2], 7))
    yield Case("wb.tensor([[0.1, 2], [3, NaN]], { dtype })", lambda: torch.tensor([[0.1, 2], [3, NAN]]))
    yield Case("wb.tensor(3)", lambda: torch.tensor(3.0))
    yield Case("wb.tensor([[], []])", lambda: torch.tensor([[], []]))
    for a in [signed(2, 3), tied(3, dtype=torch.int32), mask(), signed(2, dtype=torch.bfloat16)]:
        yield Case("wb.zerosLike(a)", torch.zeros_like, a)
        yield Case("wb.onesLike(a)", torch.ones_like, a)
    for bounds in [(5,), (0,), (2, 7), (1, 2, 0.25), (0, 1, 0.1), (5, -4, -2), (0, 1, 0.3)]:
        yield Case(f"wb.arange({js(*bounds)}, {{ dtype }})", lambda: torch.arange(*map(float, bounds)))
    yield Case("wb.arange(3)", lambda: torch.arange(3.0))
    yield Case("wb.arange(2 ** 40, 2 ** 40 + 7, 3, { dtype: 'int64' })", lambda: torch.arange(2**40, 2**40 + 7, 3))
    yield Case(
        "wb.arange(2 ** 24, 2 ** 24 + 3, { dtype: 'int32' })", lambda: torch.arange(2**24, 2**24 + 3, dtype=torch.int32)
    )
    for arguments in [(0, 1, 5), (3, -2, 8), (2, 9, 1), (2, 9, 0), (0.1, 0.7, 2)]:
        yield Case(f"wb.linspace({js(*arguments)}, {{ dtype }})", lambda: torch.linspace(*arguments))
    for size in [0, 1, 3]:
        yield Case(f"wb.eye({size}, {{ dtype }})", lambda: torch.eye(size))
    yield Case("wb.eye(2, { dtype: 'bool' })", lambda: torch.eye(2, dtype=torch.bool))
    for a in [signed(3), signed(3, 4), signed(0), given([INF, NAN]), given([[1, NAN], [INF, 2]])]:
        yield Case("wb.diag(a)", torch.diag, a)
    for offset in [1, -2, 5]:
        for a in [signed(2), signed(3, 4)]:
            yield Case(f"wb.diag(a, {{ offset: {offset} }})", lambda a: a.diag(offset), a)
    for a in [below(4, 5), below(4, 2, 3, dtype=torch.int32), below(4), below(4, 0), below(4, 3, dtype=torch.uint8)]:
        yield Case("wb.oneHot(a, 4)", lambda a: F.one_hot(a.long(), 4).float(), a)
    yield Case("wb.oneHot(a, 3, { dtype: 'int64' })", lambda a: F.one_hot(a, 3), below(3, 4))


def rearranging() -> Iterator[Case]:
    of_block = {
        "reshape([4, 6])": lambda a: a.reshape(4, 6),
        "reshape([-1, 2, 2])": lambda a: a.reshape(-1, 2, 2),
        "transpose()": lambda a: a.transpose(-2, -1),
        "transpose(0, -1)": lambda a: a.transpose(0, -1),
        "transpose(1, 1)": lambda a: a.transpose(1, 1),
        "permute([2, 0, 1])": lambda a: a.permute(2, 0, 1),
        "permute([-2, 0, -1]).reshape([6, 4])": lambda a: a.permute(1, 0, 2).reshape(6, 4),
        "T": lambda a: a.permute(2, 1, 0),
        "T.reshape([3, 8]).T.reshape([-1])": lambda a: a.permute(2, 1, 0).reshape(3, 8).T.reshape(-1),
        "flatten()": torch.flatten,
        "flatten(1)": lambda a: a.flatten(1),
        "flatten(0, -2)": lambda a: a.flatten(0, -2),
        "flip()": lambda a: a.flip(0, 1, 2),
        "flip(1)": lambda a: a.flip(1),
        "flip([0, -1]).flatten()": lambda a: a.flip(0, -1).flatten(),
        "unsqueeze(0)": lambda a: a.unsqueeze(0),
        "unsqueeze(-1)": lambda a: a.unsqueeze(-1),
        "unsqueeze(-3)": lambda a: a.unsqueeze(-3),
    }
    for call, op in of_block.items():
        yield Case(f"a.{call}", op, signed(2, 3, 4))
    for call in ["transpose()", "T", "flatten(1)", "flip()"]:
        yield Case(f"a.{call}", of_block[call], signed(2, 0, 4))
    yield Case("a.reshape([])", lambda a: a.reshape([]), signed(1, 1))
    yield Case("a.reshape([-1, 1])", lambda a: a.reshape(-1, 1), signed())
    yield Case("a.reshape([5, -1])", lambda a: a.reshape(5, -1), signed(0, 3))
    yield Case("a.flatten()", torch.flatten, signed())
    yield Case("a.unsqueeze(0)", lambda a: a.unsqueeze(0), signed())
    yield Case("a.T", lambda a: a.t(), signed(3))
    for axis in [0, 1, -1, [0, 2]]:
        yield Case(f"a.squeeze({js(axis)})", lambda a: a.squeeze(axis), signed(1, 3, 1))
    yield Case("a.squeeze()", torch.squeeze, signed(1, 3, 1))
    for shape, target in [((3, 1), [3, 4]), ((3, 1), [2, -1, 2]), ((), [2, 2]), ((1, 2), [0, 2])]:
        yield Case(f"a.expand({target})", lambda a: a.expand(target), signed(*shape))
    yield Case("a.expand([3, 2]).flatten()", lambda a: a.expand(3, 2).flatten(), signed(2))


def padding_and_triangles() -> Iterator[Case]:
    yield Case("a.pad([[1, 2]])", lambda a: F.pad(a, (1, 2)), signed(3))
    yield Case("a.pad([[1, 0]])", lambda a: F.pad(a, (0, 0, 1, 0)), signed(2, 3))
    yield Case(
        "a.T.pad([[0, 1], [2, 1]], { value: -1.5 })", lambda a: F.pad(a.T, (2, 1, 0, 1), value=-1.5), signed(2, 3)
    )
    yield Case("a.pad([[1, 1]], { value: -Infinity })", lambda a: F.pad(a, (1, 1), value=-INF), signed(2))
    yield Case("a.pad([[1, 1]], { value: 2 })", lambda a: F.pad(a, (1, 1), value=2), signed(0))
    yield Case("a.log().pad([[1, 1]]).exp()", lambda a: F.pad(a.log(), (1, 1)).exp(), given([2, 3]), second=True)
    yield Case("a.pad([[1, 1]], { value: 9 })", lambda a: F.pad(a, (1, 1), value=9), tied(3, dtype=torch.int64))
    for name in ["tril", "triu"]:
        op = getattr(torch, name)
        for a in [signed(2, 3, 3), signed(0, 3), given([[NAN, INF], [INF, NAN]]), mask(3, 3)]:
            yield Case(f"a.{name}()", op, a)
        for offset in [1, -1, 9]:
            yield Case(f"a.{name}({offset})", lambda a: op(a, offset), signed(3, 4))


def joining() -> Iterator[Case]:
    yield Case("wb.concat([a, b, c])", lambda *parts: torch.cat(parts), signed(2, 3), signed(0, 3), signed(1, 3))
    yield Case("wb.concat([a.T, b], -1)", lambda a, b: torch.cat([a.T, b], -1), signed(3, 2), signed(2, 1))
    yield Case("wb.concat([a, b], 1)", lambda *parts: torch.cat(parts, 1), signed(2, 1, 2), signed(2, 3, 2))
    yield Case("wb.concat([a, b])", lambda *parts: torch.cat(parts), given([INF, NAN]), given([-INF]))
    yield Case("wb.concat([a, b])", lambda *parts: torch.cat(parts), tied(2, dtype=torch.int32), signed(2))
    yield Case("wb.concat([a])", lambda a: torch.cat([a]), signed(2))
    yield Case("wb.concat([a, a.square()]).exp()", lambda a: torch.cat([a, a * a]).exp(), signed(2), second=True)
    yield Case("wb.concat(Array(40).fill(a))", lambda a: torch.cat([a] * 40), signed(1))
    yield Case("wb.stack([a, b])", lambda *parts: torch.stack(parts), signed(), signed())
    for axis in [0, 1, -1]:
        yield Case(
            f"wb.stack([a, b], {axis})", lambda *parts: torch.stack(parts, axis), signed(2, 3), constant(signed(2, 3))
        )
    for sizes, axis in [(2, None), (3, -1), (9, 0), ([1, 0, 3], 1)]:
        yield Case(f"a.split({js(sizes, axis)})", lambda a: a.split(sizes, axis or 0), signed(5, 4))
    yield Case("a.split(2)[1]", lambda a: a.split(2)[1], signed(5))


def views() -> Iterator[Case]:
    yield from rearranging()
    yield from padding_and_triangles()
    yield from joining()
