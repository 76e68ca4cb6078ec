# jaxlib 0.10.2 wrote each *.mlirbc from the text of its name, and jax.* from one function.
- {input: oldest.mlir, run: [hlo-opt], stdout: oldest.out}
- {input: newest.mlir, run: [hlo-opt], stdout: newest.out}
- {input: constants.mlir, run: [hlo-opt], stdout: constants.out}
- {input: jax.mlir, run: [hlo-opt], stdout: jax.out}
- {input: simplified.mlir, run: [hlo-opt, --split-input-file, --style=short], stdout: simplified.out}
- {input: producers.mlir, run: [hlo-opt, --split-input-file, --style=short], stdout: producers.out}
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
- name: the file of jax.export, cut before its module
  run: head -c 100 jax.exported | hlo-opt
  error: "at offset 100: the file is damaged or cut short"
- name: a module that starts with another dialect
  run: "echo 'module { ml_program.global private @w : tensor<f32> }' | hlo-opt"
  error: "'ml_program.global' is of the dialect 'ml_program'"
- name: another dialect's type
  run: "echo 'func.func @f(%x: !torch.vtensor<[2],f32>)' | hlo-opt"
  error: "HLO cannot hold the type '!torch.vtensor'"
- name: what only MHLO has
  run: "echo 'func.func @f() { \"mhlo.fusion\"() : () -> () }' | hlo-opt"
  error: "'mhlo.fusion' is no operation that StableHLO has too"
- name: a complex number is true by its real part in StableHLO, and by either in HLO
  run: |
    echo 'func.func @main(%z: tensor<complex<f32>>) -> tensor<i1> {
      %0 = stablehlo.convert %z : (tensor<complex<f32>>) -> tensor<i1>
      return %0 : tensor<i1> }' | hlo-run --backend=interpreter --input='c64[] (0, 1)' | grep -q false
    echo 'ENTRY main { z = c64[] parameter(0) ROOT p = pred[] convert(z) }' | hlo-opt --stage=stablehlo |
      hlo-run --backend=interpreter --input='c64[] (0, 1)' | grep -q true
- name: a frontend attribute whose key is no word
  run: |
    echo 'func.func @main(%x: tensor<f32> {mhlo.frontend_attributes = {"1 a/b" = "c"}}) { return }' |
      hlo-opt | hlo-opt | grep -qF '{_1_a_b="c"}'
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
- {name: print lowered, input: lowered.hlo, run: [hlo-opt, --stage=stablehlo], stdout: lowered.printed}
- name: a transpose asks for no layout
  run: |
    echo 'func.func @main(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
      %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
      return %0 : tensor<3x2xf32> }' | hlo-opt -O --stage=stablehlo | grep -qF -e '-> tensor<3x2xf32> {'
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
- name: a sparse convolution
  run: |
    echo 'ENTRY main { x = f32[1,4] parameter(0) w = (f32[1,1], s32[1,1]) parameter(1)
      ROOT y = f32[1,1] convolution(x, w), dim_labels=bf_io->bf, sparsity_config={rhs={sparsity=1x4 dimension=0 stride=1}} }' |
      hlo-opt --stage=stablehlo
  error: "convolution 'y': StableHLO cannot express it: its operands are sparse"
- name: an infeed of dynamic size
  run: echo 'ENTRY main { t = token[] after-all() ROOT x = (f32[<=4], token[]) infeed(t) }' | hlo-opt --stage=stablehlo
  error: "its results must have static shapes"
- name: axes whose names differ only in a space
  run: |
    groups() {
      echo "sdy.mesh @mesh = <[\"a_b\"=2, \"$1\"=3]>
        func.func @main(%x: tensor<f32>) -> tensor<f32> {
          %0 = \"stablehlo.collective_broadcast\"(%x) {replica_groups = #stablehlo.replica_group_mesh_axes<
            mesh = @mesh, axes = [#stablehlo.axis_ref<name = \"$1\">]>} : (tensor<f32>) -> tensor<f32>
          return %0 : tensor<f32> }" | hlo-opt --verify=false
    }
    groups 'a b' | hlo-opt --verify=false | grep -qF "{'a b'}"
    (groups "a'b" 2>&1 || true) | grep -q 'needs axes with distinct names'
