- name: tidied
  input: [model.hlo, model.pb]
  pipeline: tidy.yaml
  golden: golden/tidy.hlo
  ignore: [layout]
  budgets: [no all-gather, dot = 1]
  arguments: [--backend=interpreter, "{{1, 2, 3}, {4, 5, 6}}"]
  results: [golden/y.npy, "{0}"]
- {name: figures, input: model.hlo, run: [hlo-stat, --budget=no dot, --quiet], error: "'no dot' is broken", stderr: golden/budget.err}
- {name: a script, run: "hlo-run --backend=interpreter --input=golden/y.npy model.pb", stdout: golden/run.out, needs: sh}
