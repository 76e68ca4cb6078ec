"""Writes the files beside it, with NumPy and the safetensors package."""

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

bias = np.array([0.5, -1], ml_dtypes.bfloat16)
kernel = np.arange(6, dtype=np.float32).reshape(3, 2)
scale = np.array(2, ml_dtypes.float8_e4m3fn)

save_file(
    {"dense.bias": bias, "dense.kernel": kernel, "norm.bias": scale},
    "dense.safetensors",
    metadata={"format": "flax"},
)
np.savez_compressed(
    "dense.npz",
    allow_pickle=False,
    **{
        "params/dense/bias": bias,
        "params['dense']['kernel']": np.asfortranarray(kernel),
        "arg3": scale,
    },
)
np.savez("x.npz", x=np.ones(3, np.float32))
np.savez(
    "wrong.npz", allow_pickle=False, **{"bias": bias, "dense/kernal": kernel, "x": np.ones(4)}
)
