"""Two layers, split over two devices. With --regress, a sharding mistake costs an all-gather."""

import sys

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
mesh = Mesh(jax.devices("cpu"), ("model",))


def split(*axes: str | None) -> NamedSharding:
    return NamedSharding(mesh, PartitionSpec(*axes))


def mlp(x: jax.Array, w1: jax.Array, w2: jax.Array) -> jax.Array:
    hidden = jax.numpy.tanh(x @ w1)
    if "--regress" in sys.argv:
        hidden = jax.lax.with_sharding_constraint(hidden, split())
    return hidden @ w2


shardings = (split(), split(None, "model"), split("model", None))
arrays = [np.ones(shape, np.float32) for shape in ((8, 16), (16, 64), (64, 16))]
jax.jit(mlp, in_shardings=shardings, out_shardings=split()).lower(*arrays).compile()
