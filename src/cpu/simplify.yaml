# The first half of the CPU backend's passes: few opcodes, static shapes, row-major arrays.
passes:
  - upgrade
  - expand-for-cpu
  - pipeline: default
  - flatten-call-graph
  - while-loop-constant-sinking
  - while-loop-invariant-code-motion
  - pipeline: default
  - applied-loop-expander
