- name: a budget catches the all-gather in a dump of the installed JAX
  skip-on: needs a recent JAX
  run: |
    python3 -c 'import jax; jax.config.jax_num_cpu_devices' || { echo needs a recent JAX >&2; exit 1; }
    XLA_FLAGS=--xla_dump_to=$tmp/good python3 mlp.py
    XLA_FLAGS=--xla_dump_to=$tmp/bad python3 mlp.py --regress
    hlo-stat --budget='no all-gather' "$tmp"/good/*jit_mlp.*after_optimizations.txt
    not hlo-stat --budget='no all-gather' "$tmp"/bad/*jit_mlp.*after_optimizations.txt
