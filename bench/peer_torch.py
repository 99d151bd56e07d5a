"""The workloads of bench/workloads.ts and bench/families.ts in PyTorch."""

import math

import torch
import torch.nn.functional as F

FORWARD = {
    "chain": lambda x, y: x.sigmoid() * y.tanh() + (-x).exp(),
    "add": lambda x, y: x + x,
    "sum": lambda x, y: x.sum(),
    "sum axis 0": lambda x, y: x.sum(0),
    "sum axis 1": lambda x, y: x.sum(1),
    "nansum": lambda x, y: x.nansum(),
    "norm p=3": lambda x, y: torch.linalg.vector_norm(x, 3),
    "argmax": lambda x, y: x.argmax(),
    "var": lambda x, y: x.var(),
    "logsumexp": lambda x, y: x.logsumexp(1),
    "softmax": lambda x, y: x.softmax(1),
    "matrix product": lambda x, y: x.T @ x,
}

LOSSES = {
    "MSE + grad": lambda x, y, labels: F.mse_loss(x, y),
    "BCE with logits + grad": lambda x, y, labels: F.binary_cross_entropy_with_logits(x, y),
    "cross-entropy + grad": lambda x, y, labels: F.cross_entropy(x, labels),
    "weighted NLL + grad": lambda x, y, labels: F.nll_loss(x, labels, y[0]),
}


def with_gradient(x, loss):
    leaf = x.detach().requires_grad_()
    value = loss(leaf)
    return value.detach(), torch.autograd.grad(value, leaf)[0]


def unchecked(_):
    return ()


FAMILIES = {
    "arithmetic": lambda x, y, **_: x * y,
    "row broadcast": lambda x, y, **_: x + y[0],
    "column broadcast": lambda x, y, **_: x + y[:, :1],
    "transcendental": lambda x, **_: x.tanh(),
    "gelu": lambda x, **_: F.gelu(x),
    "power": lambda x, y, **_: y**x,
    "comparison": lambda x, y, **_: x > y,
    "where": lambda x, y, **_: torch.where(x > 0, x, y),
    "cast": lambda x, **_: x.half(),
    "row max": lambda x, **_: x.amax(1),
    "column mean": lambda x, **_: x.mean(0),
    "std": lambda x, **_: x.std(1),
    "norm p=2.5": lambda x, **_: torch.linalg.vector_norm(x, 2.5, 1),
    "column softmax": lambda x, **_: x.softmax(0),
    "row cumsum": lambda y, **_: y.cumsum(1),
    "column cumsum": lambda y, **_: y.cumsum(0),
    "whole cumsum": lambda y, **_: y.flatten().cumsum(0),
    "row sort": lambda x, **_: x.sort(dim=1, stable=True).values,
    "whole sort": lambda x, **_: x.flatten().sort(stable=True).values,
    "topk": lambda x, **_: x.topk(10).values,
    "median": lambda x, **_: x.median(1).values,
    "quantile": lambda x, **_: x.quantile(0.3, 1),
    "unique": lambda columns, **_: columns.unique(),
    "bincount": lambda columns, **_: columns.flatten().bincount(),
    "transposed copy": lambda x, **_: torch.neg(x.T, out=x.new_empty(x.T.shape)),
    "strided slice": lambda x, **_: -x[::2, 1:],
    "concat": lambda x, y, **_: torch.cat([x, y], 1),
    "pad": lambda x, **_: F.pad(x, (2, 2, 1, 1)),
    "tril": lambda x, **_: x.tril(),
    "take": lambda x, rows, **_: x.index_select(0, rows),
    "take + grad": lambda x, y, rows, **_: with_gradient(x, lambda leaf: (leaf.index_select(0, rows) * y).sum()),
    "gather": lambda x, columns, **_: x.gather(1, columns),
    "scatter": lambda x, columns, **_: x.scatter(1, columns, 1.0),
    "scatterAdd": lambda x, y, columns, **_: x.scatter_add(1, columns, y),
    "maskedSelect": lambda x, **_: x.masked_select(x > 0),
    "nonzero": lambda x, **_: (x > 1).nonzero(),
    "uniform": lambda x, **_: unchecked(torch.rand_like(x)),
    "normal": lambda x, **_: unchecked(torch.randn_like(x)),
    "randint": lambda x, **_: unchecked(torch.randint_like(x, 1000, dtype=torch.int32)),
    "permutation": lambda x, **_: unchecked(torch.randperm(x.numel(), dtype=torch.int32, device=x.device)),
    "multinomial": lambda y, **_: unchecked(y.multinomial(1)),
    "gemv": lambda x, y, **_: x @ y[0],
    "dot": lambda y, **_: y.flatten().dot(y.flatten()),
    "einsum": lambda x, y, **_: torch.einsum("ij,kj->ik", x, y[:32]),
    "huber + grad": lambda x, y, **_: with_gradient(x, lambda leaf: F.huber_loss(leaf, y)),
    "upload": lambda x, host, **_: unchecked(host.to(x.device, copy=True)),
    "download": lambda x, **_: unchecked(x.to("cpu", copy=True)),
}


class Peer:
    library = "PyTorch"
    version = torch.__version__

    def __init__(self, data, device, name):
        self.device = device
        self.compiles = name == "compile"
        self.data = {name: torch.from_numpy(values).to(device) for name, values in data.items()}

    def wait(self, _):
        if self.device != "cpu":
            torch.cuda.synchronize()

    def numbers(self, values):
        return values.double().tolist()

    def copy(self):
        source = self.data["normal"]
        target = torch.empty_like(source)
        return lambda: target.copy_(source), 2 * source.nbytes

    def shaped(self, name, shape):
        values, size = self.data[name], math.prod(shape)
        return values.repeat(math.ceil(size / len(values)))[:size].reshape(shape).clone()

    def compiled(self, function):
        if not self.compiles:
            return function
        torch.compiler.reset()
        return torch.compile(function, dynamic=False)

    def training_step(self, x):
        labels = self.shaped("whole", x.shape[:1]).long() % 10
        model = torch.nn.Sequential(torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)).to(self.device)
        adam = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)
        loss = self.compiled(lambda: F.cross_entropy(model(x), labels))

        def step():
            adam.zero_grad()
            loss().backward()
            adam.step()
            return ()

        return step

    def prepare(self, name, shape, dtype):
        x = self.shaped("normal", shape).to(getattr(torch, dtype))
        y = self.shaped("unit", shape)
        rows = self.shaped("whole", shape[:1]).long()
        kind, family = name.split(",")[0], FAMILIES.get(name.split(" (")[0]) if " (" in name else None
        if family:
            columns = self.shaped("whole", shape).long() % shape[1]
            inputs = {"x": x, "y": y, "rows": rows % shape[0], "columns": columns, "host": x.cpu()}
            return None if self.compiles else lambda: family(**inputs)
        if kind == "MLP training step":
            return self.training_step(x)
        if kind in LOSSES:
            loss, labels = self.compiled(LOSSES[kind]), rows % shape[-1]
            return lambda: with_gradient(x, lambda leaf: loss(leaf, y, labels))
        forward = self.compiled(FORWARD[kind.removesuffix("().item()")])
        return lambda: forward(x, y)
