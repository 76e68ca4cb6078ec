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
- name: whole arrays for a partitioned module
  run: |
    echo 'HloModule m, num_partitions=3
          ENTRY e { x = f32[3] parameter(0), sharding={devices=[3]<=[3]}  ROOT y = f32[3] negate(x) }' |
      hlo-run --partition --inputs=x.npz | grep -Fx 'f32[3] {-1, -1, -1}'
- name: a donated input leaves the arrays alone for the other devices
  run: |
    echo 'HloModule m, replica_count=2, input_output_alias={ {}: (0, {}, may-alias) }
          ENTRY e { x = f32[3] parameter(0)  ROOT y = f32[3] add(x, x) }' |
      hlo-run --inputs=x.npz | grep -Fc '{2, 2, 2}' | grep -x 2
