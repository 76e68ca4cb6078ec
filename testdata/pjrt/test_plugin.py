"""The plug-in as JAX sees it, with XLA:CPU or NumPy for the right answers. Needs the wheel:

JAX_PLATFORMS=hlo pytest testdata/pjrt
"""

import gc
import os
import re
import resource
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback, serialize_executable
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_enable_x64", True)

DEVICES = jax.devices()
MESH = jax.make_mesh((2, 2), ("x", "y"), (AxisType.Auto,) * 2)
MATRIX = np.random.default_rng(0).normal(size=(8, 8))
TYPES = """bool int2 int4 int8 int16 int32 int64 uint2 uint4 uint8 uint16 uint32 uint64 bfloat16 float16
float32 float64 complex64 complex128 float4_e2m1fn float8_e3m4 float8_e4m3 float8_e4m3fn float8_e5m2
float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz float8_e8m0fnu"""


def sharded(x: np.ndarray, *axes: str | None) -> jax.Array:
    return jax.device_put(x, NamedSharding(MESH, P(*axes)))


def aligned(count: int) -> np.ndarray:
    spare = np.arange(count + 16, dtype=np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]


def python(code: str, *arguments: str, **variables: str) -> str:
    """All that another process prints."""
    command, environment = [sys.executable, "-c", code, *arguments], os.environ | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def test_the_platform_is_ours() -> None:
    assert [(d.platform, d.id) for d in DEVICES] == [("hlo", i) for i in range(4)]
    assert "hlo-tools" in DEVICES[0].client.platform_version


def test_it_is_not_the_default() -> None:
    code = "import jax; print(jax.default_backend(), len(jax.devices('hlo')))"
    assert python(code, JAX_PLATFORMS="", HLO_DEVICES="3") == "cpu 3\n"


def test_a_bad_count_of_devices_is_named() -> None:
    assert "HLO_DEVICES must be a number" in python("import jax; jax.devices()", HLO_DEVICES="x")


def test_an_unfit_jax_fails_only_where_it_asks_for_the_platform() -> None:
    code = "import jax._src.dlpack as d, jax; del d._place_array; print(jax.default_backend())"
    assert "plug-in is made for JAX 0.10.2" in python(code)
    assert python(code, JAX_PLATFORMS="") == "cpu\n"


@pytest.mark.parametrize("name", TYPES.split())
def test_every_type_goes_in_and_out(name: str) -> None:
    x = np.array([[1, -2, 1], [-1, 1, 2]]).astype(jnp.dtype(name))
    y = jax.jit(lambda x: x[::-1])(x.T)
    assert y.dtype == x.dtype and np.asarray(y).tobytes() == x.T[::-1].tobytes()


def test_any_strides_go_in() -> None:
    records = np.zeros(5, [("tag", "u1"), ("value", "f4")])
    records["value"] = range(5)
    cube = np.arange(60.0).reshape(3, 4, 5)
    for x in records["value"], cube[::-1, 1::2].T, np.broadcast_to(cube[0, 0], (2, 5)), cube[:0]:
        np.testing.assert_array_equal(jax.device_put(x) + 1, x + 1)


def test_aligned_memory_is_borrowed_and_never_overwritten() -> None:
    host = aligned(100)
    before, x = host.copy(), jax.device_put(host)
    assert x.unsafe_buffer_pointer() == host.ctypes.data
    np.testing.assert_array_equal(jax.jit(jnp.negative, donate_argnums=0)(x), -before)
    np.testing.assert_array_equal(host, before)


def test_dlpack_shares_memory_both_ways() -> None:
    host = aligned(6)
    x = jnp.from_dlpack(host)
    assert x.devices() == {DEVICES[0]} and x.unsafe_buffer_pointer() == host.ctypes.data
    y: Any = x + 1
    assert np.from_dlpack(y).ctypes.data == y.unsafe_buffer_pointer()


def test_arrays_move_between_devices_and_memories() -> None:
    x = jax.device_put(jnp.asarray(MATRIX), DEVICES[2])
    on_host = x.sharding.with_memory_kind("pinned_host")
    y = jax.jit(jnp.negative, out_shardings=on_host)(x)
    assert y.devices() == {DEVICES[2]} and y.sharding.memory_kind == "pinned_host"
    np.testing.assert_array_equal(jax.device_put(y, DEVICES[1]), -MATRIX)


def test_a_donation_is_updated_in_place() -> None:
    x = jnp.zeros(1000)
    address = x.unsafe_buffer_pointer()
    y = jax.jit(lambda x: x.at[3].set(1), donate_argnums=0)(x)
    assert x.is_deleted() and y.unsafe_buffer_pointer() == address and y.sum() == 1


def test_a_donation_spares_what_numpy_is_looking_at() -> None:
    x = jnp.zeros(1000)
    view = np.asarray(x)
    assert jax.jit(lambda x: x + 1, donate_argnums=0)(x).sum() == 1000 and not view.any()


def test_a_donation_cannot_be_another_argument_too() -> None:
    x = jnp.ones(3)
    with pytest.raises(Exception, match="donated as argument 0 is also argument 1"):
        jax.jit(jnp.add, donate_argnums=0)(x, x)
    assert x.sum() == 3


@pytest.mark.parametrize(
    "function",
    [
        lambda x: jnp.linalg.solve(x, x.T),
        lambda x: jnp.linalg.svd(x, compute_uv=False),
        lambda x: jnp.fft.fft2(x) + jnp.sort(x),
        lambda x: jax.random.gamma(jax.random.key(1), abs(x)),
        jax.grad(lambda x: jax.lax.scan(lambda c, r: (jnp.tanh(x @ c + r), c), x[0], x)[1].sum()),
    ],
)
def test_results_are_those_of_xla(function: Callable[[Any], jax.Array]) -> None:
    expected = jax.jit(function)(jax.device_put(MATRIX, jax.devices("cpu")[0]))
    for x in MATRIX, sharded(MATRIX, "x", "y"):
        np.testing.assert_allclose(jax.jit(function)(x), expected, rtol=1e-9, atol=1e-12)


def test_shardings_propagate_to_results() -> None:
    y = jax.jit(jnp.matmul)(sharded(MATRIX, "x", None), sharded(MATRIX, None, "y"))
    assert y.sharding.is_equivalent_to(NamedSharding(MESH, P("x", "y")), 2)
    np.testing.assert_allclose(y, MATRIX @ MATRIX)


def test_a_result_is_even_whatever_its_last_constraint() -> None:
    quarters = NamedSharding(MESH, P(("x", "y")))
    y = jax.jit(lambda x: jax.lax.with_sharding_constraint(x[:6], quarters))(sharded(MATRIX))
    assert y.sharding.is_equivalent_to(NamedSharding(MESH, P("x")), 2)
    np.testing.assert_array_equal(y, MATRIX[:6])


def test_a_result_may_stay_unreduced() -> None:
    with jax.set_mesh(jax.make_mesh((4,), ("x",), (AxisType.Explicit,))):
        x = jax.device_put(MATRIX, P("x"))
        y = jax.jit(lambda x: jnp.einsum("ij->j", x, out_sharding=P(unreduced={"x"})))(x)
    np.testing.assert_allclose(
        [s.data for s in y.addressable_shards], MATRIX.reshape(4, 2, 8).sum(1)
    )


def test_a_shard_becomes_a_term_without_communication() -> None:
    with jax.set_mesh(jax.make_mesh((2,), ("x",), (AxisType.Explicit,))):
        y = jax.device_put(jax.device_put(np.arange(1, 5), P("x")), P(unreduced={"x"}))
    assert [s.data.tolist() for s in y.addressable_shards] == [[1, 2, 0, 0], [0, 0, 3, 4]]


def test_shard_map_and_pmap_communicate() -> None:
    total = jax.shard_map(lambda x: jax.lax.psum(x, "x"), mesh=MESH, in_specs=P("x"), out_specs=P())
    np.testing.assert_allclose(total(MATRIX), MATRIX[:4] + MATRIX[4:])
    ring = [(i, (i + 1) % 4) for i in range(4)]
    turned = jax.pmap(lambda x: jax.lax.ppermute(x, "i", ring), "i", devices=DEVICES[::-1])
    np.testing.assert_array_equal(turned(np.arange(4)), [3, 0, 1, 2])


def test_a_sharding_is_inspected_as_it_compiles_and_not_as_it_loads() -> None:
    seen: list[Any] = []

    def double(x: jax.Array) -> jax.Array:
        jax.debug.inspect_array_sharding(x.T * 2, callback=seen.append)
        return x * 2

    x = sharded(MATRIX, "x", "y")
    compiled: Any = jax.jit(double).lower(x).compile()
    np.testing.assert_array_equal(compiled(x), MATRIX * 2)
    client = DEVICES[0].client
    client.deserialize_executable(compiled.runtime_executable().serialize(), DEVICES)
    assert len(seen) == 1 and seen[0].is_equivalent_to(NamedSharding(MESH, P("y", "x")), 2)
    with pytest.raises(jax.errors.JaxRuntimeError, match="TypeError"):
        jax.jit(lambda x: jax.debug.inspect_array_sharding(x, callback=abs))(x)  # type: ignore


def test_custom_partitioning_runs_the_definition() -> None:
    function = custom_partitioning(lambda x: x @ x)
    function.def_partition(partition=None, sharding_rule="i j -> i j")
    np.testing.assert_allclose(jax.jit(function)(sharded(MATRIX, "x")), MATRIX @ MATRIX)


def test_prints_come_in_order(capsys: pytest.CaptureFixture[str]) -> None:
    jax.lax.fori_loop(0, 3, lambda i, _: jax.debug.print("{}", i * i, ordered=True), None)
    assert capsys.readouterr().out == "0\n1\n4\n"


def test_a_callback_sees_the_whole_array_once_and_may_keep_it() -> None:
    seen: list[Any] = []

    def note(x: np.ndarray) -> np.ndarray:
        seen.append(x)
        return np.cumsum(x, 0)

    twice = jax.jit(lambda x: io_callback(note, x, jax.pure_callback(np.negative, x, x)))
    results = [twice(sharded(MATRIX * k, "x", "y")) for k in (1, 2)]
    np.testing.assert_array_equal(seen, [-MATRIX, -2 * MATRIX])
    np.testing.assert_array_equal(results[0], np.cumsum(-MATRIX, 0))


def test_a_callback_in_shard_map_runs_on_each_device() -> None:
    seen: list[int] = []

    @jax.jit
    @jax.shard_map(mesh=MESH, in_specs=P(("x", "y")), out_specs=None)
    def note(x: jax.Array) -> None:
        io_callback(lambda x: seen.append(int(x[0])), None, x, ordered=True)
        jax.debug.callback(lambda: seen.append(9))

    note(np.arange(4))
    assert sorted(seen) == [0, 1, 2, 3, 9, 9, 9, 9]


def test_calls_of_one_callback_keep_their_arguments_together() -> None:
    inner = jax.jit(lambda x, y: jax.pure_callback(np.subtract, x, x, y))
    outer = jax.jit(lambda x, y: inner(x, y) * inner(y * 2, x * 3))
    for x in jnp.asarray(MATRIX), sharded(MATRIX, "x"):
        np.testing.assert_allclose(outer(x, x + 1), -(2 * (MATRIX + 1) - 3 * MATRIX))


def test_calls_of_one_callback_get_their_own_results() -> None:
    inner = jax.jit(lambda x: io_callback(np.negative, x, x, ordered=True))

    def outer(x: jax.Array) -> jax.Array:
        first, second = inner(x), inner(x + 1)
        return inner(second * 2) + first * 10

    np.testing.assert_allclose(jax.jit(outer)(MATRIX), 2 - 8 * MATRIX)


def test_a_callback_may_use_the_platform() -> None:
    sine = jax.jit(lambda x: jax.pure_callback(lambda x: jnp.sin(np.asarray(x)), x, x))
    np.testing.assert_allclose(sine(MATRIX), np.sin(MATRIX))


def test_a_callback_is_outside_the_callers_mesh() -> None:
    add = jax.shard_map(lambda x: jax.pure_callback(lambda x: x + 1, x, x), out_specs=P("x"))
    with jax.set_mesh(jax.make_mesh((2,), ("x",), (AxisType.Explicit,))):
        np.testing.assert_array_equal(add(jax.device_put(MATRIX, P("x"))), MATRIX + 1)


def test_a_partitioned_callback_needs_one_device(capsys: pytest.CaptureFixture[str]) -> None:
    show = jax.jit(lambda x: jax.debug.print("{}", x, partitioned=True))
    show(np.arange(4))
    assert capsys.readouterr().out == "[0 1 2 3]\n"
    with pytest.raises(NotImplementedError, match="shard_map instead"):
        show(sharded(np.arange(4), "x"))


def test_a_failing_callback_stops_all_devices() -> None:
    def fail(x: np.ndarray) -> np.ndarray:
        raise ValueError("no luck")

    with pytest.raises(Exception, match="no luck"):
        jax.jit(lambda x: jax.pure_callback(fail, x, x).sum())(sharded(MATRIX, "x"))


def test_errors_have_our_message() -> None:
    with pytest.raises(jax.errors.JaxRuntimeError, match="cannot run custom-call target 'absent'"):
        jax.ffi.ffi_call("absent", MATRIX)(MATRIX)
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        jnp.arange(2**45)
    with pytest.raises(
        jax.errors.JaxRuntimeError, match="UNIMPLEMENTED.*TopologyDescription_Create"
    ):
        jax._src.xla_bridge.make_pjrt_topology("hlo")


def test_an_executable_describes_itself() -> None:
    compiled: Any = jax.jit(lambda x: jnp.exp(x) + x, donate_argnums=0).lower(MATRIX).compile()
    assert " fusion(" in compiled.as_text()
    assert compiled.cost_analysis() == {"flops": 64, "transcendentals": 64, "bytes accessed": 1024}
    assert compiled.memory_analysis().alias_size_in_bytes == MATRIX.nbytes


def test_an_executable_is_saved_and_loaded() -> None:
    x = sharded(MATRIX, "x", "y")
    saved = serialize_executable.serialize(jax.jit(jnp.sum).lower(x).compile())
    np.testing.assert_allclose(serialize_executable.deserialize_and_load(*saved)(x), MATRIX.sum())


def test_the_compilation_cache_serves_a_second_process(tmp_path: Path) -> None:
    code = "import jax; print(jax.jit(lambda x: x * 7)(6))"
    variables = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_LOG_COMPILES": "1",
    }
    runs = [python(code, **variables) for _ in range(2)]
    assert [(run[:3], "cache hit" in run) for run in runs] == [("42\n", False), ("42\n", True)]


def test_threads_compile_and_run_at_once() -> None:
    x = sharded(MATRIX, "x", "y")

    def work(k: int) -> float:
        function = jax.jit(lambda x: (x * k).sum())
        return sum(float(function(x)) + float(function(MATRIX)) for _ in range(20))

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_allclose(
            list(pool.map(work, range(16))), 40 * MATRIX.sum() * np.arange(16)
        )


def test_the_example_learns_as_on_xla() -> None:
    example = Path(__file__).with_name("transformer.py").read_text()
    outputs = [python(example, "40", JAX_PLATFORMS=platform) for platform in ("hlo", "cpu")]
    ours, theirs = (np.array(re.findall(r"loss (\S+)", text), float) for text in outputs)
    assert ours[-1] < ours[0] / 2, outputs
    np.testing.assert_allclose(ours, theirs, rtol=0.01)


def growth(action: Callable[[int], object], times: int) -> int:
    """In resident bytes, after as many times again to warm up."""
    sizes = []
    for start in 0, times:
        for k in range(start, start + times):
            action(k)
        gc.collect()
        sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize())
    return sizes[1] - sizes[0]


def test_calls_leave_memory_flat() -> None:
    function, x, parts = jax.jit(lambda x: x.sum()), jnp.ones(4), sharded(MATRIX, "x")
    assert growth(lambda _: function(x), 100_000) < 1 << 20
    assert growth(lambda _: function(parts), 1000) < 1 << 20


def test_dropped_functions_leave_memory_flat() -> None:
    def compile_and_drop(k: int) -> None:
        jax.jit(lambda x: jax.lax.add(x, np.full(4, k, np.float32)))(x)
        if k % 100 == 99:
            jax.clear_caches()

    x = jnp.ones(4, np.float32)
    assert growth(compile_and_drop, 1000) < 2 << 20


def test_dropped_functions_unload_their_code() -> None:
    def libraries() -> set[str]:
        return set(re.findall(r"/\S+\.so\b", Path("/proc/self/maps").read_text()))

    x = jnp.asarray(np.ones(1 << 20))
    gc.collect()
    before = libraries()
    function = jax.jit(lambda x: jnp.tanh(x) * 3)
    function(x)
    added = libraries() - before
    jax.clear_caches()
    gc.collect()
    assert added and not added & libraries()
