"""Records short float64 PyTorch training runs into recorded/training.json: `python test/nn/record.py`."""

import copy
import json
from pathlib import Path

import torch
from torch import nn

torch.set_default_dtype(torch.float64)
torch.manual_seed(0)

STEPS = 6
# Each run is Warpbook's optimizer and options, then PyTorch's options, then the arguments of gradient clipping.
RUNS = [
    ("sgd", {}, {}, None),
    (
        "sgd",
        {"lr": 0.1, "momentum": 0.9, "weightDecay": 0.05},
        {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.05},
        None,
    ),
    ("sgd", {"lr": 0.1, "momentum": 0.8, "nesterov": True}, {"lr": 0.1, "momentum": 0.8, "nesterov": True}, None),
    ("sgd", {"lr": 0.5}, {"lr": 0.5}, [0.2, 2]),
    ("sgd", {"lr": 0.5}, {"lr": 0.5}, [100, 2]),
    ("adam", {}, {}, None),
    (
        "adam",
        {"betas": [0.5, 0.9], "eps": 1e-3, "weightDecay": 0.1},
        {"betas": [0.5, 0.9], "eps": 1e-3, "weight_decay": 0.1},
        None,
    ),
    ("adam", {"lr": 0.02, "betas": [0, 0.5]}, {"lr": 0.02, "betas": [0.0, 0.5]}, [0.5, 1]),
    ("adamw", {"lr": 0.05}, {"lr": 0.05}, None),
    ("adamw", {"lr": 0.05, "weightDecay": 0.3}, {"lr": 0.05, "weight_decay": 0.3}, [0.05, "Infinity"]),
]
OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}


class Model(nn.Module):
    """Every layer once. `extra` is used on odd steps only, so it has no gradient on the others."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(5, 3)
        self.norm = nn.LayerNorm([2, 3], eps=1e-3, bias=False)
        self.body = nn.Sequential(
            nn.Linear(3, 4), nn.GELU(), nn.LayerNorm(4), nn.ReLU(), nn.Linear(4, 4, bias=False), nn.Tanh()
        )
        self.extra = nn.Sequential(nn.Linear(4, 4), nn.Sigmoid(), nn.LayerNorm(4, elementwise_affine=False))

    def forward(self, tokens: torch.Tensor, step: int) -> torch.Tensor:
        hidden = self.body(self.norm(self.tokens(tokens)))
        return (self.extra(hidden) if step % 2 else hidden).mean(1)


def listed(state: dict[str, torch.Tensor]) -> dict[str, list]:
    return {name: value.round(decimals=12).tolist() for name, value in state.items()}


def train(model: Model, tokens: torch.Tensor, labels: torch.Tensor, run: tuple) -> dict:
    name, options, torch_options, clip = run
    optimizer = OPTIMIZERS[name](model.parameters(), **torch_options)
    losses, norms = [], []
    for step in range(STEPS):
        loss = nn.functional.cross_entropy(model(tokens, step), labels)
        optimizer.zero_grad()
        loss.backward()
        if clip:
            norms.append(nn.utils.clip_grad_norm_(model.parameters(), clip[0], float(clip[1])).item())
        optimizer.step()
        optimizer.param_groups[0]["lr"] *= 0.9
        losses.append(loss.item())
    end = listed(model.state_dict())
    return {"name": name, "options": options, "clip": clip, "losses": losses, "norms": norms, "end": end}


def main() -> None:
    model = Model()
    model.load_state_dict(
        {name: torch.randn_like(value).round(decimals=2) for name, value in model.state_dict().items()}
    )
    tokens, labels = torch.randint(5, (6, 2)), torch.randint(4, (6,))
    recording = {
        "start": listed(model.state_dict()),
        "tokens": tokens.tolist(),
        "labels": labels.tolist(),
        "runs": [train(copy.deepcopy(model), tokens, labels, run) for run in RUNS],
    }
    (Path(__file__).parent / "recorded" / "training.json").write_text(json.dumps(recording) + "\n")


if __name__ == "__main__":
    main()
