"""Trains a small transformer to repeat a sequence. Nothing in it names a platform.

Usage: python transformer.py [STEPS]
"""

import functools
import itertools
import statistics
import sys
import time
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

SYMBOLS, LENGTH, WIDTH, HEADS, LAYERS, BATCH = 64, 32, 128, 4, 2, 32


class Block(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array, mask: jax.Array) -> jax.Array:
        x += nn.MultiHeadDotProductAttention(HEADS)(nn.LayerNorm()(x), mask=mask)
        return x + nn.Dense(WIDTH)(nn.gelu(nn.Dense(4 * WIDTH)(nn.LayerNorm()(x))))


class Transformer(nn.Module):
    @nn.compact
    def __call__(self, symbols: jax.Array) -> jax.Array:
        x = nn.Embed(SYMBOLS, WIDTH)(symbols) + nn.Embed(LENGTH, WIDTH)(jnp.arange(LENGTH))
        for _ in range(LAYERS):
            x = Block()(x, nn.make_causal_mask(symbols))
        return nn.Dense(SYMBOLS)(nn.LayerNorm()(x))


model = Transformer()
optimizer = optax.adamw(1e-3)


def loss_of(parameters: Any, symbols: jax.Array) -> jax.Array:
    """The second half of a sequence repeats the first, and only it is predicted."""
    logits = jnp.asarray(model.apply(parameters, symbols))[:, LENGTH // 2 - 1 : -1]
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, symbols[:, LENGTH // 2 :])
    return jnp.mean(losses)


@functools.partial(jax.jit, donate_argnums=(0, 1))
def train_step(parameters: Any, state: Any, step: int) -> tuple[Any, Any, jax.Array]:
    half = jax.random.randint(jax.random.key(step), (BATCH, LENGTH // 2), 0, SYMBOLS)
    loss, gradients = jax.value_and_grad(loss_of)(parameters, jnp.tile(half, 2))
    updates, state = optimizer.update(gradients, state, parameters)
    return optax.apply_updates(parameters, updates), state, loss


def main(steps: int = 100) -> None:
    times = [time.perf_counter()]
    parameters = model.init(jax.random.key(0), jnp.zeros((BATCH, LENGTH), jnp.int32))
    state = optimizer.init(parameters)
    for step in range(1, steps + 1):
        parameters, state, loss = jax.block_until_ready(train_step(parameters, state, step))
        times.append(time.perf_counter())
        if step == 1 or step % 20 == 0:
            print(f"step {step}: loss {loss:.4f}")
    each = statistics.median(b - a for a, b in itertools.pairwise(times[1:]))
    first = times[1] - times[0]
    print(
        f"{jax.default_backend()}: {first:.2f} s to the first step, then {each * 1e3:.1f} ms each"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
