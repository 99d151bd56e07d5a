"""Elementwise ops of one tensor."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F

from .cases import INF, NAN, Case, given, positive, signed

SMOOTH = {
    "neg()": torch.neg,
    "square()": torch.square,
    "reciprocal()": torch.reciprocal,
    "exp()": torch.exp,
    "expm1()": torch.expm1,
    "sin()": torch.sin,
    "cos()": torch.cos,
    "erf()": torch.erf,
    "tanh()": torch.tanh,
    "sigmoid()": torch.sigmoid,
    "gelu()": F.gelu,
    "gelu({ approximate: 'tanh' })": lambda a: F.gelu(a, approximate="tanh"),
    "silu()": F.silu,
    "softplus()": F.softplus,
}
POSITIVE_ONLY = {"sqrt()": torch.sqrt, "rsqrt()": torch.rsqrt, "log()": torch.log, "log1p()": torch.log1p}
STEPPED = {
    "abs()": torch.abs,
    "sign()": torch.sign,
    "relu()": torch.relu,
    "floor()": torch.floor,
    "ceil()": torch.ceil,
    "round()": torch.round,
    "clamp(-1, 1.5)": lambda a: a.clamp(-1, 1.5),
    "clamp(0.5, null)": lambda a: a.clamp(0.5, None),
    "clamp(null, 0.5)": lambda a: a.clamp(None, 0.5),
    "clamp(1, -1)": lambda a: a.clamp(1, -1),
}
PREDICATES = {"isNaN()": torch.isnan, "isFinite()": torch.isfinite, "not()": torch.logical_not}
ALL = SMOOTH | POSITIVE_ONLY | STEPPED | PREDICATES


def smooth_and_stepped() -> Iterator[Case]:
    for call, op in ALL.items():
        draw = positive if call in POSITIVE_ONLY else signed
        yield Case(f"a.{call}", op, draw(2, 5), second=True)
        yield Case(f"a.{call}", op, draw())
        yield Case(f"a.{call}", op, draw(0, 3))
    for call in ["exp()", "relu()", "isNaN()"]:
        op = ALL[call]
        yield Case(f"a.T.{call}", lambda a: op(a.T), signed(3, 4))
        yield Case(f"a.slice([1, 4], [null, null, 2]).{call}", lambda a: op(a[1:4, ::2]), signed(4, 5))
        yield Case(f"a.expand([2, 3, 4]).{call}", lambda a: op(a.expand(2, 3, 4)), signed(3, 1))


def edges() -> Iterator[Case]:
    for call, op in ALL.items():
        yield Case(f"a.{call}", op, given([NAN, INF, -INF, 0, 1, -1]))
    for call, op in STEPPED.items():
        yield Case(f"a.{call}", op, given([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.4999999, 4194305, 1e20]))
    for call in ["expm1()", "log1p()", "sin()", "tanh()", "erf()", "gelu()", "silu()"]:
        yield Case(f"a.{call}", ALL[call], given([1e-20, -1e-10, 1e-5]), tolerance="relative")
    for call in ["sigmoid()", "tanh()", "erf()", "softplus()", "silu()", "gelu()", "gelu({ approximate: 'tanh' })"]:
        yield Case(f"a.{call}", ALL[call], given([-1000, -100, -30, 19, 30, 100, 1000]), second=True)
    for call in ["sigmoid()", "softplus()", "silu()", "exp()"]:
        yield Case(f"a.{call}", ALL[call], given([-80, -40, -18]), tolerance="relative")
    for call, op in POSITIVE_ONLY.items():
        yield Case(f"a.{call}", op, given([1e-20, 1e20]), tolerance="relative")
    for call in ["sin()", "cos()"]:
        yield Case(f"a.{call}", ALL[call], given([1e4, -1e6, 1e10, 1e30]))
    for call, op in SMOOTH.items():
        if call != "reciprocal()":
            yield Case(f"a.{call}", op, given([0]), second=True)
