# The first half of the CPU backend's passes: few opcodes, static shapes, row-major arrays.
passes:
  - upgrade
  - expand-for-cpu
  - pipeline: default
  - applied-loop-expander
