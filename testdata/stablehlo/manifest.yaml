# jaxlib 0.10.2 wrote each *.mlirbc from the text of its name, and jax.* from one function.
- {input: oldest.mlir, run: [hlo-opt], stdout: oldest.out}
- {input: newest.mlir, run: [hlo-opt], stdout: newest.out}
- {input: constants.mlir, run: [hlo-opt], stdout: constants.out}
- {input: jax.mlir, run: [hlo-opt], stdout: jax.out}
- {input: simplified.mlir, run: [hlo-opt, --split-input-file, --style=short], stdout: simplified.out}
- {input: errors.mlir, run: [hlo-opt, --split-input-file], status: 1, stderr: errors.err}
- {input: chlo.mlir, run: [hlo-run, --backend=interpreter], stdout: chlo.out}
- name: each version of bytecode
  run: |
    for file in oldest-*.mlirbc; do hlo-diff oldest.mlir "$file"; done
    hlo-diff newest.mlir newest.mlirbc
- name: what jax.export wraps keeps its lines
  run: diff <(hlo-stat --by=line jax.exported) <(hlo-stat --by=line jax.mlir) && hlo-stat --by=line jax.exported | grep -q model.py:3
- name: a byte order mark and CRLF
  run: (printf '\xef\xbb\xbf'; sed 's/$/\r/' newest.mlir) | hlo-opt | diff - newest.out
- name: the format can be forced
  run: echo 'ENTRY main {' | hlo-opt --format=stablehlo
  error: "unknown operation 'ENTRY'"
- name: an HLO computation may be named module
  run: echo 'module { ROOT x = f32[] constant(1) }' | hlo-opt | grep -q 'constant(1)'
- name: a future is waited for where it is used
  run: |
    hlo-opt <<'END' | grep -q 'ROOT .* all-gather-done('
    func.func @main(%x: tensor<2xf32>) -> !stablehlo.future<tensor<4xf32>> {
      %0 = "stablehlo.async_start"(%x) ({
      ^bb0(%y: tensor<2xf32>):
        %1 = "stablehlo.all_gather"(%y) {all_gather_dim = 0, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<4xf32>
        stablehlo.return %1 : tensor<4xf32>
      }) : (tensor<2xf32>) -> !stablehlo.future<tensor<4xf32>>
      return %0 : !stablehlo.future<tensor<4xf32>>
    }
    END
- {input: older.mlir, run: [hlo-run, --backend=interpreter], stdout: older.out}

- {name: print oldest, input: oldest.mlir, run: [hlo-opt, --stage=stablehlo], stdout: oldest.printed}
- {name: print newest, input: newest.mlir, run: [hlo-opt, --stage=stablehlo], stdout: newest.printed}
- {name: print only HLO, input: only_hlo.hlo, run: [hlo-opt, --stage=stablehlo], stdout: only_hlo.printed}
- name: what is printed reads back
  run: |
    for file in newest.mlir constants.mlir; do
      hlo-opt "$file" -o "$tmp/out.mlir"
      hlo-diff "$file" "$tmp/out.mlir"
    done
    hlo-opt only_hlo.hlo -o "$tmp/out.mlir"
    diff <(hlo-run --backend=interpreter only_hlo.hlo) <(hlo-run --backend=interpreter "$tmp/out.mlir")
- name: what StableHLO cannot say
  run: echo 'ENTRY main { ROOT state = u64[2] rng-get-and-update-state(), delta=1 }' | hlo-opt --stage=stablehlo
  error: "rng-get-and-update-state 'state': StableHLO cannot express it"
