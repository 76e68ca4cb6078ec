"""JAX grants some features to platforms by name. Each function here extends one to `hlo`.

They reach into JAX's private modules, and change nothing for other platforms. Where a JAX lacks
what they need, they raise ImportError or AttributeError.
"""

from collections import ChainMap
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.interpreters.mlir
import numpy as np
from jax._src import array, callback, compilation_cache, core, custom_partitioning, dlpack
from jax._src.interpreters import mlir
from jax._src.mesh import empty_abstract_mesh, empty_concrete_mesh, use_abstract_mesh
from jax._src.sharding_impls import _internal_use_concrete_mesh

from . import PLATFORM

Function = Callable[..., Any]


def _wrap(owner: object, name: str) -> Callable[[Function], None]:
    """Replaces `owner.name` by the decorated function, which gets the original first."""
    original = getattr(owner, name)

    def replace(wrapper: Function) -> None:
        setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))

    return replace


def _lower_as_for_cpu() -> None:
    """The chain also shows the CPU's rules that are registered later."""
    rules: dict[str, Any] = mlir._platform_specific_lowerings
    rules[PLATFORM] = ChainMap({}, rules["cpu"])
    mlir._platforms_with_donation.append(PLATFORM)


def _partition_custom_functions() -> None:
    """A function with custom_partitioning is partitioned by its definition, like any other."""

    def lower(ctx: Any, *values: Any, call: Any, **_rules: Any) -> Any:
        return mlir.lower_fun(core.jaxpr_as_fun(call), multiple_results=True)(ctx, *values)

    entry = mlir.LoweringRuleEntry(lower, inline=True)
    mlir._platform_specific_lowerings[PLATFORM][custom_partitioning.custom_partitioning_p] = entry


class _AsTpu:
    """A module's context that claims to be a TPU's, whose callbacks are sends and recvs."""

    platforms = ("tpu",)

    def __init__(self, context: mlir.ModuleContext) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def _call_back(function: Function, *arrays: np.ndarray) -> Any:
    """It runs on the caller's thread, but on the CPU's device and so outside the caller's mesh.
    The arrays are views of memory that ends with the call, and it may keep them."""
    with use_abstract_mesh(empty_abstract_mesh), _internal_use_concrete_mesh(empty_concrete_mesh):
        return function(*map(np.array, arrays))


def _allow_callbacks() -> None:
    @_wrap(callback, "emit_python_callback")
    def emit(original: Function, ctx: Any, callback: Function, *args: Any, **kwargs: Any) -> Any:
        if tuple(ctx.module_context.platforms) != (PLATFORM,):
            return original(ctx, callback, *args, **kwargs)

        context = ctx.module_context.axis_context
        if kwargs.pop("partitioned", False) and getattr(context, "num_devices", 1) > 1:
            raise NotImplementedError(
                "hlo-tools has no partitioned=True; call back from within jax.shard_map instead"
            )
        as_tpu = ctx.replace(module_context=_AsTpu(ctx.module_context))
        return original(as_tpu, partial(_call_back, callback), *args, **kwargs)

    jax.interpreters.mlir.emit_python_callback = callback.emit_python_callback


def _allow_compilation_cache() -> None:
    @_wrap(compilation_cache, "is_cache_used")
    def is_used(original: Function, backend: Any) -> Any:
        return original(
            SimpleNamespace(platform="cpu") if backend.platform == PLATFORM else backend
        )


def _moved(x: jax.Array, device: Any) -> jax.Array:
    """The same memory as an array of another platform, unless it is badly aligned."""
    return jax.device_put(np.asarray(x), device)


def _allow_dlpack() -> None:
    """jaxlib speaks DLPack only for its own platforms, so arrays pass through its CPU."""

    def export(original: Function, x: Any, **kwargs: Any) -> Any:
        device, *others = x.devices()
        is_ours = device.platform == PLATFORM and not others
        return original(_moved(x, jax.devices("cpu")[0]) if is_ours else x, **kwargs)

    _wrap(array.ArrayImpl, "__dlpack__")(export)
    _wrap(array.ArrayImpl, "__dlpack_device__")(export)

    @_wrap(dlpack, "_place_array")
    def place(original: Function, x: jax.Array, device: Any, source: Any, copy: bool | None) -> Any:
        target = device or jax.devices()[0]
        if target.platform == PLATFORM and source.platform == "cpu":
            x, source = _moved(x, target), target
        return original(x, device, source, copy)


def install() -> None:
    _lower_as_for_cpu()
    _partition_custom_functions()
    _allow_callbacks()
    _allow_compilation_cache()
    _allow_dlpack()
