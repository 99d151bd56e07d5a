"""The workloads of bench/workloads.ts in JAX, each under jit."""

import math

import jax
import jax.numpy as jnp

jax.config.update("jax_default_matmul_precision", "float32")

BATCH = 256

FORWARD = {
    "chain": lambda x, y: jax.nn.sigmoid(x) * jnp.tanh(y) + jnp.exp(-x),
    "add": lambda x, y: x + x,
    "sum": lambda x, y: x.sum(),
    "sum axis 0": lambda x, y: x.sum(0),
    "sum axis 1": lambda x, y: x.sum(1),
    "nansum": lambda x, y: jnp.nansum(x),
    "norm p=3": lambda x, y: jnp.linalg.norm(x, 3),
    "argmax": lambda x, y: x.argmax(),
    "var": lambda x, y: x.var(ddof=1),
    "logsumexp": lambda x, y: jax.nn.logsumexp(x, 1),
    "softmax": lambda x, y: jax.nn.softmax(x),
    "matrix product": lambda x, y: x.T @ x,
}


def picked(x, labels):
    return jnp.take_along_axis(x, labels[:, None], 1)[:, 0]


def cross_entropy(x, labels):
    wide = x.astype(jnp.float32)
    return (jax.nn.logsumexp(wide, 1) - picked(wide, labels)).mean()


LOSSES = {
    "MSE + grad": lambda x, y, labels: ((x - y) ** 2).mean(),
    "BCE with logits + grad": lambda x, y, labels: (jax.nn.softplus(x) - x * y).mean(),
    "cross-entropy + grad": lambda x, y, labels: cross_entropy(x, labels),
    "weighted NLL + grad": lambda x, y, labels: -(picked(x, labels) * y[0][labels]).sum() / y[0][labels].sum(),
}


@jax.jit
def adam_step(state, x, labels):
    weights, means, squares, count = state
    if len(x) > BATCH:
        rows = jax.random.randint(jax.random.fold_in(jax.random.key(0), count.astype(jnp.uint32)), [BATCH], 0, len(x))
        x, labels = x[rows], labels[rows]
    gradients = jax.grad(lambda w: cross_entropy(jax.nn.relu(x @ w[0] + w[1]) @ w[2] + w[3], labels))(weights)
    count = count + 1
    means = [0.9 * m + 0.1 * g for m, g in zip(means, gradients)]
    squares = [0.999 * v + 0.001 * g * g for v, g in zip(squares, gradients)]
    steps = [m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8) for m, v in zip(means, squares)]
    return [w - 1e-3 * step for w, step in zip(weights, steps)], means, squares, count


class Peer:
    library = "JAX"
    version = jax.__version__

    def __init__(self, data, device, name):
        target = jax.devices("cpu" if device == "cpu" else "gpu")[0]
        self.data = {name: jax.device_put(values, target) for name, values in data.items()}
        self.state = ()

    def wait(self, result):
        jax.block_until_ready((result, self.state))

    def numbers(self, values):
        return [float(value) for value in values.tolist()]

    def shaped(self, name, shape):
        values, size = self.data[name], math.prod(shape)
        return jnp.tile(values, math.ceil(size / len(values)))[:size].reshape(shape)

    def training_step(self, x, labels):
        weights = [0.03 * self.shaped("normal", shape) for shape in [(784, 256), (256,), (256, 10), (10,)]]
        zeros = [jnp.zeros_like(weight) for weight in weights]
        self.state = weights, zeros, zeros, jnp.float32(0)

        def step():
            self.state = adam_step(self.state, x, labels)
            return ()

        return step

    def prepare(self, name, shape, dtype):
        if " (" in name:
            return None
        x, y = self.shaped("normal", shape).astype(dtype), self.shaped("unit", shape)
        rows, kind = self.shaped("whole", shape[:1]), name.split(",")[0]
        if kind == "MLP training step":
            return self.training_step(x, rows % 10)
        if kind in LOSSES:
            loss, labels = jax.jit(jax.value_and_grad(LOSSES[kind])), rows % shape[-1]
            return lambda: loss(x, y, labels)
        forward = jax.jit(FORWARD[kind.removesuffix("().item()")])
        return lambda: forward(x, y)
