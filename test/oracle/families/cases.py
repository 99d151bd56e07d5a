"""What a case is, and the inputs that cases are made from."""

import json
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import torch

NAN, INF = math.nan, math.inf
_random = random.Random()


@dataclass(frozen=True)
class Input:
    """Floats are held as float64. With no dtype, an input is checked in float64 and again in float32."""

    values: torch.Tensor
    dtype: torch.dtype | None = None
    differentiable: bool = True


class Case:
    """A Warpbook expression over the inputs a, b, c and d, and the PyTorch function that means the same.

    `tolerance` is "relative" to allow no absolute error, or "exact" to ask for PyTorch's bits in the inputs' own dtypes.
    """

    def __init__(
        self,
        call: str,
        reference: Callable,
        *inputs: Input,
        grad: bool = True,
        second: bool = False,
        tolerance: Literal["relative", "exact"] | None = None,
    ) -> None:
        self.call, self.reference, self.inputs = call, reference, inputs
        self.grad, self.second, self.tolerance = grad, second, tolerance
        self.takes_precision = "{ dtype }" in call


def reseed(name: str) -> None:
    _random.seed(name)


def given(values: object, dtype: torch.dtype | None = None) -> Input:
    if dtype and not dtype.is_floating_point:
        return Input(torch.as_tensor(values, dtype=dtype), dtype, differentiable=False)
    # Every float input is a float32, so that both precisions start from the same numbers.
    return Input(torch.as_tensor(values, dtype=torch.float32).to(dtype or torch.float32).double(), dtype)


def _drawn(shape: tuple[int, ...], draw: Callable[[], float], dtype: torch.dtype | None) -> Input:
    values = [round(draw(), 3) for _ in range(math.prod(shape))]
    return given(torch.tensor(values, dtype=torch.float64).reshape(shape), dtype)


def signed(*shape: int, dtype: torch.dtype | None = None) -> Input:
    return _drawn(shape, lambda: _random.choice([-1, 1]) * _random.uniform(0.1, 2.5), dtype)


def positive(*shape: int, dtype: torch.dtype | None = None) -> Input:
    return _drawn(shape, lambda: _random.uniform(0.2, 3), dtype)


def probabilities(*shape: int, dtype: torch.dtype | None = None) -> Input:
    return _drawn(shape, lambda: _random.uniform(0.05, 0.95), dtype)


def tied(*shape: int, dtype: torch.dtype | None = None) -> Input:
    return _drawn(shape, lambda: _random.randint(-2, 2), dtype)


def below(limit: int, *shape: int, dtype: torch.dtype = torch.int64) -> Input:
    return _drawn(shape, lambda: _random.randrange(limit), dtype)


def mask(*shape: int) -> Input:
    return below(2, *shape, dtype=torch.bool)


def constant(tensor: Input) -> Input:
    return replace(tensor, differentiable=False)


def js(*values: object) -> str:
    """Python values as a JavaScript argument list; empty options and trailing undefineds are left out."""
    kept = [value for value in values if value != {}]
    while kept and kept[-1] is None:
        kept.pop()
    return ", ".join("undefined" if value is None else _literal(value) for value in kept)


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key}: {_literal(entry)}" for key, entry in value.items()) + " }"
    return json.dumps(value).replace('"', "'")


def to_json(tensor: torch.Tensor, shorten: Callable[[float], object] = "{:.12g}".format) -> list[int | float | str]:
    """A flat list, with strings for what JSON cannot hold."""

    def convert(value: float) -> int | float | str:
        if not math.isfinite(value):
            return json.dumps(value)
        if not isinstance(value, float):
            return int(value) if abs(value) <= 2**53 else str(value)
        return float(str(shorten(value)))

    # The clone gives storage to gradients that PyTorch knows to be zero.
    return [convert(value) for value in tensor.detach().clone().flatten().tolist()]
