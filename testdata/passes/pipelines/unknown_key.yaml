passes:
  - group: tidy
    repeats: 2
    passes: [dce]
