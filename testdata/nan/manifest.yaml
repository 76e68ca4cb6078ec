- {name: the origin of each NaN, run: . ./origins.sh}
- name: a report
  run: [hlo-run, gradient.hlo, --explain-nan, "--input={4, -1, 0}"]
  status: 1
  stderr: gradient.err
- name: a NaN that is selected away is no failure
  run: hlo-run gradient.hlo --explain-nan --input='{4, -1, 1}' | grep -Fx 'f32[3] {4, 0, 1}'
- {run: [hlo-run, ../run/countdown.hlo, --explain-nan, "--input={9, 2.5}"], error: in iteration 4 of}
- {run: [hlo-run, gradient.hlo, --explain-nan, --backend=cpu], status: 2, error: uses the interpreter}
