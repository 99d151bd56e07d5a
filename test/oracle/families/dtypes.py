"""Type promotion, and ops on integer, bool and half types."""

from collections.abc import Iterator
from itertools import product

import torch

from . import binary, reductions, unary
from .cases import INF, NAN, Case, Input, below, given, js, mask, positive, probabilities, signed, tied
from .losses import loss
from .reductions import reduction

NAMES = ["float64", "float32", "float16", "bfloat16", "int64", "int32", "uint8", "bool"]
DTYPES = [getattr(torch, name) for name in NAMES]
HALVES = [torch.float16, torch.bfloat16]
INTEGERS = [torch.int64, torch.int32, torch.uint8]


def sample(dtype: torch.dtype, *shape: int) -> Input:
    if dtype.is_floating_point:
        return positive(*shape, dtype=dtype)
    return mask(*shape) if dtype == torch.bool else below(9, *shape, dtype=dtype)


def promotion() -> Iterator[Case]:
    for left, right in product(DTYPES, DTYPES):
        yield Case("a.add(b)", torch.add, sample(left, 3), sample(right, 3), grad=False)
        # A 0-d tensor promotes only when it is of a higher kind: bool, then integer, then float.
        yield Case("a.add(b)", torch.add, sample(left, 3), sample(right), grad=False)
    for source, name in product(DTYPES, NAMES):
        yield Case(f"a.cast('{name}')", lambda a: a.to(getattr(torch, name)), sample(source, 4), tolerance="exact")
    for dtype in DTYPES:
        for number in [2, 2.5]:
            yield Case(f"a.mul({number})", lambda a: a * number, sample(dtype, 3), grad=False)
        yield Case("a.div(b)", torch.div, sample(dtype, 3), given([1, 2, 0], dtype), grad=False)
    for left, right in [(torch.int32, torch.float64), (torch.uint8, torch.int64), (torch.float16, torch.bfloat16)]:
        yield Case("a.add(b)", torch.add, sample(left), sample(right))
        yield Case("a.lt(b)", torch.lt, sample(left, 5), sample(right, 5))
        yield Case("wb.where(a, b, c)", torch.where, mask(4), sample(left, 4), sample(right, 4))
    yield Case("a.mul(b)", torch.mul, signed(3, dtype=torch.float32), signed(3, dtype=torch.float64))
    yield Case("a.cast('float64').exp()", lambda a: a.double().exp(), signed(3, dtype=torch.float32))
    casts = [
        ("int32", given([-2.7, -0.5, 0.5, 2.7], torch.float32)),
        ("bool", given([NAN, INF, 0, -0.0, 0.1], torch.float32)),
        ("uint8", given([-1, 256, 300], torch.int32)),
        ("bool", given([256, 2**32, 0], torch.int64)),
        ("int32", given([2**32 + 5, -(2**31) - 1], torch.int64)),
        ("float32", given([2**24 + 1, 2**62 + 1], torch.int64)),
        ("float16", given([65504, 65519, 65520, 2049, 2051, 1e-7, 2e-8, NAN, -INF], torch.float32)),
        ("bfloat16", given([257, 259, 3.4e38, 1e-39, NAN, -INF], torch.float32)),
    ]
    for name, a in casts:
        yield Case(f"a.cast('{name}')", lambda a: a.to(getattr(torch, name)), a, tolerance="exact")


def integers() -> Iterator[Case]:
    for dtype in INTEGERS:
        sign = 1 if dtype == torch.uint8 else -1
        a, b = given([7, 7 * sign, 7, 7 * sign, 0, 200], dtype), given([2, 2, 3 * sign, 3 * sign, 5, 100], dtype)
        for name, op in binary.ARITHMETIC.items():
            yield Case(f"a.{name}(b)", op, a, given([0, 1, 2, 3, 0, 2], dtype) if name == "pow" else b)
        for call in ["neg()", "abs()", "sign()", "square()", "relu()", "floor()", "round()", "isFinite()", "not()"]:
            yield Case(f"a.{call}", unary.ALL[call], a)
        yield Case("a.clamp(1, 6)", lambda a: a.clamp(1, 6), a)
        yield Case("a.cumsum(0)", lambda a: a.cumsum(0), a)
        for name, op in (reductions.EXTREMES | reductions.POSITIONS).items():
            yield reduction(name, op, a, None)
        for name in ["sum", "prod", "nansum"]:
            yield reduction(name, reductions.SUMS[name], b, None)
    small = given([1, 2, 3], torch.int32)
    for call in ["exp()", "log()", "sqrt()", "sin()", "tanh()", "sigmoid()", "reciprocal()", "clamp(-1, 1.5)"]:
        yield Case(f"a.{call}", unary.ALL[call], small)
    for number in [2, 0.5]:
        yield Case(f"a.pow({number})", lambda a: a.pow(number), small)
        yield Case(f"wb.pow({number}, a)", lambda a: number**a, small)
    yield Case("a.mod(-2)", lambda a: a % -2, small)
    yield Case("a.add(1)", lambda a: a + 1, given([2**31 - 1, 2**24], torch.int32))
    yield Case("a.sum()", torch.sum, given([2**31 - 1] * 3, torch.int32))
    yield Case("a.div(255)", lambda a: a / 255, given([0, 128, 255], torch.uint8))
    yield Case("wb.sub(1, a)", lambda a: 1 - a, given([0, 2], torch.uint8))
    wide, other = given([2**60 + 1, 2**60 + 2, -(2**53) - 1], torch.int64), given([2**60, 7, 1], torch.int64)
    for name, op in (binary.ARITHMETIC | binary.COMPARISONS).items():
        if name in ["add", "sub", "mul", "mod", "maximum", "eq", "gt"]:
            yield Case(f"a.{name}(b)", op, wide, other)
    for call, op in {"sum()": torch.sum, "max()": torch.max, "argmax()": torch.argmax, "abs()": torch.abs}.items():
        yield Case(f"a.{call}", op, wide)
    yield Case("a.add(1).cumsum(0)", lambda a: (a + 1).cumsum(0), wide)
    yield Case("a.pow(39)", lambda a: a**39, given([3, -3], torch.int64))
    for name in ["add", "mul", "maximum", "minimum"]:
        yield Case(
            f"a.{name}(b)", binary.ARITHMETIC[name], given([0, 0, 1, 1], torch.bool), given([0, 1, 0, 1], torch.bool)
        )
    for name in ["sum", "prod", "max", "min"]:
        yield reduction(name, (reductions.SUMS | reductions.EXTREMES)[name], mask(4, 3), 1)
    yield Case("a.cumsum(0)", lambda a: a.cumsum(0), mask(7))
    yield Case("a.not()", torch.logical_not, mask(7))


def halves() -> Iterator[Case]:
    for dtype in HALVES:
        for call, op in (unary.SMOOTH | unary.POSITIVE_ONLY | unary.STEPPED).items():
            yield Case(f"a.{call}", op, (positive if call in unary.POSITIVE_ONLY else signed)(6, dtype=dtype))
        for name, op in binary.ARITHMETIC.items():
            yield Case(f"a.{name}(b)", op, positive(6, dtype=dtype), positive(6, dtype=dtype))
        chain = [signed(24, dtype=dtype) for _ in range(3)]
        yield Case("a.mul(b).add(c).div(a).sub(b)", lambda a, b, c: (a * b + c) / a - b, *chain, tolerance="exact")
        yield Case("a.mul(0.1)", lambda a: a * 0.1, chain[0], tolerance="exact")
        yield Case("a.mul(100000)", lambda a: a * 100000, given([0.001, 0.5, 1], dtype), tolerance="exact")
        named = reductions.SUMS | reductions.EXTREMES | reductions.POSITIONS | reductions.MOMENTS
        for name, op in (named | {"logsumexp": reductions.logsumexp}).items():
            yield reduction(name, op, signed(2, 5, dtype=dtype), 1)
        yield reductions.norm(2, given([300, 400], dtype), None)
        yield reduction("var", reductions.MOMENTS["var"], given([1000, 1008, 1016, 1024], dtype), None)
        for name, op in {"softmax": torch.softmax, "logSoftmax": torch.log_softmax, "cumsum": torch.cumsum}.items():
            yield Case(f"a.{name}({js(1)})", lambda a: op(a, 1), signed(2, 5, dtype=dtype))
        yield Case("a.matmul(b)", torch.matmul, signed(2, 8, dtype=dtype), signed(8, 3, dtype=dtype))
        yield Case("a.take(b)", lambda a, b: a[b], tied(3, 2, dtype=dtype), below(3, 5))
        yield loss("mseLoss", signed(6, dtype=dtype), signed(6, dtype=dtype))
        yield loss("mseLoss", given([300, 0, 0, 0], dtype), given([0, 0, 0, 0], dtype))
        yield loss("bceWithLogitsLoss", signed(6, dtype=dtype), probabilities(6, dtype=dtype))
        yield loss("crossEntropy", signed(3, 5, dtype=dtype), below(5, 3))
