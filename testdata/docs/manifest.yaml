- {name: examples, input: "../../{README.md,docs/*.md}", run: [../../scripts/check-examples]}
- name: a wrong example is caught
  run: [../../scripts/check-examples, wrong.md]
  status: 1
  stderr: wrong.err
