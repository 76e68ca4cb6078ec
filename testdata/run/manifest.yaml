# What opcodes mean, at their edges.
- {input: ops/*.hlo, run: [hlo-run, --backend=interpreter], stdout: ops/$name.out}
- {input: ops/*.hlo, run: [hlo-run, --backend=cpu], stdout: ops/$name.out}
- {input: errors/*.hlo, run: [hlo-run, --backend=interpreter], status: 1, stderr: errors/$name.err}
- name: rng depends on the seed alone
  run: |
    draw() { echo 'ENTRY e { a = u32[] constant(0) b = u32[] constant(999999) ROOT r = u32[4] rng(a, b), distribution=rng_uniform }' | hlo-run "$@"; }
    test "$(draw --backend=interpreter --seed=1)" = "$(draw --backend=cpu --seed=1)"
    test "$(draw --backend=interpreter --seed=1)" != "$(draw --backend=interpreter --seed=2)"

# Inputs and outputs. The files in data/ were written by numpy.
- name: either order of axes and of bytes
  input: axpy.hlo
  run: [hlo-run, --input=2, --input=data/fortran_v2.npy, --input=data/big_endian_v3.npy]
  stdout: axpy.out
- name: the types of ml_dtypes, and 0-d, empty and dynamic arrays
  input: tuple.hlo
  run: [hlo-run, --input-dir=data/tuple]
  stdout: tuple.out
- name: a result reads back as an input
  input: tuple.hlo
  run: hlo-run --backend=interpreter "$input" --input="$(cat tuple.out)"
  stdout: tuple.out
- name: outputs are the bytes that numpy saves
  input: tuple.hlo
  run: |
    hlo-run --backend=interpreter "$input" --input-dir=data/tuple --output-dir="$tmp/new/folder"
    for i in 0 1 2 3; do cmp data/tuple/arg$i.npy "$tmp/new/folder/out$i.npy"; done
- name: random inputs depend on the seed alone
  input: axpy.hlo
  run: |
    run() { hlo-run --backend=interpreter "$input" "$@"; }
    test "$(run --random)" = "$(run --random=0)"
    test "$(run --random)" != "$(run --random=1)"
- {name: missing inputs, input: tuple.hlo, run: [hlo-run, --backend=interpreter], status: 1, stderr: missing_inputs.err}
- name: too many inputs
  input: overflow.hlo
  run: [hlo-run, --backend=interpreter, "--input={1, 2}", "--input={3, 4}"]
  error: takes 1 input, but 2 were given
- name: wrong type
  input: axpy.hlo
  run: [hlo-run, --backend=interpreter, --input=2, --input=data/float64.npy]
  error: parameter 1 (x) wants f32[2,3], but 'data/float64.npy' is f64[2,3]
- name: wrong shape
  input: overflow.hlo
  run: [hlo-run, --backend=interpreter, "--input=f32[1] {1}"]
  error: parameter 0 (x) wants f32[2], but the literal given is f32[1]
- name: a file cut anywhere is an error
  input: axpy.hlo
  run: |
    for bytes in 3 7 9 60 128 151; do
      head -c $bytes data/fortran_v2.npy > "$tmp/cut.npy"
      not hlo-run --backend=interpreter "$input" --input=2 --input="$tmp/cut.npy" --random 2> "$tmp/error"
      grep -q 'the file is truncated' "$tmp/error"
    done
- name: not a .npy file
  input: overflow.hlo
  run: [hlo-run, --backend=interpreter, --input=axpy.out]
  error: it is not a .npy file
- name: benchmark
  input: axpy.hlo
  run: |
    hlo-run "$input" --random --benchmark=3 |
      grep -Ex '\{"compile_ms": [0-9.e-]+, "min_ms": [0-9.e-]+, "median_ms": [0-9.e-]+\}' > /dev/null

# Debugging.
- {name: a NaN in a loop, input: countdown.hlo, run: [hlo-run, --trap-nan, "--input={9, 2.5}"], status: 1, stderr: countdown.err}
- {name: a given NaN is no trap, input: countdown.hlo, run: [hlo-run, --trap-nan, "--input={9, nan}"], stdout: countdown.out}
- name: a NaN from an infinity is a warning
  input: softmax.hlo
  run: hlo-run --trap-nan --input='{1, 100}' "$input" --output-dir="$tmp"
  stderr: softmax.err
- name: an infinity
  input: softmax.hlo
  run: [hlo-run, --trap-nan=inf, "--input={1, 100}"]
  error: "'grown' makes an infinity at index [1] from finite operands"
- name: passes that keep the result
  input: overflow.hlo
  run: [hlo-run, --compare, -O, "--input={1, 100}"]
  stdout: compare_agrees.out
- name: the pass that changes the result
  input: overflow.hlo
  run: [hlo-run, --compare, "--passes=cse,algsimp,dce", --fast-math, "--input={1, 100}"]
  status: 1
  stdout: compare_differs.out
- name: both backends
  input: axpy.hlo
  run: [hlo-run, --compare, --input=2, --random]
  stdout: compare_agrees.out
- name: a result that rounding changes
  input: sensitive.hlo
  run: [hlo-run, --compare, --passes=algsimp, --fast-math, --input=0.001]
  status: 1
  stdout: sensitive.out

# One module for each device.
- name: a collective that only a peer needs is kept
  run: |
    start='sum { a = s32[] parameter(0) b = s32[] parameter(1) ROOT c = s32[] add(a, b) }
           ENTRY e { x = s32[] constant(2) total = s32[] all-reduce(x), to_apply=sum'
    echo "$start ROOT y = s32[] negate(x) }" > "$tmp/ignores.hlo"
    echo "$start ROOT y = s32[] negate(total) }" > "$tmp/uses.hlo"
    hlo-run -O "$tmp/ignores.hlo" "$tmp/uses.hlo"
  stdout: peers.out
