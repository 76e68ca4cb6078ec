- name: by name, and the rest in order
  input: "dense.{npz,safetensors}"
  run: [hlo-run, dense.hlo, --inputs=$input, "--input={1, 1, 1}", --backend=interpreter]
  stdout: dense.out
- {run: [hlo-run, dense.hlo, --inputs=x.npz, --inputs=dense.safetensors], stdout: dense.out}
- {run: [hlo-run, dense.hlo, --inputs=dense.npz, --random, --compare]}
- name: what does not fit is listed
  run: |
    for inputs in wrong.npz x.npz 'dense.npz --inputs=dense.npz'; do
      not hlo-run dense.hlo --backend=interpreter --inputs=$inputs 2>&1
    done
  stdout: wrong.out
- name: an output is read back
  run: |
    hlo-run dense.hlo --backend=interpreter --inputs=x.npz --inputs=dense.npz --output="$tmp/y.npz"
    echo 'ENTRY e { out1 = f8e4m3fn[] parameter(0)  out0 = f32[2] parameter(1)
                    ROOT t = (f32[2], f8e4m3fn[]) tuple(out0, out1) }' |
      hlo-run --backend=interpreter --inputs="$tmp/y.npz"
  stdout: dense.out
- name: damaged files
  run: . ./damaged.sh
  stdout: damaged.out
- {run: [hlo-run, dense.hlo, --random, --output=$tmp/absent/y.npz], error: cannot write}
- {run: [hlo-run, dense.hlo, --output=y], status: 2, error: names a .npz file}
