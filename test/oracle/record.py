"""Records what float64 PyTorch gives for every case in families/, one JSON line a case, into recorded/.

Run it with a Python that has torch: `python test/oracle/record.py`. The tests read only the recordings.
"""

import json
from pathlib import Path

import numpy as np
import torch

from families import binary, dtypes, indexing, linalg, losses, ordering, reductions, shapes, unary
from families.cases import Case, Input, reseed, to_json

FAMILIES = {
    "unary": unary.smooth_and_stepped,
    "unary-edges": unary.edges,
    "binary": binary.arithmetic,
    "comparisons": binary.comparisons,
    "sums": reductions.sums,
    "extremes": reductions.extremes,
    "moments": reductions.moments,
    "norms": reductions.norms,
    "softmax": reductions.softmax_and_scans,
    "ordering": ordering.cases,
    "creation": shapes.creation,
    "shapes": shapes.views,
    "indexing": indexing.cases,
    "linalg": linalg.cases,
    "elementwise-losses": losses.elementwise,
    "class-losses": losses.classes,
    "promotion": dtypes.promotion,
    "integers": dtypes.integers,
    "halves": dtypes.halves,
}


def weights_like(tensor: torch.Tensor) -> torch.Tensor:
    """Unequal weights that every float type holds exactly; check.ts has the same formula."""
    return ((torch.arange(tensor.numel()) * 3 % 7 - 2.5) / 2).reshape(tensor.shape).to(tensor.dtype)


def run(case: Case, default: torch.dtype, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    torch.set_default_dtype(default)
    result = case.reference(*inputs)
    return list(result) if isinstance(result, (tuple, list)) else [result]


def run_natively(case: Case, precision: torch.dtype) -> list[torch.Tensor]:
    inputs = [given.values.to(given.dtype or precision) for given in case.inputs]
    return run(case, precision if case.takes_precision else torch.float32, inputs)


def gradients(outputs: list[torch.Tensor], leaves: list[torch.Tensor]) -> list[torch.Tensor]:
    total = sum((output * weights_like(output)).sum() for output in outputs if output.requires_grad)
    return list(torch.autograd.grad(total, leaves, create_graph=True, materialize_grads=True))


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def describe_input(given: Input, differentiated: bool) -> dict:
    described = {"shape": list(given.values.shape), "values": to_json(given.values, np.float32)}
    if given.dtype:
        described["dtype"] = dtype_name(given.dtype)
    if differentiated:
        described["requiresGrad"] = True
    return described


def record(case: Case) -> dict:
    inputs = [given.values.clone().requires_grad_(case.grad and given.differentiable) for given in case.inputs]
    wide, narrow = run_natively(case, torch.float64), run_natively(case, torch.float32)
    outputs = wide if case.tolerance == "exact" else run(case, torch.float64, inputs)
    differentiated = any(output.requires_grad for output in outputs)
    recorded = {
        "call": case.call,
        "inputs": [
            describe_input(given, differentiated and tensor.requires_grad) for given, tensor in zip(case.inputs, inputs)
        ],
        "outputs": [
            {
                "shape": list(output.shape),
                "values": to_json(output, repr) if case.tolerance == "exact" else to_json(output),
                **({"dtype": dtype_name(in64.dtype)} if in64.dtype == in32.dtype else {}),
            }
            for output, in64, in32 in zip(outputs, wide, narrow)
        ],
    }
    if case.tolerance:
        recorded["tolerance"] = case.tolerance
    if differentiated:
        leaves = [tensor for tensor in inputs if tensor.requires_grad]
        first = gradients(outputs, leaves)
        recorded["gradients"] = [to_json(gradient) for gradient in first]
        if case.second and any(gradient.requires_grad for gradient in first):
            recorded["secondGradients"] = [to_json(gradient) for gradient in gradients(first, leaves)]
    return recorded


def main() -> None:
    for name, family in FAMILIES.items():
        reseed(name)
        lines = []
        for case in family():
            try:
                lines.append(json.dumps(record(case), separators=(",", ":")) + "\n")
            except Exception as error:
                shapes_given = [list(given.values.shape) for given in case.inputs]
                raise RuntimeError(f"{case.call} on {shapes_given}") from error
        (Path(__file__).parent / "recorded" / f"{name}.jsonl").write_text("".join(lines))
        print(f"{name}: {len(lines)} cases")


if __name__ == "__main__":
    main()
