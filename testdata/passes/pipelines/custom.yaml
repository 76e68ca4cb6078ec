passes:
  - {pass: constant_folding, options: {max-elements: 0}}
  - group: tidy
    repeat: fixed-point
    passes: [dce, cse]
