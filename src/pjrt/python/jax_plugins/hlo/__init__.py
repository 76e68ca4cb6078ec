"""The JAX platform `hlo`, which compiles and runs with hlo-tools. JAX_PLATFORMS=hlo selects it."""

import os
import re
from pathlib import Path
from typing import Any, NoReturn

import jax
from jax._src import config, xla_bridge

PLATFORM = "hlo"
TESTED_JAX = "0.10.2"
PRIORITY = -100  # Below the CPU's, so it is the default only when it is asked for.


def _client_options() -> dict[str, int]:
    """As many devices as the program asks of XLA:CPU. HLO_DEVICES overrides that."""
    flags = os.environ.get("XLA_FLAGS", "")
    forced = re.findall(r"--xla_force_host_platform_device_count=(\d+)", flags)
    count = xla_bridge.num_cpu_devices.value
    return {"devices": count if count >= 0 else int(forced[-1]) if forced else 1}


def _make_client() -> Any:
    """Callbacks get their arguments as arrays of JAX's own CPU platform, which must exist too."""
    client = xla_bridge.make_pjrt_c_api_client(PLATFORM, _client_options())
    if "cpu" not in (config.jax_platforms.value or "cpu").split(","):
        xla_bridge._backends["cpu"] = xla_bridge.make_cpu_client()
    return client


def _register() -> None:
    from . import adapters

    adapters.install()
    library = str(Path(__file__).with_name("hlo-pjrt.so"))
    xla_bridge.register_plugin(
        PLATFORM, priority=PRIORITY, library_path=library, factory=_make_client
    )
    registration = xla_bridge._backend_factories[PLATFORM]
    registration.experimental, registration.fail_quietly = False, True


def initialize() -> None:
    """JAX calls this as it starts. A failure troubles only a program that asks for the platform."""
    try:
        _register()
    except (ImportError, AttributeError, TypeError, RuntimeError) as error:
        reason = (
            f"hlo-tools' plug-in is made for JAX {TESTED_JAX}, and cannot start here, "
            f"with JAX {jax.__version__}: {error}"
        )

        def refuse() -> NoReturn:
            raise RuntimeError(reason)

        xla_bridge.register_backend_factory(PLATFORM, refuse, priority=PRIORITY)
