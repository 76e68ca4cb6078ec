passes:
  - {pass: constant_folding, options: {max-elements: 4}}
  - {group: tidy, repeat: fixed-point, passes: [cse, tuple-simplifier, dce]}
