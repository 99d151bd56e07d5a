"""Elementwise ops of two or three operands."""

from collections.abc import Callable, Iterator

import torch

from .cases import INF, NAN, Case, constant, given, js, mask, positive, signed, tied

ARITHMETIC = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "mod": torch.remainder,
    "pow": torch.pow,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
}
COMPARISONS = {"eq": torch.eq, "ne": torch.ne, "lt": torch.lt, "le": torch.le, "gt": torch.gt, "ge": torch.ge}
LOGICAL = {"and": torch.logical_and, "or": torch.logical_or}
BROADCASTS = [((3, 4), (4,)), ((3, 1), (3, 4)), ((2, 1, 3), (4, 1)), ((), (2, 3)), ((), ()), ((0, 3), (1, 3))]
SPECIAL = [NAN, INF, -INF, 0, 1, -2]


def every_special_pair(name: str, op: Callable) -> Case:
    left = [[value] * len(SPECIAL) for value in SPECIAL]
    return Case(f"a.{name}(b)", op, given(left), given([SPECIAL] * len(SPECIAL)))


def arithmetic() -> Iterator[Case]:
    for name, op in ARITHMETIC.items():
        left = positive if name == "pow" else signed
        yield Case(f"a.{name}(b)", op, left(2, 4), signed(2, 4), second=True)
        for left_shape, right_shape in BROADCASTS:
            yield Case(f"a.{name}(b)", op, left(*left_shape), signed(*right_shape))
        yield Case(f"a.T.{name}(b)", lambda a, b: op(a.T, b), left(4, 3), signed(3, 4))
        yield Case(f"a.{name}(a)", lambda a: op(a, a), left(5))
        yield Case(f"a.{name}(-1.3)", lambda a: op(a, torch.tensor(-1.3)), left(6))
        yield every_special_pair(name, op)
    for name in ["add", "sub", "mul", "div", "pow"]:
        op = ARITHMETIC[name]
        yield Case(f"wb.{name}(1.7, a)", lambda a: op(torch.tensor(1.7), a), signed(5), second=True)
        yield Case(f"wb.{name}(a, 1.7)", lambda a: op(a, 1.7), positive(5))
        yield Case(f"wb.{name}(a, b)", op, positive(5), signed(5))
    for exponent in [0, 1, 2, 3, 4, 7, -1, -2, 0.5, -0.5, 2.5]:
        yield Case(f"a.pow({exponent})", lambda a: a.pow(exponent), given([-1.5, 0, 0.7, 2, INF, NAN]))
    for exponent in [2, 3, -1]:
        yield Case(f"a.pow({exponent})", lambda a: a.pow(exponent), signed(4), second=True)
    yield Case("wb.pow(0, a)", lambda a: torch.pow(0, a), given([0, 2, 0.5]))
    yield Case("a.mod(b)", torch.remainder, given([6, -6, 6, -6, 5, -5, 5]), given([3, 3, -3, -3, -3, 3, 3]))
    yield Case("a.mod(b)", torch.remainder, given([1e9, -1e9]), constant(given([7, 7])))
    for name in ["maximum", "minimum"]:
        yield Case(f"a.{name}(b)", ARITHMETIC[name], tied(12), tied(12))
        yield Case(f"a.{name}(0)", lambda a: ARITHMETIC[name](a, torch.tensor(0.0)), given([-1, 0, 1, NAN]))
    yield Case(
        "a.sigmoid().mul(b.tanh()).add(a.neg().exp())",
        lambda a, b: a.sigmoid() * b.tanh() + (-a).exp(),
        signed(3, 4),
        signed(4),
        second=True,
    )
    yield Case("a.mul(a.detach())", lambda a: a * a.detach(), signed(4))


def comparisons() -> Iterator[Case]:
    for name, op in (COMPARISONS | LOGICAL).items():
        for left_shape, right_shape in BROADCASTS[2:]:
            yield Case(f"a.{name}(b)", op, tied(*left_shape), tied(*right_shape))
        yield every_special_pair(name, op)
    for name, op in COMPARISONS.items():
        yield Case(f"a.{name}(1)", lambda a: op(a, 1), tied(9))
        yield Case(f"a.{name}(0.5)", lambda a: op(a, 0.5), tied(9, dtype=torch.int32))
        yield Case(f"a.{name}(0.1)", lambda a: op(a, 0.1), given([0.1, 0.2, 0], torch.float32), tolerance="exact")
    for name, op in LOGICAL.items():
        yield Case(f"a.{name}(b)", op, mask(3, 4), mask(4))
    for shapes in [((3, 4),) * 3, ((3, 1), (4,), ()), ((),) * 3, ((0, 2), (2,), (1, 1))]:
        yield Case("wb.where(a, b, c)", torch.where, mask(*shapes[0]), signed(*shapes[1]), signed(*shapes[2]))
    yield Case("wb.where(a, b, c)", torch.where, given([1, 0], torch.bool), given([1, NAN]), given([INF, 2]))
    for fill in [0, -INF]:
        yield Case(f"wb.where(a, b, {js(fill)})", lambda a, b: torch.where(a, b, fill), mask(6), signed(6))
        yield Case(f"wb.where(a, {js(fill)}, b)", lambda a, b: torch.where(a, fill, b), mask(6), signed(6))
    yield Case("wb.where(a, 1.5, -2.5)", lambda a: torch.where(a, 1.5, -2.5), mask(6))
    yield Case(
        "wb.where(a.gt(0), a.square(), a.exp())", lambda a: torch.where(a > 0, a * a, a.exp()), signed(6), second=True
    )
    yield Case("a.gt(0).mul(a)", lambda a: (a > 0) * a, signed(6))
