"""The workloads of bench/workloads.ts and bench/families.ts in PyTorch. Files go through NumPy, pandas and safetensors."""

import atexit
import math
import os
import shutil
import tempfile

import numpy
import torch
import torch.nn.functional as F

PIECES = 8
TABLE_ROWS = 50_000
FOLDER = tempfile.mkdtemp(prefix="warpbook-bench-")
atexit.register(shutil.rmtree, FOLDER)

BATCH = 256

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


def record_of(x):
    return {f"x{i}": piece.clone() for i, piece in enumerate(x.chunk(PIECES))}


def table_of(x):
    return x.reshape(-1, 10)[:TABLE_ROWS]


def arrays_of(record):
    return {name: value.cpu().numpy() for name, value in record.items()}


def load_npz(path, device):
    with numpy.load(path) as archive:
        return tuple(torch.from_numpy(values).to(device) for values in archive.values())


def save_safetensors(path, record):
    from safetensors.torch import save_file

    save_file(record, path)


def load_safetensors(path, device):
    from safetensors.torch import load_file

    # load_file only maps the file, so without the copy no byte would be read.
    return tuple(value.to(device, copy=True) for value in load_file(path).values())


# For each format: what it holds, how that is saved, and how it is loaded.
FORMATS = {
    ".npy": (
        lambda x: x,
        lambda path, x: numpy.save(path, x.cpu().numpy()),
        lambda path, device: torch.from_numpy(numpy.load(path)).to(device),
    ),
    ".npz": (record_of, lambda path, record: numpy.savez(path, **arrays_of(record)), load_npz),
    "deflated .npz": (
        lambda x: {"x": table_of(x)},
        lambda path, record: numpy.savez_compressed(path, **arrays_of(record)),
        load_npz,
    ),
    ".safetensors": (record_of, save_safetensors, load_safetensors),
}


def file_job(verb, kind, x):
    contents_of, save, load = FORMATS[kind]
    path, contents = f"{FOLDER}/{kind.replace('.', 'x.')}", contents_of(x)
    save(path, contents)

    def save_and_sync():
        """wb.save returns once the file is on the disk."""
        save(path, contents)
        with open(path) as file:
            os.fsync(file)
        return ()

    return save_and_sync if verb == "save" else lambda: load(path, x.device)


def reading_csv(x, **_):
    import pandas

    path, names = f"{FOLDER}/x.csv", ",".join(f"x{i}" for i in range(10))
    numpy.savetxt(path, table_of(x).cpu().numpy(), "%.6f", ",", header=names, comments="")
    return lambda: torch.tensor(pandas.read_csv(path).to_numpy(), device=x.device)


def stepping(optimizer_of, x, y, **options):
    parameters = [torch.nn.Parameter(piece.clone()) for piece in x.chunk(PIECES)]
    for parameter, gradient in zip(parameters, y.chunk(PIECES)):
        parameter.grad = gradient
    optimizer, first = optimizer_of(parameters, lr=0.1, fused=True, **options), parameters[0].detach()

    def step():
        optimizer.step()
        return first

    return step


PREPARED_FAMILIES = {
    **{
        f"{verb} {kind}": lambda x, verb=verb, kind=kind, **_: file_job(verb, kind, x)
        for verb in ("load", "save")
        for kind in FORMATS
    },
    "read CSV": reading_csv,
    "sgd": lambda x, y, **_: stepping(torch.optim.SGD, x, y, momentum=0.9),
    "adam": lambda x, y, **_: stepping(torch.optim.Adam, x, y),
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
        return lambda: target.copy_(source)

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

        def batch_loss():
            rows = torch.randint(0, len(x), [BATCH], device=x.device) if len(x) > BATCH else None
            return F.cross_entropy(model(x), labels) if rows is None else F.cross_entropy(model(x[rows]), labels[rows])

        loss = self.compiled(batch_loss)

        def step():
            adam.zero_grad()
            loss().backward()
            adam.step()
            return ()

        return step

    def family_job(self, op, inputs):
        if op in FAMILIES:
            run = FAMILIES[op]
            return lambda: run(**inputs)
        try:
            return PREPARED_FAMILIES[op](**inputs)
        except ModuleNotFoundError:
            return None

    def prepare(self, name, shape, dtype):
        x = self.shaped("normal", shape).to(getattr(torch, dtype))
        y = self.shaped("unit", shape)
        rows = self.shaped("whole", shape[:1]).long()
        if " (" in name:
            columns = self.shaped("whole", shape).long() % shape[1]
            inputs = {"x": x, "y": y, "rows": rows % shape[0], "columns": columns, "host": x.cpu()}
            return None if self.compiles else self.family_job(name.split(" (")[0], inputs)
        kind = name.split(",")[0]
        if kind == "MLP training step":
            return self.training_step(x)
        if kind in LOSSES:
            loss, labels = self.compiled(LOSSES[kind]), rows % shape[-1]
            return lambda: with_gradient(x, lambda leaf: loss(leaf, y, labels))
        forward = self.compiled(FORWARD[kind.removesuffix("().item()")])
        return lambda: forward(x, y)
