- name: results-interpreter
  input: results/*.hlo
  run: [hlo-run, --partition, --backend=interpreter]
  stdout: results/$name.out
- name: results-cpu
  input: results/*.hlo
  run: [hlo-run, --partition, --backend=cpu]
  stdout: results/$name.out
- name: errors
  input: errors/*.hlo
  run: [hlo-opt, --partition]
  status: 1
  stderr: errors/$name.err
- name: transfers
  input: transfers.hlo
  run: [hlo-run, --partition, "--infeed=f32[4] {1, 2, 3, 4}", "--host-recv=3=f32[4] {10, 10, 10, 10}"]
  stdout: transfers.out

- {input: late_sums.hlo, partition: true, budgets: [collectives = 1, reduce-scatter = 1]}
- {input: early_sums.hlo, partition: true, budgets: [collectives = 2, reduce-scatter = 2]}
- {input: halo.hlo, partition: true, budgets: [collective-permute = 3, collective-bytes = 48]}
- {input: exchange.hlo, partition: true, budgets: [no all-gather, collective-bytes = 64]}
- {input: results/pooling.hlo, partition: true, budgets: [no all-gather, no all-to-all]}
- {input: results/unreduced.hlo, partition: true, budgets: [no collectives]}
- {input: unreduced_loop.hlo, partition: true, budgets: [collectives = 1, collective-bytes = 24]}
- {input: reduced_loop.hlo, partition: true, budgets: [collectives = 1]}
- name: sums-in-loops
  input: "*reduced_loop.hlo"
  run: [hlo-run, --partition, "--input={{1, 2}, {3, 4}, {5, 6}}"]
  stdout: $name.out
- {input: results/shardy_manual.hlo, partition: true, budgets: [collective-bytes = 16]}
- {input: no_rule.hlo, partition: true, stderr: no_rule.err, budgets: [all-gather = 1]}

- name: both backends give the same whole arrays
  input: late_sums.hlo
  run: hlo-run --partition --random --compare $input
- input: mlp.hlo
  partition: true
  arguments: ["{{1, 0}, {0, 1}, {1, 1}, {-2, 0}}", "{{1, 2, 3, 4}, {0, -1, 0, 1}}", "{{1, 0}, {1, 0}, {0, 1}, {0, 1}}"]
  results: ["{{3, 7}, {1, 1}, {2, 8}, {6, 14}}"]
- name: whole arrays from files
  run: |
    hlo-run --partition --random mlp.hlo --output-dir=$tmp/first
    cp $tmp/first/out0.npy $tmp/arg0.npy
    hlo-run --partition mlp.hlo --input=$tmp/arg0.npy --random > $tmp/direct
    hlo-opt --partition -O mlp.hlo | hlo-run --partition --input=$tmp/arg0.npy --random | cmp - $tmp/direct
- name: a shard is no whole array
  run: [hlo-run, --partition, mlp.hlo, "--input=f32[2,2] {{1, 2}, {3, 4}}"]
  error: "parameter 0 (x) wants f32[4,2], but the literal given is f32[2,2]"
- {run: [hlo-stat, --partition, --json, --top=0, mlp.hlo], stdout: mlp.json}
- {run: [hlo-stat, "--budget=no all-gather", mlp.hlo], error: "is sharded but not partitioned"}
- {run: [hlo-stat, --quiet, "--budget=dot = 2", mlp.hlo]}
- name: an unpartitioned module gets a note
  run: |
    hlo-stat mlp.hlo | grep 'note: the module is sharded but not partitioned' > /dev/null
    hlo-run --random mlp.hlo 2>&1 | grep 'note: the module is sharded but not partitioned' > /dev/null
    hlo-opt --partition mlp.hlo | hlo-stat | not grep note
