"""Prints the training step of a small Flax model as HLO. Its argument names an edit to make."""

import sys
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

EDIT = sys.argv[1] if len(sys.argv) > 1 else "none"
Tree = Any

jax.config.update("jax_num_cpu_devices", 2)
mesh = Mesh(jax.devices("cpu"), ("data",))
whole, by_rows = (NamedSharding(mesh, PartitionSpec(*axes)) for axes in ((), ("data",)))


def activate(x: jax.Array) -> jax.Array:
    if EDIT == "upcast":
        x = x.astype(jnp.float32)  # upcast
    if EDIT == "gather":
        x = jax.lax.with_sharding_constraint(x, whole)  # gather
    if EDIT == "memory":
        x = x * jnp.tanh(jnp.sin(x) * jnp.cos(x))  # memory
    return nn.gelu(x)


class Block(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        x = x + nn.MultiHeadAttention(2, param_dtype=jnp.bfloat16)(x)
        hidden = nn.Dense(256, param_dtype=jnp.bfloat16)(x)
        hidden = (jax.jit(activate) if EDIT == "jit" else activate)(hidden)
        return x + nn.Dense(x.shape[-1], param_dtype=jnp.bfloat16)(hidden)


class Net(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        for i in range(2):
            x = Block(name=f"{'layer' if EDIT == 'rename' else 'block'}_{i}")(x)
        return nn.Dense(10, param_dtype=jnp.bfloat16, name="out")(x.mean(1))


def loss(params: Tree, x: jax.Array, y: jax.Array) -> jax.Array:
    logits = jnp.asarray(Net().apply({"params": params}, x), jnp.float32)
    return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()


optimizer = optax.adam(1e-3)


def step(params: Tree, state: Tree, x: jax.Array, y: jax.Array) -> tuple[Tree, Tree]:
    updates, state = optimizer.update(jax.grad(loss)(params, x, y), state)
    return optax.apply_updates(params, updates), state


x = jax.ShapeDtypeStruct((8, 16, 32), jnp.bfloat16)
y = jax.ShapeDtypeStruct((8,), jnp.int32)
params = jax.eval_shape(Net().init, jax.random.key(0), x)["params"]
jitted = jax.jit(
    jax.jit(step) if EDIT == "jit" else step,
    in_shardings=(whole, whole, by_rows, by_rows),
    out_shardings=whole,
    donate_argnums=(1,) if EDIT == "keep" else (0, 1),
)
lowered = jitted.lower(params, jax.eval_shape(optimizer.init, params), x, y)
print(lowered.as_text(dialect="hlo", debug_info=True))
