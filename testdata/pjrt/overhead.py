"""Times a jitted call on tiny arrays on both platforms, in turns, and prints the best of each."""

import time

import jax
import numpy as np


def microseconds(x: jax.Array, calls: int = 2000) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        x = step(x, x)
    x.block_until_ready()
    return (time.perf_counter() - start) / calls * 1e6


@jax.jit
def step(x: jax.Array, y: jax.Array) -> jax.Array:
    return x * 0.5 + y * 0.25


arrays = [jax.device_put(np.ones(4, np.float32), jax.devices(p)[0]) for p in ("hlo", "cpu")]
ours, theirs = np.min([[microseconds(x) for x in arrays] for _ in range(30)], axis=0)
print(f"hlo {ours:.2f} us, cpu {theirs:.2f} us")
