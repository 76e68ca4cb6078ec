- name: results-interpreter
  input: results/*.hlo
  run: [hlo-run, --backend=interpreter]
  stdout: results/$name.out
- name: errors-interpreter
  input: errors/*.hlo
  run: [hlo-run, --backend=interpreter]
  status: 1
  stderr: errors/$name.err
- name: results-cpu
  input: results/*.hlo
  run: [hlo-run, --backend=cpu]
  stdout: results/$name.out
- name: deadlock-cpu
  input: errors/ring.hlo
  run: [hlo-run, --backend=cpu]
  status: 1
  stderr: errors/ring.err
- name: failure-cpu
  input: errors/*fails*.hlo
  run: [hlo-run, --backend=cpu]
  status: 1
  stderr: errors/$name.err
- name: placed-on-one-device
  input: results/placed_2018.hlo
  run: [hlo-run, --backend=interpreter, --devices=1]
  error: "deadlock: device 0 waits at recv-done"
- name: wrong-device-count
  input: results/large.hlo
  run: [hlo-run, --devices=2]
  error: the module is for 3 devices, but the run has 2
- name: devices-without-a-header
  input: errors/too_few.hlo
  run: [hlo-run, --backend=interpreter, --devices=2]
  stdout: errors/too_few.out

# Each model gives the result of its version for one device.
- name: pipeline
  run: |
    x='f32[4,2] {{1, 2}, {3, -1}, {-2, 1}, {0, 4}}'
    hlo-run --backend=interpreter pipeline/single.hlo --input="$x" --output-dir="$tmp"
    for backend in interpreter cpu; do
      hlo-run --backend=$backend pipeline/stage0.hlo pipeline/stage1.hlo --input="$x" --output-dir="$tmp/$backend"
      cmp "$tmp/out0.npy" "$tmp/$backend/device1/out0.npy"
    done
- name: data-parallel
  run: |
    hlo-run --backend=interpreter data_parallel/single.hlo --input='f32[2] {1, 1}' --output-dir="$tmp"
    for backend in interpreter cpu; do
      hlo-run --backend=$backend data_parallel/parallel.hlo --input='f32[2] {1, 1}' --output-dir="$tmp/$backend"
      for device in 0 1 2 3; do
        cmp "$tmp/out0.npy" "$tmp/$backend/device$device/out0.npy"
        cmp "$tmp/out1.npy" "$tmp/$backend/device$device/out1.npy"
      done
    done
- name: two-senders-on-a-channel
  run: [hlo-run, --random, pipeline/stage0.hlo, pipeline/stage0.hlo, pipeline/stage1.hlo]
  error: channel 1 has senders on devices {0,1} and receivers on {2}

# The files that one run writes are the host's data for the next.
- name: host
  run: |
    for backend in interpreter cpu; do
      feed=(--backend=$backend '--infeed=f32[2] {1, 2}' '--infeed=s32[] 5' '--host-recv=3=f32[2] {10, 10}')
      hlo-run host/echo.hlo "${feed[@]}"
      hlo-run host/echo.hlo "${feed[@]}" --output-dir="$tmp"
      mv "$tmp/outfeed0.npy" "$tmp/infeed0.npy"
      mv "$tmp/outfeed1.npy" "$tmp/infeed1.npy"
      mv "$tmp/send4_0.npy" "$tmp/recv3_0.npy"
      hlo-run host/echo.hlo --backend=$backend --input-dir="$tmp"
    done
  stdout: host/echo.out
- name: host-dry
  input: host/echo.hlo
  run: [hlo-run, --backend=interpreter, "--infeed=f32[2] {1, 2}"]
  error: "the infeed ran dry after 1 array: it wants s32[] next"
- name: host-wrong-shape
  input: host/echo.hlo
  run: [hlo-run, --backend=interpreter, "--infeed=f32[1] {1}"]
  error: "the infeed wants f32[2] as array 0, but f32[1] {1} is f32[1]"

# A program must come to a collective for its peer's sake, though it has no use for the result.
- name: unused-collective
  run: [hlo-run, peers/idle.hlo, peers/eager.hlo]
  stdout: peers/both.out
