passes:
  - pass: constant_folding
    options: {max-element: 4}
