- {input: loops.hlo, run: [hlo-stat], stdout: loops.out}
- {input: loops.hlo, run: [hlo-stat, --json, --by=line, --sort=bytes], stdout: loops.json}
# Ten trips of 2*8*8*8 for the dot, 64 each for all-reduce and negate, and 1; then 11 tests and a not.
- name: figures
  input: loops.hlo
  run: [hlo-stat, --budget=flops = 11542, --budget=flops < 0.012M, --budget=transcendentals = 640,
        --budget=all-reduce-bytes = 2.5 KiB, --budget=all-gather-bytes == 256B,
        --budget=all-gather = 1, --budget=collectives >= 2, --budget=unknown-loops = 1]
# As XLA's cost analysis has it.
- {input: windows.hlo, budgets: flops = 5244}
- input: loops.hlo
  run: [hlo-stat, --quiet, --budget=no all-gather, --budget=peak-memory<256, --budget=bytes<1G]
  status: 1
  stderr: broken.err
- {run: [hlo-stat, --budget=peak memory < 1], status: 2, error: "did you mean 'peak-memory'?"}
- {run: [hlo-stat, --budget=flops < 2 gigs], status: 2, error: write it as}

- {input: invalid.hlo, run: [hlo-stat], status: 1}
- {input: invalid.hlo, run: [hlo-stat, --verify=false, --budget=dot = 1, --budget=flops = 4], status: 0, error: it is taken for a custom-call}
- {name: a picture of an invalid module, run: hlo-opt --verify=false --stage=dot invalid.hlo | grep 'invalid dot'}
