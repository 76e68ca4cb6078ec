# The other files here are as release 9c4bf1d wrote or ran them. They are never updated.
- name: printed text
  input: [model.hlo, lowered.hlo]
  run: hlo-opt "$input" | cmp - "$input"
- name: styles
  run: hlo-opt --style=short model.short | cmp - model.short; hlo-opt --style=2018 model.2018 | cmp - model.2018
- name: protos
  needs: protoc-c
  input: [model.pb, lowered.pb]
  run: hlo-opt "$input" 2>&1 | cmp - "$name.hlo"
- name: the pipeline of -O, and the backend's result
  run: |
    hlo-run --backend=interpreter --pipeline=default.yaml --input=golden/y.npy model.hlo | cmp - golden/run.out
    hlo-run --input=golden/y.npy lowered.hlo | cmp - golden/run.out
- {name: a manifest and its goldens, run: [hlo-test, suite.yaml], needs: protoc-c}
