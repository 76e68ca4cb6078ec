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
- {name: donation, run: . ./donation.sh}
- name: lines, scopes and stacks
  run: |
    for flags in --by=line '--by=line --all-frames' --by=scope '--by=scope --top=3' --peak \
        '--rates=flops=1G,bytes=300MB/s --top=3'; do
      hlo-stat $flags net.hlo | tac | sed '/^$/q' | tac
    done
    hlo-stat --by=stack net.hlo
    hlo-stat --json --by=scope --top=2 --rates=flops=1G net.hlo | grep seconds
    hlo-stat --json --peak --top=4 net.hlo | grep '"name".*"shape"' | grep -v runs
  stdout: net.out
- name: inlining keeps lines and scopes
  run: |
    for by in line scope; do
      diff <(hlo-stat --by=$by net.hlo | tail -n 4) \
           <(hlo-opt --passes=call-inliner net.hlo | hlo-stat --by=$by | tail -n 4)
    done
- name: calls that double at each level
  run: |
    { echo 'c0 { x = f32[] parameter(0)  ROOT y = f32[] negate(x) }'
      for i in $(seq 40); do
        echo "c$i { x = f32[] parameter(0)
          a = f32[] call(x), to_apply=c$((i - 1)), metadata={op_name=\"jit(a$i)\"}
          ROOT b = f32[] call(a), to_apply=c$((i - 1)), metadata={op_name=\"jit(b$i)\"} }"
      done; } | hlo-stat --by=scope --top=1 | grep '^ *1.1 T .* (no scope)'
- {run: [hlo-stat, --by=line, windows.hlo], status: 0, error: "no source lines; JAX gives them with"}
- name: budgets that hold
  input: net.hlo
  run: [hlo-stat, --baseline=net_upcast.hlo, --budget=no f32, --budget=bf16 dot = 2,
        --budget=donated-bytes = 2 KiB, --budget=bytes < -40%, --budget=collectives < +5%,
        --budget=convert = -3, --budget=dot <= +0]
- name: budgets say what is to blame
  input: net_upcast.hlo
  run: [hlo-stat, --quiet, --baseline=net.hlo, --budget=no f32 dot, --budget=donated-bytes > 0,
        --budget=donated-bytes >= -0%, --budget=peak-memory < +10%, --budget=convert <= +2]
  status: 1
  stderr: blame.err
- name: a baseline in a manifest is rewritten only when a budget breaks
  run: |
    cp net.hlo "$tmp/now.hlo"; cp net*.hlo "$tmp"; cd "$tmp"
    echo "- {input: now.hlo, baseline: was.hlo, budgets: peak-memory < +10%}" > manifest.yaml
    hlo-test --update . | grep 'updated.*was.hlo'
    sed -i s/subtract/add/ now.hlo; hlo-test --update . | not grep updated
    cp net_upcast.hlo now.hlo; not hlo-test . | grep 'new or larger.*net.py:12'
    sed -i s/baseline/golden/ manifest.yaml; not hlo-test . | grep -c 'net.py:12' | grep -vx 0
    hlo-test --update .; hlo-test .
- {run: [hlo-stat, --budget=flops < +5%], status: 2, error: needs --baseline}
- {run: [hlo-stat, --budget=flops < 5%], status: 2, error: write it as}
- {run: [hlo-stat, --rates=flops=fast], status: 2, error: write them as}
- name: a profile is grouped likewise
  run: |
    profile() { hlo-run net.hlo --random --profile --by=$1 2>&1 > /dev/null; }
    profile line | grep '%.*  /src/net.py:11$'
    profile scope | grep -A2 '  backward$' | grep '      Dense_0$'
    profile stack | grep '^step (/src/net.py:20);Net.__call__ (/src/net.py:11);dot [0-9]*$'
