# The cases of ../devices with a process for each device. Results and errors are the same.
- name: group-modes
  run: [../../scripts/hlo-run-mpi, --backend=interpreter, --devices=4, ../devices/results/group_modes.hlo]
  stdout: ../devices/results/group_modes.out
- name: reducers
  run: [../../scripts/hlo-run-mpi, --backend=interpreter, --devices=3, ../devices/results/reducers.hlo]
  stdout: ../devices/results/reducers.out
- name: inner-axes
  run: [../../scripts/hlo-run-mpi, --backend=interpreter, --devices=2, ../devices/results/inner_axes.hlo]
  stdout: ../devices/results/inner_axes.out
- name: pipelined
  run: [../../scripts/hlo-run-mpi, --devices=3, ../devices/results/pipelined.hlo]
  stdout: ../devices/results/pipelined.out
- name: deadlock
  run: [../../scripts/hlo-run-mpi, --backend=interpreter, --devices=3, ../devices/errors/ring.hlo]
  error: "ring.hlo:8:3: note: device 2 waits at recv-done 'got' on channel 7 for device 1"
- name: timeout
  run: [../../scripts/hlo-run-mpi, --backend=interpreter, --devices=2, --timeout=1, busy.hlo, ../devices/pipeline/stage1.hlo]
  error: "timed out after 1 s: device 1 waits at recv-done 'got' on channel 1 for device 0, which does not answer"
- name: whole-arrays
  run: [../../scripts/hlo-run-mpi, --backend=interpreter, --devices=4, --partition, ../partition/results/uneven.hlo]
  stdout: ../partition/results/uneven.out
