# The second half of the CPU backend's passes: kernels, their order, and the copies between them.
passes:
  - dce
  - flatten-call-graph
  - reduction-splitter
  - fusion
  - while-double-buffering
  - memory-scheduler
  - copy-insertion
